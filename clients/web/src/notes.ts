/**
 * What the person has written and not yet sent or saved.
 *
 * The daemon keeps it, where no turn can read it and the next launch finds it. The browser holds a change only until
 * the daemon has it.
 */
import { signal } from "@preact/signals";
import { asProblem, call, pause, type Problem } from "./api";
import { textOf } from "./bytes";
import type { Bytes } from "./types";

const notes = signal<Record<string, string>>({});
export const notesTrouble = signal<Problem | null>(null);

const unsent = new Map<string, string | null>();
let prefix = "";
let isSending = false;

async function send(): Promise<void> {
  if (isSending) return;
  isSending = true;
  while (unsent.size > 0) {
    await pause(notesTrouble.peek() ? 2000 : 250);
    for (const [key, text] of [...unsent]) {
      try {
        await call("notes.put", { key, text });
        notesTrouble.value = null;
        if (unsent.get(key) === text && unsent.delete(key)) localStorage.removeItem(prefix + key);
      } catch (error) {
        notesTrouble.value = asProblem(error);
      }
    }
  }
  isSending = false;
}

function put(key: string, text: string | null): void {
  const others = Object.entries(notes.peek()).filter(([other]) => other !== key);
  notes.value = Object.fromEntries(text === null ? others : [...others, [key, text]]);
  unsent.set(key, text);
  try {
    localStorage.setItem(prefix + key, text ?? "");
  } catch {
    // It is too large for the browser. An older copy must not come back in its place.
    localStorage.removeItem(prefix + key);
  }
  void send();
}

export async function loadNotes(project: Bytes): Promise<void> {
  prefix = `${textOf(project)}\0`;
  notes.value = await call("notes.list");
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(prefix))) {
    put(name.slice(prefix.length), localStorage.getItem(name) || null);
  }
  addEventListener("beforeunload", (event) => {
    if ([...unsent.keys()].some((key) => localStorage.getItem(prefix + key) === null)) event.preventDefault();
  });
}

export function note<T>(key: string): T | undefined {
  const text = notes.value[key];
  return text === undefined ? undefined : (JSON.parse(text) as T);
}

export const setNote = (key: string, value: unknown): void =>
  put(key, value === undefined ? null : JSON.stringify(value));

/** What follows `start` in each key that has it. */
export const noteKeys = (start: string): string[] =>
  Object.keys(notes.value).flatMap((key) => (key.startsWith(start) ? key.slice(start.length) : []));
