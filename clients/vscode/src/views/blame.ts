/** A column beside a file's text that names the turn which wrote each line. */
import { diffArrays } from "diff";
import { type DecorationOptions, MarkdownString, Range, type TextDocument, ThemeColor } from "vscode";
import { window, workspace } from "vscode";
import { coalesce } from "../coalesce";
import type { Project } from "../daemon/project";
import { plainText, realPath } from "../editor/documents";
import type { Blame, BlamedLine } from "../web";
import { firstLine } from "./tree";

/** The column's width in characters. */
const WIDTH = 32;
/** Milliseconds that comparing a document with its file may take. After that, every line counts as not saved. */
const TIME_TO_COMPARE = 200;

const COLUMN = window.createTextEditorDecorationType({ before: { width: `${WIDTH}ch`, margin: "0 2ch 0 0" } });

/** The daemon knows only the saved file. Gives, for each line of the document, its saved line if it has one. */
function savedLines({ lines }: Blame, document: TextDocument): (BlamedLine | undefined)[] {
  if (!document.isDirty) return lines;
  const saved = lines.map(({ text }) => text);
  const parts = diffArrays(saved, plainText(document).split("\n"), { timeout: TIME_TO_COMPARE }) ?? [];
  let next = 0;
  return parts.flatMap(({ added, removed, count }) => {
    if (added) return Array<undefined>(count).fill(undefined);
    next += count;
    return removed ? [] : lines.slice(next - count, next);
  });
}

function decorations(blame: Blame, document: TextDocument): DecorationOptions[] {
  const [turns, lines] = [new Map(blame.turns.map((turn) => [turn.id, turn])), savedLines(blame, document)];
  return Array.from({ length: document.lineCount }, (_, at) => {
    const turn = turns.get(lines[at]?.turn ?? "");
    const isAfterEnd = at === document.lineCount - 1 && document.lineAt(at).text === "";
    let label = lines[at] ? "you" : isAfterEnd ? "\u00a0" : "not saved";
    if (turn) label = `${[turn.id, turn.agent].filter(Boolean).join(" ")}: ${firstLine(turn.message)}`;
    const contentText = label.length > WIDTH ? `${label.slice(0, WIDTH - 1)}…` : label;
    const color = new ThemeColor(turn ? "textLink.foreground" : "editorLineNumber.foreground");
    return {
      range: new Range(at, 0, at, 0),
      renderOptions: { before: { contentText, color } },
      hoverMessage: turn && new MarkdownString().appendCodeblock(turn.message, "text"),
    };
  });
}

export class BlameColumn {
  private readonly shown = new Map<TextDocument, Blame>();

  constructor(private readonly project: Project) {
    const readAgain = coalesce(async () => {
      for (const document of this.shown.keys()) {
        const blame = await this.read(document);
        if (this.shown.has(document)) this.shown.set(document, blame);
      }
      this.draw();
    });
    project.onChange(readAgain);
    workspace.onDidChangeTextDocument(({ document }) => {
      if (!this.shown.has(document)) return;
      if (document.isDirty) this.draw();
      else readAgain();
    });
    workspace.onDidCloseTextDocument((document) => this.shown.delete(document));
    window.onDidChangeVisibleTextEditors(() => this.draw());
  }

  async toggle(): Promise<void> {
    const document = window.activeTextEditor?.document;
    if (document?.uri.scheme !== "file") throw new Error("the active editor does not show a file");
    if (!this.shown.delete(document)) this.shown.set(document, await this.read(document));
    this.draw();
  }

  private read(document: TextDocument): Promise<Blame> {
    return this.project.call("blame", { path: realPath(document.uri.fsPath) });
  }

  private draw(): void {
    for (const editor of window.visibleTextEditors) {
      const blame = this.shown.get(editor.document);
      editor.setDecorations(COLUMN, blame ? decorations(blame, editor.document) : []);
    }
  }
}
