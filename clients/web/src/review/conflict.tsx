/** One file's conflicts, above the result that the person edits and approves. */
import { useEffect, useMemo } from "preact/hooks";
import { call, news } from "../api";
import { Editor } from "../code/editor";
import { useAction, useLoad } from "../hooks";
import { OpenConflicts, type SideNames, undecidedLines } from "../merge/conflicts";
import { afterEdits, type Merge, mergeOf, mergeTexts } from "../merge/merge";
import { setNote } from "../notes";
import { Await, Banner, Trouble } from "../parts";
import { ask } from "../sheet/state";
import type { Bytes, Conflict, Turn } from "../types";
import { count } from "../words";
import { draftedResult, isUsable, outdatedResult, type Result, resultKey, submit } from "./resolutions";
import { SideChoice } from "./side-choice";

interface Props {
  turn: Turn;
  path: Bytes;
  /** The daemon has a resolution for the person's file as it is now. */
  isResolved: boolean;
}

/** What to show until the person changes it: the daemon's resolution, else an outdated one, else the fresh merge. */
function offeredResult({ resolved, outdated }: Conflict, fresh: Result): Result {
  if (typeof resolved === "string") return { ...fresh, text: resolved, open: [] };
  if (typeof outdated?.resolved !== "string") return fresh;
  return outdatedResult(outdated.resolved, typeof outdated.mine === "string" ? outdated.mine : null);
}

function Resolver(props: Props & { conflict: Conflict; mine: string; merge: Merge; names: SideNames }) {
  const { turn, path, conflict, mine } = props;
  const [key, draft, action] = [resultKey(turn.id, path), draftedResult(turn.id, path), useAction()];
  const fresh: Result = { ...props.merge, seen: conflict.seen, mine };
  const result = draft ?? offeredResult(conflict, fresh);
  const change = (merge: Merge) => setNote(key, { ...result, ...merge });

  const isOutdated = result.seen !== conflict.seen;
  const isResolved = isUsable(result, conflict) && result.text === conflict.resolved;
  // The draft is removed only once the daemon is seen to have the same text, so typing after the click is kept.
  useEffect(() => void (isResolved && draftedResult(turn.id, path)?.text === result.text && setNote(key, undefined)));

  const startAgain = () =>
    ask({
      title: "Start again",
      impact: "What you have chosen and written in the result is lost. Your file stays as it is.",
      answer: "Start again",
      act: () => Promise.resolve(setNote(key, fresh)),
    });
  const carryOver = (earlier: string) =>
    action.run(async () => {
      const merge = await mergeTexts(earlier, mine, result.text);
      if ((draftedResult(turn.id, path) ?? result).text === result.text)
        setNote(key, { ...fresh, ...merge, isCarried: true });
    });
  const earlier = result.open.length === 0 ? result.mine : null;
  const names = result.isCarried
    ? { ...props.names, theirs: "Your earlier result", takeTheirs: "Use the earlier result" }
    : props.names;
  return (
    <div class="conflict">
      {isOutdated && (
        <Banner
          tone="warn"
          title="Your file has changed since you began this resolution"
          actions={earlier !== null && <button onClick={() => carryOver(earlier)}>Merge that change into it</button>}
        >
          What you wrote is still below. It lacks that change, so it cannot be used as it is.
        </Banner>
      )}
      {isResolved && <Banner tone="good" title="Resolved. Accept the turn to write it." />}
      <OpenConflicts merge={result} names={names} change={change} />
      <Trouble error={action.error} />
      <div class="region">
        <div class="bar">
          <strong>Result</strong>
          <span class="grow faint">{result.open.length > 0 && `${count(result.open.length, "conflict")} left`}</span>
          {result !== fresh && <button onClick={startAgain}>Start again…</button>}
          <button
            class="primary"
            disabled={!isUsable(result, conflict) || isResolved || action.busy}
            onClick={() => action.run(() => submit(turn.id, path, result))}
          >
            Use this result
          </button>
        </div>
        <Editor
          path={path}
          label="Result"
          text={result.text}
          highlighted={undecidedLines(result)}
          change={(text, edits) => change({ text, open: afterEdits(result.open, edits) })}
        />
      </div>
    </div>
  );
}

function LoadedConflict(props: Props & { conflict: Conflict }) {
  const { regions, mine, theirs, resolved, unsaved } = props.conflict;
  const merge = useMemo(() => mergeOf(regions), [regions]);
  const names = {
    mine: unsaved ? "Yours, unsaved" : "Yours",
    theirs: `Turn ${props.turn.id}`,
    takeTheirs: "Use the turn's",
  };
  const isResolutionText = resolved === null || typeof resolved === "string";
  if (!merge || typeof mine !== "string" || theirs === null || !isResolutionText) {
    return <SideChoice {...props} names={names} />;
  }
  return <Resolver {...props} mine={mine} merge={merge} names={names} />;
}

export function ConflictView(props: Props) {
  const { turn, path, isResolved } = props;
  const load = () => call("turn.conflict", { turn: turn.id, path });
  const conflict = useLoad(load, [turn.id, path], `${news.value} ${isResolved}`);
  // The file is too large, or is no plain file, so a side can only be taken unseen.
  if (conflict.error?.code === "usage") return <SideChoice {...props} />;
  return <Await from={conflict}>{(loaded) => <LoadedConflict {...props} conflict={loaded} />}</Await>;
}
