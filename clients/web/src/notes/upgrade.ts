/** Earlier versions of the page kept a turn's comments, and its unticked files, in one note each. */
import { type Comment, commentsOn } from "../review/comments";
import { exclusionsOf } from "../review/exclusions";
import { note, noteKeys, setNote } from ".";

/** Gives each comment and each unticked file or hunk in such a note a note of its own. */
export function splitLists(): void {
  for (const subject of noteKeys("comments:")) {
    for (const { text, ...place } of note<Comment[]>(`comments:${subject}`) ?? []) {
      if (!commentsOn(subject).at(place)) commentsOn(subject).write(place, text);
    }
    setNote(`comments:${subject}`, undefined);
  }
  for (const turn of noteKeys("excluded:")) {
    for (const [path, hunk] of note<[string, number][]>(`excluded:${turn}`) ?? []) {
      if (!exclusionsOf(turn).has(path, hunk)) exclusionsOf(turn).toggle(path, hunk);
    }
    setNote(`excluded:${turn}`, undefined);
  }
}
