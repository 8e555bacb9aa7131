/**
 * Resolving conflicts in VS Code's merge editor.
 *
 * The merge editor works on files, so each conflict gets a directory with its three sides and the result, where no turn
 * can read it. The directory is removed only once the daemon has the result, so what the person wrote there outlasts a
 * reload and a refusal.
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { commands, Uri, window } from "vscode";
import { DaemonError } from "../daemon/connection";
import { conflictsOf } from "../daemon/overview";
import type { Project } from "../daemon/project";
import { unsavedFiles } from "../editor/documents";
import { inform, warn } from "../messages";
import { type Bytes, type Conflict, nameOf, textOf, type Turn } from "../web";
import type { Decisions } from "./decisions";
import type { Exclusions } from "./exclusions";

/** The file in a conflict's directory that says which turn and path it is for. */
const SUBJECT = "subject.json";
/** How often a conflict is read before giving up on its unsaved text. */
const MOST_READS = 5;

/** The merge editor needs UTF-8 text on both sides. The daemon sends anything else as base64. */
const fitsMergeEditor = ({ regions, unmergeable, base, mine, theirs }: Conflict): boolean =>
  regions !== null &&
  (unmergeable === null || unmergeable === "no_base") &&
  [base ?? "", mine, theirs].every((side) => typeof side === "string");

/** The merge editor counts a conflict as open while the result has the base's lines there. */
function firstResult({ resolved, regions }: Conflict): string {
  const pieces = (regions ?? []).map((region) => (region.kind === "merged" ? region.text : region.base));
  return resolved === null ? pieces.map(textOf).join("") : textOf(resolved);
}

export class Merges {
  constructor(
    private readonly project: Project,
    private readonly decisions: Decisions,
    private readonly exclusions: Exclusions,
    private readonly storage: string,
  ) {}

  /** Opens the conflict at `path`, or the turn's first one. */
  async open(turn: Turn, path: Bytes | undefined = conflictsOf(turn)[0]): Promise<void> {
    if (path === undefined) throw new Error(`${turn.id} has no conflict`);
    const conflict = await this.readConflict(turn, path).catch((error: unknown) => {
      // The daemon does not give the sides of a link or of a very large file, but one of them can still be taken.
      if (error instanceof DaemonError && error.code === "usage") return undefined;
      throw error;
    });
    if (conflict && fitsMergeEditor(conflict)) await this.openMergeEditor(turn, conflict);
    else await this.chooseSide(turn, path, conflict);
  }

  /** Gives the result in the active merge editor to the daemon. */
  async complete(): Promise<void> {
    const result = (window.tabGroups.activeTabGroup.activeTab?.input as { result?: Uri } | undefined)?.result;
    if (!result?.fsPath.startsWith(this.storage)) throw new Error("this is not the merge editor of a turn's conflict");
    // This command asks about conflicts that are still open, saves the result and closes the editor.
    const outcome = await commands.executeCommand<{ successful: boolean } | undefined>("mergeEditor.acceptMerge");
    if (!outcome?.successful) return;

    const directory = dirname(dirname(result.fsPath));
    const { turn, path } = JSON.parse(await readFile(join(directory, SUBJECT), "utf8")) as { turn: Turn; path: Bytes };
    // `seen` changes with every reload and reconnection, so it is read now, and the texts are compared instead.
    const conflict = await this.readConflict(turn, path);
    if (this.directoryOf(turn, conflict) !== directory) {
      await this.open(turn, path);
      const text = `You changed ${nameOf(path)} during the merge, so it starts again from your new text.`;
      if (await warn(text, "Show Earlier Result")) await window.showTextDocument(result);
      return;
    }
    const content = { base64: await readFile(result.fsPath, "base64") };
    const resolved = await this.resolve(turn, path, { content }, conflict.seen);
    await rm(directory, { recursive: true });
    await this.goOn(resolved);
  }

  /** The daemon gives the saved file as `mine` if the window was too busy to give its unsaved text in time. */
  private async readConflict(turn: Turn, path: Bytes): Promise<Conflict> {
    for (let attempt = 0; attempt < MOST_READS; attempt++) {
      const conflict = await this.project.call("turn.conflict", { turn: turn.id, path });
      if (conflict.unsaved || !unsavedFiles().includes(join(this.project.root, textOf(path)))) return conflict;
    }
    throw new Error(`the daemon could not read your unsaved text of ${nameOf(path)}; try again`);
  }

  /** The same conflict always gets the same directory, so opening it again continues the earlier work. */
  private directoryOf(turn: Turn, { path, mine }: Conflict): string {
    const identity = JSON.stringify([this.project.root, turn.id, turn.started, path, mine]);
    return join(this.storage, "merges", createHash("sha256").update(identity).digest("hex").slice(0, 16));
  }

  private async openMergeEditor(turn: Turn, conflict: Conflict): Promise<void> {
    const directory = this.directoryOf(turn, conflict);
    async function file(side: string, text?: Bytes | null): Promise<Uri> {
      const path = join(directory, side, basename(nameOf(conflict.path)));
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      if (!existsSync(path)) await writeFile(path, textOf(text ?? ""));
      return Uri.file(path);
    }
    const editor = {
      base: await file("base", conflict.base),
      input1: { uri: await file("theirs", conflict.theirs), title: `${turn.id}'s Version` },
      input2: { uri: await file("mine", conflict.mine), title: conflict.unsaved ? "Yours (unsaved)" : "Yours" },
      output: await file("result", firstResult(conflict)),
    };
    await writeFile(join(directory, SUBJECT), JSON.stringify({ turn, path: conflict.path }));
    await commands.executeCommand("_open.mergeEditor", editor);
  }

  private async chooseSide(turn: Turn, path: Bytes, conflict?: Conflict): Promise<void> {
    const extent = conflict?.unmergeable === null ? "in the lines that conflict" : "the whole file";
    const choices = [
      { label: "Keep mine", description: extent, side: "mine" },
      { label: `Take ${turn.id}'s`, description: extent, side: "theirs" },
    ];
    const choice = await window.showQuickPick(choices, { placeHolder: `${nameOf(path)} cannot be merged as text` });
    if (choice) await this.goOn(await this.resolve(turn, path, choice.side, conflict?.seen));
  }

  private async resolve(turn: Turn, path: Bytes, choice: string | object, seen?: string): Promise<Turn> {
    const resolved = await this.project.call("turn.resolve", { turn: turn.id, path, choice, seen });
    await this.exclusions.forgetHunks(turn, path);
    return resolved;
  }

  /** Opens the next conflict, or applies the turn if conflicts were all that held it. */
  private async goOn(turn: Turn): Promise<void> {
    const next = conflictsOf(turn).find((path) => !this.exclusions.has(turn, { path }));
    if (next !== undefined) return this.open(turn, next);
    const needsDecision =
      turn.state === "draft" || [turn.reasons, turn.whole_files ?? [], this.exclusions.of(turn)].flat().length > 0;
    if (!needsDecision || (await inform(`The conflicts of ${turn.id} are resolved.`, "Accept"))) {
      await this.decisions.accept(turn);
    }
  }
}
