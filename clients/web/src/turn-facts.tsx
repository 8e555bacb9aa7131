/** What the timeline, the review and the comparison of tries all say of a turn, besides its changes. */
import { nameOf, visible } from "./bytes";
import { Badge } from "./parts";
import { href } from "./route";
import type { Turn } from "./types";
import { authors, several } from "./words";

const failedCheck = (turn: Turn) => turn.checks.filter((run) => run.current && run.exit_code !== 0).at(-1);

export function Verdict({ turn }: { turn: Turn }) {
  if (turn.tested) return <Badge tone="good">Tested</Badge>;
  return failedCheck(turn) ? <Badge tone="bad">Check failed</Badge> : <Badge tone="quiet">Not tested</Badge>;
}

export function CheckOutput({ turn }: { turn: Turn }) {
  const output = failedCheck(turn)?.output;
  if (!output) return null;
  return (
    <details class="check">
      <summary>What the check printed</summary>
      <pre class="output" tabIndex={0}>
        {output.trimEnd().split("\n").map(visible).join("\n")}
      </pre>
    </details>
  );
}

/** A line for each dependency directory that is applied with the turn, and one for what stays in its thread. */
export function IgnoredPaths({ turn }: { turn: Turn }) {
  const isKept = turn.scratch.length > 0 && turn.state !== "rejected";
  if (turn.dependencies.length === 0 && !isKept) return null;
  return (
    <ul class="reasons" aria-label="Ignored paths">
      {turn.dependencies.map((dir) => (
        <li key={nameOf(dir)}>
          With the dependencies in <code>{nameOf(dir)}</code>
        </li>
      ))}
      {isKept && (
        <li>
          Ignored, so not copied to your project <code>{several(turn.scratch)}</code>
        </li>
      )}
    </ul>
  );
}

export function MergedWith({ turn }: { turn: Turn }) {
  const groups = Map.groupBy(turn.other_changes ?? [], (other) => authors(other, "your own changes"));
  return (
    <ul class="reasons">
      {[...groups].map(([names, others]) => (
        <li key={names}>
          Merged with {names} <code>{several(others.map((other) => other.path))}</code>
        </li>
      ))}
    </ul>
  );
}

export const CompareTries = ({ turn }: { turn: Turn }) =>
  turn.attempt ? (
    <a class="button" href={href({ view: "attempts", first: turn.attempt.first })}>
      Compare {turn.attempt.count} tries
    </a>
  ) : null;
