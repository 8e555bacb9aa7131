/**
 * What the person has written and not yet sent or saved. The daemon keeps it, where no turn can read it and the next
 * launch finds it.
 *
 * Invariant: a change replaces only the version of a note that it was made from. If another tab has written the note
 * meanwhile, that version stays, and this tab's is kept beside it as a rival for the person to look at.
 */
import { batch, signal } from "@preact/signals";
import { asProblem, call, connection, news, pause, type Problem } from "../api";
import { fingerprint } from "../bytes";
import type { Bytes, Note } from "../types";
import { type Change, Outbox } from "./outbox";

export const RIVAL = "rival:";

/** A version of the note `key` that was written without knowing of the version that the note has. */
export interface Rival {
  key: string;
  value: { text: string };
}

const TYPING_PAUSE = 250;
const RETRY_PAUSE = 2000;
const MOST_UNANSWERED = 50;

/** The notes as the daemon last gave them. */
const kept = signal(new Map<string, Note>());
const unsent = signal(new Map<string, Change>());
export const notesTrouble = signal<Problem | null>(null);

const otherTabs = new BroadcastChannel("notes");
let outbox: Outbox | undefined;
let isExchanging = false;
let wantsToFetch = false;

function withEntry<T>(map: Map<string, T>, key: string, value: T | null): Map<string, T> {
  const copy = new Map(map);
  if (value === null) copy.delete(key);
  else copy.set(key, value);
  return copy;
}

function setUnsent(key: string, change: Change | null): void {
  unsent.value = withEntry(unsent.peek(), key, change);
  if (change) outbox?.put(key, change);
  else outbox?.remove(key);
}

/** Keeps `text` as a rival of the note `key`, unless it holds nothing that the person typed. */
function keepAsRival(key: string, text: string | null): void {
  const value = JSON.parse(text ?? "null") as { text?: string } | null;
  if (value?.text) setNote(RIVAL + crypto.randomUUID(), { key, value });
}

async function send(key: string, change: Change): Promise<void> {
  const unanswered = [...new Set([...change.unanswered, fingerprint(change.text ?? "")])].slice(-MOST_UNANSWERED);
  setUnsent(key, { ...change, unanswered });
  const { replaced, note } = await call("notes.replace", { key, expected: change.expected, text: change.text });
  // The person may have typed on while the request was under way.
  const { text } = unsent.peek().get(key) ?? change;
  batch(() => {
    kept.value = withEntry(kept.peek(), key, note ?? null);
    if (text === (note?.text ?? null)) {
      setUnsent(key, null);
    } else if (replaced || !note || unanswered.includes(fingerprint(note.text))) {
      // The daemon has nothing, or only what this tab sent, so writing over it loses nothing.
      setUnsent(key, { text, expected: note?.version ?? null, unanswered: [] });
    } else {
      keepAsRival(key, text);
      setUnsent(key, null);
    }
  });
  if (replaced) otherTabs.postMessage(null);
}

async function fetchChanges(): Promise<void> {
  const known = Object.fromEntries([...kept.peek()].map(([key, { version }]) => [key, version]));
  const changes = Object.entries(await call("notes.changes", { known }));
  if (changes.length === 0) return;
  const all = new Map(kept.peek());
  for (const [key, note] of changes) {
    if (note) all.set(key, note);
    else all.delete(key);
  }
  kept.value = all;
}

/** Sends and fetches one request at a time, so that an older answer never replaces a newer one. */
async function exchange(): Promise<void> {
  if (isExchanging) return;
  isExchanging = true;
  while (wantsToFetch || unsent.peek().size > 0) {
    if (unsent.peek().size > 0) await pause(notesTrouble.peek() ? RETRY_PAUSE : TYPING_PAUSE);
    if (connection.peek() === "refused") break;
    let trouble: Problem | null = null;
    for (const key of [...unsent.peek().keys()]) {
      const change = unsent.peek().get(key);
      if (change) await send(key, change).catch((error) => (trouble = asProblem(error)));
    }
    notesTrouble.value = trouble;
    if (wantsToFetch) {
      wantsToFetch = false;
      // After a failure the next event asks again, and reconnecting is an event.
      await fetchChanges().catch(() => undefined);
    }
  }
  isExchanging = false;
}

function fetchSoon(): void {
  wantsToFetch = true;
  void exchange();
}

/** Takes on a change that another tab could not send. */
function adopt(key: string, change: Change): void {
  const own = unsent.peek().get(key);
  if (!own) setUnsent(key, change);
  else if (own.text !== change.text) keepAsRival(key, change.text);
  void exchange();
}

export async function loadNotes(project: Bytes): Promise<void> {
  await fetchChanges();
  const own = (outbox = new Outbox(project));
  own.takeOver(adopt);
  // A new launch has another token, so only a tab with its address can send what is left here.
  connection.subscribe((state) => state === "refused" && own.handOver());
  news.subscribe(fetchSoon);
  otherTabs.addEventListener("message", fetchSoon);
  addEventListener("beforeunload", (event) => {
    if ([...unsent.peek().keys()].some((key) => !own.has(key))) event.preventDefault();
  });
}

function textAt(key: string): string | null {
  const change = unsent.value.get(key);
  return change ? change.text : (kept.value.get(key)?.text ?? null);
}

export function note<T>(key: string): T | undefined {
  const text = textAt(key);
  return text === null ? undefined : (JSON.parse(text) as T);
}

/** Undefined removes the note. */
export function setNote(key: string, value: unknown): void {
  const origin = unsent.peek().get(key) ?? { expected: kept.peek().get(key)?.version ?? null, unanswered: [] };
  setUnsent(key, { ...origin, text: value === undefined ? null : JSON.stringify(value) });
  void exchange();
}

/** What follows `start` in each key that has it, sorted. */
export function noteKeys(start: string): string[] {
  const keys = [...new Set([...kept.value.keys(), ...unsent.value.keys()])];
  return keys.flatMap((key) => (key.startsWith(start) && textAt(key) !== null ? key.slice(start.length) : [])).sort();
}

/** The keys of the notes whose newest text is only in this browser. */
export const unsentKeys = (): string[] => [...unsent.value.keys()];

/** Some notes' keys, each with a fingerprint of the note's text at one moment. */
export type Fingerprints = Record<string, string>;

export const fingerprintsOf = (keys: string[]): Fingerprints =>
  Object.fromEntries(keys.map((key) => [key, fingerprint(textAt(key) ?? "")]));

/** Removes the notes whose text is still the same. Returns whether all of them are gone. */
export function removeUnchanged(fingerprints: Fingerprints): boolean {
  let areAllGone = true;
  for (const [key, earlier] of Object.entries(fingerprints)) {
    const text = textAt(key);
    if (text === null) continue;
    if (fingerprint(text) === earlier) setNote(key, undefined);
    else areAllGone = false;
  }
  return areAllGone;
}
