/** Which files this window has loaded, and what the daemon is told about each. */
import { createHash } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Disposable, EndOfLine, type Position, type TextDocument, Uri, window, workspace } from "vscode";
import type { BufferReading, Description, TextFormat } from "./protocol";

/** The daemon merges nothing larger. */
const LARGEST = 2 * 1024 * 1024;

/** Unsaved work whose text an extension cannot get, as in a notebook. The daemon leaves its file alone. */
const UNREADABLE: BufferReading = {
  revision: "",
  modified: true,
  editable: false,
  lines: null,
  format: { bom: false, crlf: false, final_newline: true },
};

/** A number for each document, because a file that is closed and opened again counts its versions from 1. */
const numbers = new WeakMap<TextDocument, number>();
let lastNumber = 0;
/** The hash of each document's file, from when the two last had the same text. */
const origins = new WeakMap<TextDocument, string>();

function numberOf(document: TextDocument): number {
  if (!numbers.has(document)) numbers.set(document, ++lastNumber);
  return numbers.get(document) ?? 0;
}

/** The path without symbolic links. The file need not exist. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === dirname(path) ? path : join(realPath(dirname(path)), basename(path));
  }
}

const fileDocuments = (): TextDocument[] => workspace.textDocuments.filter(({ uri }) => uri.scheme === "file");

/** A file has several documents only if it was opened under several names. */
export const documentsAt = (path: string): TextDocument[] =>
  fileDocuments().filter(({ uri }) => realPath(uri.fsPath) === path);

/** This includes notebooks, custom editors, and restored tabs whose documents are not loaded yet. */
export function unsavedFiles(): string[] {
  const tabs = window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => tab.isDirty);
  const documents = fileDocuments().filter((document) => document.isDirty);
  return [...tabs.map((tab) => tab.input), ...documents].flatMap((holder) => {
    const uri = (holder as { uri?: unknown } | undefined)?.uri;
    return uri instanceof Uri && uri.scheme === "file" ? [realPath(uri.fsPath)] : [];
  });
}

export const loadedFiles = (): string[] => [
  ...new Set([...fileDocuments().map(({ uri }) => realPath(uri.fsPath)), ...unsavedFiles()]),
];

/** The document's text, with LF for every line end. */
export const plainText = (document: TextDocument): string => document.getText().replaceAll("\r\n", "\n");

export const revisionOf = (document: TextDocument): string =>
  [numberOf(document), document.version, document.isDirty, document.encoding].join(" ");

export const formatOf = (document: TextDocument): TextFormat => ({
  bom: document.encoding === "utf8bom",
  crlf: document.eol === EndOfLine.CRLF,
  final_newline: document.lineAt(document.lineCount - 1).text === "",
});

/** The file's text as VS Code would show it in UTF-8. Undefined if it is missing, unreadable or too large. */
function savedText({ uri }: TextDocument): string | undefined {
  try {
    if (statSync(uri.fsPath).size > LARGEST) return undefined;
    return new TextDecoder().decode(readFileSync(uri.fsPath)).replace(/\r\n?/g, "\n");
  } catch {
    return undefined;
  }
}

const hashOf = (text?: string): string => (text === undefined ? "" : createHash("sha256").update(text).digest("hex"));

/** Keeps track of the version of its file that each document started from. */
export function trackOrigins(): Disposable {
  function note(document: TextDocument): void {
    if (document.uri.scheme === "file") origins.set(document, hashOf(savedText(document)));
  }
  workspace.textDocuments.forEach(note);
  return Disposable.from(
    // A change of language opens the same document again.
    workspace.onDidOpenTextDocument((document) => origins.has(document) || note(document)),
    workspace.onDidSaveTextDocument(note),
    workspace.onDidChangeTextDocument(({ document }) => {
      // The first keystroke is reported before the document counts as dirty, so the texts are compared too.
      if (document.uri.scheme !== "file" || document.isDirty) return;
      if (savedText(document) === plainText(document)) note(document);
    }),
  );
}

/** The answer to `read`. Null if the file is not loaded. */
export function readBuffer(path: string): BufferReading | null {
  const [document, ...others] = documentsAt(path);
  const modified = unsavedFiles().includes(path);
  if (!document || modified !== document.isDirty) return modified ? UNREADABLE : null;

  const [text, format] = [plainText(document), formatOf(document)];
  const lines = Buffer.from(format.final_newline ? text : `${text}\n`);
  // VS Code shows U+FFFD for each byte that is not UTF-8. The daemon notices that itself, from the file.
  const isUtf8 = ["utf8", "utf8bom"].includes(document.encoding) && text.isWellFormed();
  // The daemon compares a clean buffer with its file itself.
  const isOutdated = modified && origins.get(document) !== hashOf(savedText(document));
  return {
    revision: revisionOf(document),
    modified,
    editable: others.length === 0 && isUtf8 && !isOutdated,
    lines: lines.length > LARGEST ? null : { base64: lines.toString("base64") },
    format,
  };
}

/** The answer to `describe`, which has none of a document's text. */
export function describeBuffers(): Description {
  const documents = workspace.textDocuments.filter(({ uri }) => ["file", "untitled"].includes(uri.scheme));
  const buffers = documents.map((document) => {
    const path = document.isUntitled ? null : realPath(document.uri.fsPath);
    const state = !path || !existsSync(path) ? "new" : document.isDirty ? "unsaved" : "saved";
    const { version: revision, languageId: filetype } = document;
    return { path, state, buffer: numberOf(document), revision, filetype } as const;
  });
  if (!window.activeTextEditor) return { buffers };

  const { document, selection } = window.activeTextEditor;
  const lineAndByte = ({ line, character }: Position): [number, number] => [
    line + 1,
    Buffer.byteLength(document.lineAt(line).text.slice(0, character)) + 1,
  ];
  const anchor = selection.isEmpty ? null : lineAndByte(selection.anchor);
  return { buffers, active: { buffer: numberOf(document), cursor: lineAndByte(selection.active), anchor } };
}
