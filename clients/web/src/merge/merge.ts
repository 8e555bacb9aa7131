/**
 * A three-way merge that the person is finishing. Its text never holds markers: where a conflict is still open, the text
 * has the person's own lines, and the conflict is recorded beside it.
 */
import { call, Problem } from "../api";
import type { Edit } from "../code/editor";
import type { MergeRegion } from "../types";

/** Invariant: the merge's text has exactly `mine` at the offset `from`. */
export interface OpenConflict {
  from: number;
  base: string;
  mine: string;
  theirs: string;
}

export interface Merge {
  text: string;
  /** In the order of the text. */
  open: OpenConflict[];
}

/** Null if there are no regions, or one is not UTF-8. */
export function mergeOf(regions?: MergeRegion[] | null): Merge | null {
  if (!regions) return null;
  const merge: Merge = { text: "", open: [] };
  for (const region of regions) {
    if (region.kind === "merged") {
      if (typeof region.text !== "string") return null;
      merge.text += region.text;
    } else {
      const { base, mine, theirs } = region;
      if (typeof base !== "string" || typeof mine !== "string" || typeof theirs !== "string") return null;
      merge.open.push({ from: merge.text.length, base, mine, theirs });
      merge.text += mine;
    }
  }
  return merge;
}

export async function mergeTexts(base: string, mine: string, theirs: string): Promise<Merge> {
  const merge = mergeOf((await call("text.merge", { base, mine, theirs })).regions);
  if (!merge) throw new Problem({ code: "page", message: "the two versions are too different to be merged" });
  return merge;
}

/** The conflicts that are open after the person's edits. An edit inside a conflict decides it. */
export function afterEdits(open: OpenConflict[], edits: Edit[]): OpenConflict[] {
  return open.flatMap((conflict) => {
    let from = conflict.from;
    for (const edit of edits) {
      if (edit.to <= conflict.from) from += edit.length - (edit.to - edit.from);
      else if (edit.from < conflict.from + conflict.mine.length) return [];
    }
    return [{ ...conflict, from }];
  });
}

/** Decides one open conflict by putting `chosen` in its place. */
export function decide({ text, open }: Merge, conflict: OpenConflict, chosen: string): Merge {
  const [at, growth] = [open.indexOf(conflict), chosen.length - conflict.mine.length];
  const later = open.slice(at + 1).map((other) => ({ ...other, from: other.from + growth }));
  return {
    text: text.slice(0, conflict.from) + chosen + text.slice(conflict.from + conflict.mine.length),
    open: [...open.slice(0, at), ...later],
  };
}

/** The person's lines and then the other side's, each on lines of its own. */
export function bothSides({ text }: Merge, { from, mine, theirs }: OpenConflict): string {
  if (!mine || !theirs) return mine + theirs;
  const lineEnd = (text + theirs).includes("\r\n") ? "\r\n" : "\n";
  // A byte order mark belongs only at the start of the file.
  const second = from === 0 ? theirs.replace(/^\ufeff/, "") : theirs;
  return mine + (mine.endsWith("\n") ? "" : lineEnd) + second;
}

/** The number of the line on which a conflict starts, from 1. */
export const lineOf = ({ text }: Merge, { from }: OpenConflict): number => text.slice(0, from).split("\n").length;
