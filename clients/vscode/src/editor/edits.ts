/** Turns the daemon's edits of lines into VS Code's edits of ranges. */
import { EndOfLine, Position, Range, type TextDocument, TextEdit } from "vscode";
import { formatOf } from "./documents";
import type { BufferEdit, LineEdit } from "./protocol";

/** VS Code shows an empty line after a final newline, which the daemon does not count. */
const countLines = (document: TextDocument): number => document.lineCount - (formatOf(document).final_newline ? 1 : 0);

/** An extension cannot add or remove a BOM, and VS Code takes a CR inside a line for a line end. */
export const canHold = (document: TextDocument, { edits, format }: BufferEdit): boolean =>
  format.bom === formatOf(document).bom && !edits.some(({ lines }) => lines.some((line) => line.includes("\r")));

const replaceLines = ({ start, end, lines }: LineEdit): TextEdit =>
  TextEdit.replace(new Range(start, 0, end, 0), lines.map((line) => `${line}\n`).join(""));

/** Replaces all from the line `start` on, with the line end before it, which the new last line may have to lose. */
function replaceEnd(document: TextDocument, { start, lines }: LineEdit, hasFinalNewline: boolean): TextEdit {
  const from = start > 0 ? document.lineAt(start - 1).range.end : new Position(0, 0);
  const pieces = [...(start > 0 ? [""] : []), ...lines, ...(hasFinalNewline ? [""] : [])];
  return TextEdit.replace(new Range(from, document.lineAt(document.lineCount - 1).range.end), pieces.join("\n"));
}

export function textEdits(document: TextDocument, { edits, format }: BufferEdit): TextEdit[] {
  const [before, end] = [formatOf(document), countLines(document)];
  const lineEnds = TextEdit.setEndOfLine(format.crlf ? EndOfLine.CRLF : EndOfLine.LF);
  const result = before.crlf === format.crlf ? [] : [lineEnds];
  if (before.final_newline && format.final_newline) return [...result, ...edits.map(replaceLines)];

  result.push(...edits.filter((edit) => edit.end < end).map(replaceLines));
  const last = edits.find((edit) => edit.end === end);
  if (last || before.final_newline !== format.final_newline) {
    result.push(replaceEnd(document, last ?? { start: end, end, lines: [] }, format.final_newline));
  }
  return result;
}

/** What `plainText` will give once the edits are made. */
export function textAfter(document: TextDocument, { edits, format }: BufferEdit): string {
  const old = Array.from({ length: countLines(document) }, (_, line) => document.lineAt(line).text);
  const lines = [
    ...edits.flatMap((edit, at) => [...old.slice(edits[at - 1]?.end ?? 0, edit.start), ...edit.lines]),
    ...old.slice(edits.at(-1)?.end ?? 0),
  ];
  return [...lines, ...(format.final_newline ? [""] : [])].join("\n");
}
