/** The sheet that is open. It is kept for the tab, so that a reload comes back to it and to its outcome. */
import { signal } from "@preact/signals";
import { note, setNote } from "../notes";
import type { Bytes, Wish } from "../types";

export interface Proposal {
  title: string;
  /** A save's text is not in it, but in the note. */
  wish: Wish;
  /** A note that is done with once the plan is applied. */
  note?: string;
  plan?: string;
  /** The approval has been sent. */
  approved?: boolean;
}

/** For an action that writes no file. */
export interface Question {
  title: string;
  impact: string;
  answer: string;
  act: () => Promise<unknown>;
}

export interface FileDraft {
  /** Null for a file that is new. */
  base: string | null;
  text: string;
}

export const proposal = signal(JSON.parse(sessionStorage.getItem("sheet") ?? "null") as Proposal | null);
export const question = signal<Question | null>(null);

proposal.subscribe((open) => sessionStorage.setItem("sheet", JSON.stringify(open)));

export function propose(title: string, wish: Wish, note?: string): void {
  proposal.value = { title, wish, note };
}

export function ask(asked: Question): void {
  question.value = asked;
}

export const proposeSave = (title: string, path: Bytes, thread: string, key: string): void =>
  propose(title, { verb: "save", path, thread, merge: false }, key);

export function wholeWish({ wish, note: key }: Proposal): Wish {
  const draft = wish.verb === "save" && key ? note<FileDraft>(key) : undefined;
  return draft ? { ...wish, base: draft.base, content: draft.text } : wish;
}

export function forgetNote({ note: key }: Proposal): void {
  if (key && note(key) !== undefined) setNote(key, undefined);
}
