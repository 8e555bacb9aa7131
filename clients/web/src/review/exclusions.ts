/** The files and hunks that the person has left out of a turn. Each is a note of its own, so tabs never overwrite another's. */
import { pathOf } from "../bytes";
import { noteKeys, setNote } from "../notes";

/** In place of a hunk's number, which counts from 1. */
const WHOLE_FILE = 0;

export function exclusionsOf(turn: string) {
  const start = `unticked:${turn}:`;
  const keyOf = (path: string, hunk: number) => start + JSON.stringify([path, hunk]);
  const all = noteKeys(start).map((rest) => JSON.parse(rest) as [path: string, hunk: number]);
  const has = (path: string, hunk = WHOLE_FILE) => all.some((own) => own[0] === path && own[1] === hunk);
  return {
    keys: all.map(([path, hunk]) => keyOf(path, hunk)),
    count: all.length,
    has,
    touches: (path: string) => all.some((own) => own[0] === path),
    toggle(path: string, hunk = WHOLE_FILE) {
      // Ticking or unticking a file decides for all of its hunks.
      if (hunk === WHOLE_FILE) {
        for (const own of all) if (own[0] === path) setNote(keyOf(...own), undefined);
      }
      setNote(keyOf(path, hunk), has(path, hunk) ? undefined : true);
    },
    /** As the verb `accept` and `turn.instruct` take them. */
    parameters: () => ({
      exclude: all.flatMap(([path, hunk]) => (hunk === WHOLE_FILE ? [pathOf(path)] : [])),
      exclude_hunks: all.flatMap(([path, hunk]) => (has(path) ? [] : [{ path: pathOf(path), number: hunk }])),
    }),
  };
}

export type Exclusions = ReturnType<typeof exclusionsOf>;
