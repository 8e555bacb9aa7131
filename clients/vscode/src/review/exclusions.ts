/** The files and hunks that the person has left out of a turn. They are kept until it is accepted or rejected. */
import { EventEmitter, type Memento } from "vscode";
import { type Bytes, type HunkName, keyOf, type Turn } from "../web";

/** A hunk by its number, which counts from 1, or without a number the whole file. */
interface Part {
  path: Bytes;
  number?: number;
}

const isSame = (a: Part, b: Part): boolean => keyOf(a.path) === keyOf(b.path) && a.number === b.number;

/** A turn's id alone is not enough, because a project that is forgotten counts its turns from 1 again. */
const storageKey = (turn: Turn): string => `excluded ${turn.id} ${turn.started}`;

export class Exclusions {
  private readonly changed = new EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(private readonly storage: Memento) {}

  of(turn: Turn): Part[] {
    return this.storage.get<Part[]>(storageKey(turn), []);
  }

  has(turn: Turn, part: Part): boolean {
    return this.of(turn).some((other) => isSame(other, part));
  }

  async set(turn: Turn, part: Part, isExcluded: boolean): Promise<void> {
    const others = this.of(turn).filter((other) => !isSame(other, part));
    await this.store(turn, isExcluded ? [...others, part] : others);
  }

  /** Drops the excluded hunks of a file. Their numbers mean nothing once the file's conflict is resolved. */
  async forgetHunks(turn: Turn, path: Bytes): Promise<void> {
    const others = this.of(turn).filter((part) => part.number === undefined || keyOf(part.path) !== keyOf(path));
    await this.store(turn, others);
  }

  async forget(turn: Turn): Promise<void> {
    await this.store(turn, []);
  }

  /** The exclusions as the verb `accept` takes them. */
  parameters(turn: Turn): { exclude: Bytes[]; exclude_hunks: HunkName[] } {
    const parts = this.of(turn);
    return {
      exclude: parts.filter(({ number }) => number === undefined).map(({ path }) => path),
      exclude_hunks: parts.flatMap(({ path, number }) =>
        number && !this.has(turn, { path }) ? [{ path, number }] : [],
      ),
    };
  }

  private async store(turn: Turn, parts: Part[]): Promise<void> {
    await this.storage.update(storageKey(turn), parts.length > 0 ? parts : undefined);
    this.changed.fire();
  }
}
