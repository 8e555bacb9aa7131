/** Buttons in the diff of a held turn, which leave hunks out and put them back. */
import { CodeLens, type CodeLensProvider, EventEmitter, Range, type TextDocument, type Uri, window } from "vscode";
import { coalesce } from "../coalesce";
import type { Overview } from "../daemon/overview";
import type { Project } from "../daemon/project";
import { type Bytes, type DiffPage, isPending, textOf, type Turn } from "../web";
import type { Exclusions } from "./exclusions";
import { sideOf } from "./sides";

interface Hunk {
  number: number;
  /** The hunk's lines in the turn's version of the file, with the unchanged ones around them. */
  range: Range;
}

interface ReviewedFile {
  turn: Turn;
  path: Bytes;
  hunks: Hunk[];
}

const LEFT_OUT = window.createTextEditorDecorationType({ opacity: "0.35" });

/** VS Code's own diff may group lines differently. These are the daemon's hunks, by which `accept` counts. */
async function readHunks(project: Project, turn: string, path: Bytes): Promise<Hunk[]> {
  const { snapshot } = await project.call("review.open", { scope: { of: "turn", turn, revision: 1 } });
  let patch = "";
  let cursor: DiffPage["next"];
  do {
    const { result: page } = await project.request("review.diff", { snapshot, path, cursor });
    patch += textOf(page.text);
    cursor = page.next;
  } while (cursor);
  return [...patch.matchAll(/\n@@ -\S+ \+(\d+)(?:,(\d+))? @@/g)].map(([, start, length], at) => {
    const first = Math.max(Number(start) - 1, 0);
    const last = first + Math.max(Number(length ?? 1) - 1, 0);
    return { number: at + 1, range: new Range(first, 0, last, Number.MAX_SAFE_INTEGER) };
  });
}

export class Hunks implements CodeLensProvider {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;

  constructor(
    private readonly project: Project,
    private readonly overview: Overview,
    private readonly exclusions: Exclusions,
  ) {
    const redraw = coalesce(() => this.redraw());
    overview.onChange(redraw);
    exclusions.onChange(redraw);
    window.onDidChangeVisibleTextEditors(redraw);
  }

  async provideCodeLenses({ uri }: TextDocument): Promise<CodeLens[]> {
    const file = await this.reviewedFile(uri);
    if (!file) return [];
    const { turn, path, hunks } = file;
    const lens = (range: Range, title: string, command: string, ...args: unknown[]) =>
      new CodeLens(range, { title, command: `neuronStore.${command}`, arguments: args });
    const top = new Range(0, 0, 0, 0);
    const decisions = [
      lens(top, `$(check) Accept ${turn.id}`, "accept", { turn }),
      lens(top, `$(close) Reject ${turn.id}`, "reject", { turn }),
    ];
    if (this.exclusions.has(turn, { path })) return decisions;
    const toggles = hunks.map(({ number, range }) => {
      const title = this.exclusions.has(turn, { path, number }) ? "$(add) Put back" : "$(remove) Leave out";
      return lens(range, `${title} hunk ${number}`, "toggleHunk", uri, range.start.line);
    });
    return [...decisions, ...toggles];
  }

  /** Leaves out the hunk at a line of the turn's version, or puts it back. */
  async toggle(uri: Uri, line: number): Promise<void> {
    const file = await this.reviewedFile(uri);
    const hunk = file?.hunks.find(({ range }) => range.start.line <= line && line <= range.end.line);
    if (!file || !hunk) throw new Error("put the cursor in a hunk, on the right side of a held turn's diff");
    const part = { path: file.path, number: hunk.number };
    await this.exclusions.set(file.turn, part, !this.exclusions.has(file.turn, part));
  }

  /** Undefined unless `uri` is the turn's side of a diff, and that turn waits for a decision. */
  private async reviewedFile(uri: Uri): Promise<ReviewedFile | undefined> {
    const side = sideOf(uri);
    const turn = this.overview.status?.pending.find(({ id }) => id === side?.turn);
    if (side?.version !== "result" || !turn || !isPending(turn)) return undefined;
    const { path, kind } = side.change;
    // A file that is created, deleted or renamed can only be left out whole.
    return { turn, path, hunks: kind === "modify" ? await readHunks(this.project, turn.id, path) : [] };
  }

  private async redraw(): Promise<void> {
    this.changed.fire();
    for (const editor of window.visibleTextEditors.filter(({ document }) => sideOf(document.uri))) {
      const file = await this.reviewedFile(editor.document.uri);
      editor.setDecorations(LEFT_OUT, file ? this.leftOut(file, editor.document) : []);
    }
  }

  private leftOut({ turn, path, hunks }: ReviewedFile, document: TextDocument): Range[] {
    if (this.exclusions.has(turn, { path })) return [new Range(0, 0, document.lineCount, 0)];
    return hunks.filter(({ number }) => this.exclusions.has(turn, { path, number })).map(({ range }) => range);
  }
}
