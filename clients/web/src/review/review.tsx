/** The review screen: one turn, a branch's turns together, or all that is not committed. */
import { call, news, RECHECK } from "../api";
import { keyOf, visible } from "../bytes";
import { GitWorkList } from "../git/facts";
import { useAction, useLoad, useTicks } from "../hooks";
import { fingerprintsOf } from "../notes";
import { Await, Choice, Empty, Reasons, State, Trouble, Warnings } from "../parts";
import { currentThread, go, route, type Route } from "../route";
import { propose } from "../sheet/state";
import { askToReject } from "../timeline/card";
import { addToMessage } from "../timeline/composer";
import { CheckOutput, CompareTries, IgnoredPaths, Verdict } from "../turn-facts";
import type { Turn } from "../types";
import { count, isPending } from "../words";
import { Changes } from "./changes";
import { type Comments, commentsOn } from "./comments";
import { ConflictView } from "./conflict";
import { exclusionsOf } from "./exclusions";
import { submitResults } from "./resolutions";

const SCOPES = { turn: "Turn", branch: "Branch", workspace: "Workspace" };

const choose = (path: string) => go({ ...route.value, path });

function ScopeChoice({ of }: { of: NonNullable<Route["of"]> }) {
  return (
    <Choice
      label="What to review"
      value={of}
      options={SCOPES}
      choose={(of) => go({ view: "review", of, turn: route.value.turn })}
    />
  );
}

function SendComments({ comments, thread }: { comments: Comments; thread: string }) {
  const send = () => {
    addToMessage(thread, comments.asMessage());
    comments.clear();
    go({ thread });
  };
  return comments.count > 0 && <button onClick={send}>Make {count(comments.count, "comment")} a message</button>;
}

/** The paths that have or had a conflict, and those of them whose resolution counts for the person's file as it is now. */
function useConflicts(turn: Turn): { conflicts: string[]; resolved: string[] } {
  const revisions = isPending(turn) ? turn.revisions.filter(({ cause }) => cause === "resolve") : [];
  const ticks = useTicks(RECHECK, revisions.length > 0);
  const load = async () => (revisions.length > 0 ? call("turn.resolutions", { turn: turn.id }) : null);
  const resolutions = useLoad(load, turn.id, `${news.value} ${revisions.length} ${ticks}`).data;
  if (!isPending(turn)) return { conflicts: [], resolved: [] };
  const open = turn.reasons.flatMap(({ code, path }) => (code === "conflict" && path != null ? [path] : []));
  const paths = [...open, ...revisions.flatMap(({ paths }) => paths)];
  return { conflicts: paths.map(keyOf), resolved: resolutions?.current.map(keyOf) ?? [] };
}

function TurnReview({ turn }: { turn: Turn }) {
  const [comments, exclusions] = [commentsOn(`turn ${turn.id}`), isPending(turn) ? exclusionsOf(turn.id) : undefined];
  const { conflicts, resolved } = useConflicts(turn);
  const flag = (path: string) =>
    resolved.includes(path) ? "resolved" : conflicts.includes(path) ? "conflict" : undefined;
  const action = useAction();
  const accept = () =>
    action.run(async () => {
      await submitResults(turn.id);
      const { parameters, keys } = exclusionsOf(turn.id);
      propose(`Accept ${turn.id}`, { verb: "accept", turn: turn.id, ...parameters() }, { spent: fingerprintsOf(keys) });
    });
  return (
    <>
      <div class="bar">
        <ScopeChoice of="turn" />
        <h2>{turn.id}</h2>
        <State turn={turn} />
        <Verdict turn={turn} />
        <span class="grow subject">{visible(turn.message.split("\n", 1)[0] ?? "")}</span>
        <SendComments comments={comments} thread={turn.thread} />
        <CompareTries turn={turn} />
        {exclusions && (
          <>
            <button onClick={() => askToReject(turn)}>Reject…</button>
            <button class="primary" onClick={accept}>
              Accept{exclusions.count > 0 && " the rest"}…
            </button>
          </>
        )}
      </div>
      {isPending(turn) && <Reasons reasons={turn.reasons} others={turn.other_changes} />}
      <GitWorkList turn={turn} />
      <IgnoredPaths turn={turn} />
      <CheckOutput turn={turn} />
      <Warnings warnings={turn.warnings} />
      <Trouble error={action.error} />
      <Changes
        key={turn.id}
        // Hunks are excluded by their numbers in what the turn itself wrote.
        scope={{ of: "turn", turn: turn.id, revision: isPending(turn) ? 1 : undefined }}
        version={`${turn.state} ${turn.revisions.length} ${turn.restorable}`}
        chosen={route.value.path ?? conflicts[0]}
        instead={({ path }) =>
          flag(keyOf(path)) && <ConflictView turn={turn} path={path} isResolved={resolved.includes(keyOf(path))} />
        }
        {...{ choose, flag, comments, exclusions }}
      />
    </>
  );
}

/** The one that is named, else one that waits, else the thread's newest with changes. */
async function turnToShow(named: string | undefined, held: Turn[], thread: string): Promise<Turn | null> {
  const newest = async () => (await call("turn.cards", { thread })).cards.find((card) => card.count > 0)?.turn;
  const id = named ?? (held.find((turn) => turn.thread === thread) ?? held[0] ?? (await newest()))?.id;
  // So that it stays this one, whatever happens next.
  if (id && !named) location.replace(`${location.hash}&turn=${id}`);
  return id ? ((await call("show", { id })) as Turn) : null;
}

export function Review({ held }: { held: Turn[] }) {
  const [{ of = "turn", turn: named, path }, thread] = [route.value, currentThread()];
  const turn = useLoad(
    async () => (of === "turn" ? turnToShow(named, held, thread) : null),
    [of, named, thread],
    news.value,
  );
  if (of === "turn" && turn.data && named) return <TurnReview turn={turn.data} />;
  const comments = commentsOn(of === "branch" ? `thread ${thread}` : "the uncommitted changes");
  return (
    <>
      <div class="bar">
        <ScopeChoice of={of} />
        <h2 class="grow">
          {
            {
              turn: "Turn",
              branch: `All that ${visible(thread)} has applied`,
              workspace: "Changes since the last git commit",
            }[of]
          }
        </h2>
        {of !== "turn" && <SendComments comments={comments} thread={thread} />}
      </div>
      {of === "turn" ? (
        <Await from={turn}>
          {(found) => !found && <Empty title="Nothing to review">Turns that change files show here.</Empty>}
        </Await>
      ) : (
        <Changes
          key={of}
          scope={of === "branch" ? { of, thread } : { of }}
          version={news.value}
          chosen={path}
          {...{ choose, comments }}
        />
      )}
    </>
  );
}
