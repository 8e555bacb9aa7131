/** The files and hunks that the person has left out of a turn. */
import { pathOf, withSuffix } from "../bytes";
import { note, setNote } from "../notes";

/** Hunk 0 stands for the whole file. */
type Excluded = [path: string, hunk: number];

export function exclusionsOf(turn: string) {
  const key = `excluded:${turn}`;
  const all = note<Excluded[]>(key) ?? [];
  const has = (path: string, hunk = 0) => all.some((own) => own[0] === path && own[1] === hunk);
  const keep = (next: Excluded[]) => setNote(key, next.length > 0 ? next : undefined);
  return {
    key,
    count: all.length,
    has,
    touches: (path: string) => all.some((own) => own[0] === path),
    toggle(path: string, hunk = 0) {
      const others = all.filter((own) => own[0] !== path || (hunk > 0 && own[1] !== hunk));
      keep(has(path, hunk) ? others : [...others, [path, hunk]]);
    },
    /** As `accept` takes them. */
    words: () => all.map(([path, hunk]) => withSuffix(pathOf(path), hunk > 0 ? `:${hunk}` : "")),
  };
}

export type Exclusions = ReturnType<typeof exclusionsOf>;
