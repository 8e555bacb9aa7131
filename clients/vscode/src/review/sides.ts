/** A turn's files before and after it, as read-only documents for VS Code's diff editor. */
import { basename } from "node:path";
import { commands, Disposable, EventEmitter, type FileChangeEvent, type FileStat } from "vscode";
import { FileSystemError, type FileSystemProvider, FileType, Uri } from "vscode";
import type { Project } from "../daemon/project";
import { type Change, nameOf } from "../web";

export const SCHEME = "neuron-store";

export interface Side {
  /** Tells projects apart, since VS Code remembers documents by their addresses. */
  root: string;
  turn: string;
  change: Change;
  version: "base" | "result";
}

/** The address's path only gives the document its name and language. Its query has the exact bytes of the name. */
const uriOf = (side: Side): Uri =>
  Uri.from({ scheme: SCHEME, path: `/${side.turn}/${nameOf(side.change.path)}`, query: JSON.stringify(side) });

export const sideOf = (uri: Uri): Side | undefined =>
  uri.scheme === SCHEME && uri.query ? (JSON.parse(uri.query) as Side) : undefined;

export async function openDiff({ root }: Project, turn: string, change: Change): Promise<void> {
  const [before, after] = (["base", "result"] as const).map((version) => uriOf({ root, turn, change, version }));
  await commands.executeCommand("vscode.diff", before, after, `${basename(nameOf(change.path))} (${turn})`);
}

function refuse(uri: Uri): never {
  throw FileSystemError.NoPermissions(uri);
}

/** This is a file system rather than a provider of text, so that VS Code itself deals with encodings and images. */
export class SideFiles implements FileSystemProvider {
  readonly onDidChangeFile = new EventEmitter<FileChangeEvent[]>().event;
  readonly createDirectory = refuse;
  readonly readDirectory = refuse;
  readonly writeFile = refuse;
  readonly delete = refuse;
  readonly rename = refuse;

  constructor(private readonly project: Project) {}

  /** What a turn found and left never changes, so there is nothing to watch. */
  watch(): Disposable {
    return Disposable.from();
  }

  async stat(uri: Uri): Promise<FileStat> {
    return { type: FileType.File, ctime: 0, mtime: 0, size: (await this.readFile(uri)).length };
  }

  async readFile(uri: Uri): Promise<Uint8Array> {
    const side = sideOf(uri);
    if (!side) throw FileSystemError.FileNotFound(uri);
    const { turn, change, version } = side;
    if (change.kind === (version === "base" ? "create" : "delete")) return new Uint8Array();
    await this.project.connect();
    const path = version === "base" ? (change.from ?? change.path) : change.path;
    return this.project.read("cat", { rev: `${turn}.${version}`, path });
  }
}
