/** A merge's open conflicts, each in three columns with the buttons that decide it. */
import { visible } from "../bytes";
import { bothSides, decide, lineOf, type Merge, type OpenConflict } from "./merge";

/** Further conflicts are shown as these are decided. */
export const SHOWN = 20;

export interface SideNames {
  mine: string;
  theirs: string;
  /** The label of the button that takes the other side. */
  takeTheirs: string;
}

const Side = ({ title, text, tone }: { title: string; text: string; tone: string }) => (
  <div class={`side ${tone}`}>
    <h4>{title}</h4>
    <pre>{text.split(/\r?\n/).map(visible).join("\n") || <span class="faint">nothing</span>}</pre>
    {text && !text.endsWith("\n") && <span class="faint">No newline at end of file</span>}
  </div>
);

export const Sides = ({ conflict, names }: { conflict: Omit<OpenConflict, "from">; names: SideNames }) => (
  <div class="sides">
    <Side title={names.mine} text={conflict.mine} tone="mine" />
    <Side title="Before" text={conflict.base} tone="base" />
    <Side title={names.theirs} text={conflict.theirs} tone="theirs" />
  </div>
);

export function OpenConflicts({
  merge,
  names,
  change,
}: {
  merge: Merge;
  names: SideNames;
  change: (merge: Merge) => void;
}) {
  return (
    <>
      {merge.open.slice(0, SHOWN).map((conflict, at) => {
        const take = (chosen: string) => change(decide(merge, conflict, chosen));
        return (
          <div key={at} class="region" role="group" aria-label={`Conflict ${at + 1}`}>
            <div class="bar">
              <strong class="grow">Line {lineOf(merge, conflict)}</strong>
              <button onClick={() => take(conflict.mine)}>Use yours</button>
              <button onClick={() => take(conflict.theirs)}>{names.takeTheirs}</button>
              <button onClick={() => take(bothSides(merge, conflict))}>Use both</button>
            </div>
            <Sides conflict={conflict} names={names} />
          </div>
        );
      })}
    </>
  );
}

/** The numbers of the lines that the conflicts on show take up in the merge's text. */
export const undecidedLines = (merge: Merge): number[] =>
  merge.open.slice(0, SHOWN).flatMap((conflict) => {
    const first = lineOf(merge, conflict);
    return (conflict.mine.match(/[^\n]*\n|[^\n]+/g) ?? []).map((_, at) => first + at);
  });
