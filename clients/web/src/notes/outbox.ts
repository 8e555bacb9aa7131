/**
 * The changes to notes that the daemon does not have yet, kept in the browser so that they outlast this tab.
 *
 * Each tab has entries of its own, and holds a lock in its own name for as long as it can still send them. Another tab
 * takes them over only once that lock is free.
 */
import { textOf } from "../bytes";
import type { Bytes } from "../types";

export interface Change {
  /** Null removes the note. */
  text: string | null;
  /** The version of the note that this change was made from; null if there was no note. */
  expected: string | null;
  /** Fingerprints of texts that were sent without an answer. The daemon may hold any of them. */
  unanswered: string[];
}

type Adopt = (key: string, change: Change) => void;

const tab = crypto.randomUUID();

export class Outbox {
  /** Lets another tab take over this tab's entries. */
  handOver: () => void = () => undefined;
  private readonly prefix: string;

  constructor(private readonly project: Bytes) {
    this.prefix = `unsent\0${JSON.stringify(project)}\0`;
    void navigator.locks.request(tab, () => new Promise<void>((release) => (this.handOver = release)));
  }

  private nameOf = (key: string, owner: string = tab): string => `${this.prefix}${owner}\0${key}`;

  has = (key: string): boolean => localStorage.getItem(this.nameOf(key)) !== null;

  put(key: string, change: Change): void {
    try {
      localStorage.setItem(this.nameOf(key), JSON.stringify(change));
    } catch {
      // The change is too large for the browser. An older one must not come back in its place.
      this.remove(key);
    }
  }

  remove(key: string): void {
    localStorage.removeItem(this.nameOf(key));
  }

  /** Calls `adopt` with each entry of another tab, now or as soon as that tab is gone. */
  takeOver(adopt: Adopt): void {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(this.prefix));
    for (const owner of new Set(names.map((name) => name.slice(this.prefix.length).split("\0", 1)[0] ?? ""))) {
      void navigator.locks.request(owner, () =>
        takeItems(this.nameOf("", owner), (key, item) => adopt(key, JSON.parse(item) as Change)),
      );
    }
    // Earlier versions of the page kept only the text, and did not say what it replaces.
    takeItems(`${textOf(this.project)}\0`, (key, text) =>
      adopt(key, { text: text || null, expected: null, unanswered: [] }),
    );
  }
}

/** Removes each of the browser's items whose name begins with `start`, and passes on the rest of its name and its value. */
function takeItems(start: string, take: (rest: string, item: string) => void): void {
  for (const name of Object.keys(localStorage).filter((name) => name.startsWith(start))) {
    const item = localStorage.getItem(name);
    localStorage.removeItem(name);
    if (item !== null) take(name.slice(start.length), item);
  }
}
