/** Several tries at one task, side by side: each with its check and its diff. */
import { call, news } from "../api";
import { keyOf, nameOf, visible } from "../bytes";
import { useLoad } from "../hooks";
import { Await, Badge, Counts, Empty, KindMark, Reasons, State } from "../parts";
import { href } from "../route";
import { propose } from "../sheet/state";
import { CheckOutput, IgnoredPaths, Verdict } from "../turn-facts";
import type { Turn } from "../types";
import { count, isPending } from "../words";
import { Diff } from "./diff";

/** How many files of each try are shown. Its review has the rest. */
const SHOWN = 10;

function Diffs({ turn }: { turn: Turn }) {
  const review = useLoad(() => call("review.open", { scope: { of: "turn", turn: turn.id, revision: 1 } }), turn.id);
  return (
    <Await from={review}>
      {({ snapshot, files }) => (
        <>
          {files.slice(0, SHOWN).map((file) => (
            <section key={`${snapshot} ${keyOf(file.path)}`}>
              <h4 class="row">
                <KindMark kind={file.kind} />
                <code class="grow">{nameOf(file.path)}</code>
                <Counts lines={file.lines} />
              </h4>
              <Diff snapshot={snapshot} file={file} isSplit={false} expire={review.reload} />
            </section>
          ))}
          {turn.changes.length > SHOWN && <p class="faint">and {count(turn.changes.length - SHOWN, "more file")}</p>}
        </>
      )}
    </Await>
  );
}

function Try({ turn, provider }: { turn: Turn; provider?: string }) {
  const { id, thread } = turn;
  const hasDiff = turn.state !== "running" && turn.changes.length > 0 && turn.restorable;
  const accept = () =>
    propose(`Accept ${id}, and reject the other tries`, { verb: "accept", turn: id, thread, exclude: [], include: [] });
  return (
    <article class={`card ${turn.state}`} aria-label={`Try ${turn.attempt?.number}`}>
      <header>
        <h3>{id}</h3>
        <State turn={turn} />
        <Verdict turn={turn} />
        {!!turn.exit_code && <Badge tone="bad">Exit {turn.exit_code}</Badge>}
        <span class="grow" />
        <span class="faint">{visible(provider ?? "")}</span>
      </header>
      <footer>
        {hasDiff && (
          <a class="button" href={href({ view: "review", of: "turn", turn: id })}>
            Review
          </a>
        )}
        {isPending(turn) && (
          <button class="primary" onClick={accept}>
            Accept…
          </button>
        )}
      </footer>
      {isPending(turn) && (
        <Reasons reasons={turn.reasons.filter(({ code }) => code !== "requested")} others={turn.other_changes} />
      )}
      <CheckOutput turn={turn} />
      <IgnoredPaths turn={turn} />
      {hasDiff && <Diffs turn={turn} />}
    </article>
  );
}

export function Attempts({ first }: { first: string }) {
  const attempts = useLoad(() => call("attempts.read", { id: first }), first, news.value);
  return (
    <Await from={attempts}>
      {({ turns, providers }) => (
        <>
          <div class="bar">
            <h2>{providers.length} tries</h2>
            <span class="grow subject">{visible(turns[0]?.message.split("\n", 1)[0] ?? "")}</span>
          </div>
          {turns.length === 0 && <Empty title="No try has begun yet" />}
          <div class="tries">
            {turns.map((turn) => (
              <Try key={turn.id} turn={turn} provider={providers[(turn.attempt?.number ?? 0) - 1]} />
            ))}
          </div>
        </>
      )}
    </Await>
  );
}
