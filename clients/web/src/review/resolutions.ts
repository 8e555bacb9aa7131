/** The results that the person is writing for a turn's conflicts, before the daemon has them as resolutions. */
import { asProblem, call, Problem, refresh } from "../api";
import { keyOf, nameOf, pathOf } from "../bytes";
import type { Merge } from "../merge/merge";
import { fingerprintsOf, note, noteKeys, removeUnchanged } from "../notes";
import type { Bytes, Conflict } from "../types";
import { exclusionsOf } from "./exclusions";

export interface Result extends Merge {
  /** Stands for the version of the person's file that this result is for. */
  seen: string;
  /** The text of that version; null if it is not known. */
  mine: string | null;
  /** The other side of its conflicts is an earlier result, and not the turn. */
  isCarried?: boolean;
}

export const resultKey = (turn: string, path: Bytes): string => `resolution:${turn}:${keyOf(path)}`;

/** A result that cannot be used as it is, since nobody knows which version of the person's file it is for. */
export const outdatedResult = (text: string, mine: string | null): Result => ({ seen: "", mine, text, open: [] });

export function draftedResult(turn: string, path: Bytes): Result | undefined {
  const draft = note<Result | { text: string }>(resultKey(turn, path));
  // A draft from an earlier version of the page may hold conflict markers.
  return !draft || "open" in draft ? draft : outdatedResult(draft.text, null);
}

export const isUsable = (result: Result, conflict: Conflict): boolean =>
  result.seen === conflict.seen && result.open.length === 0;

export const submit = (turn: string, path: Bytes, { text, seen }: Result) =>
  call("turn.resolve", { turn, path, choice: { content: text }, seen }).finally(refresh);

/**
 * Makes each finished result the turn's resolution, so that accepting or revising the turn uses the text that the page
 * shows. Fails if the daemon would use an earlier resolution in place of a result that is not finished.
 */
export async function submitResults(turn: string): Promise<void> {
  for (const path of noteKeys(resultKey(turn, "")).map(pathOf)) {
    const [result, fingerprints] = [draftedResult(turn, path), fingerprintsOf([resultKey(turn, path)])];
    if (!result || exclusionsOf(turn).has(keyOf(path))) continue;
    const conflict = await call("turn.conflict", { turn, path }).catch((error) => {
      // The file is no longer one that the page can edit, so the result is not on show.
      if (asProblem(error).code === "usage") return null;
      throw error;
    });
    if (!conflict) continue;
    if (isUsable(result, conflict)) {
      await submit(turn, path, result);
      removeUnchanged(fingerprints);
    } else if (conflict.resolved !== null) {
      const message = `you have begun another result for ${nameOf(path)}, and it is not finished`;
      throw new Problem({ code: "page", message, hint: "Decide its conflicts, or start it again." });
    }
  }
}
