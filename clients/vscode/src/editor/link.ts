/**
 * The editor's side of the editor protocol: it says which files are loaded, and does the daemon's tasks.
 *
 * An extension runs in another process than the window, and has only a copy of each document, which lags behind the
 * keyboard. So a revision check here is not enough. `applyEdit` sends the version of each copy along, and the window
 * refuses the whole edit if a keystroke has come first.
 */
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { commands, Disposable, type TextDocument, window, workspace, WorkspaceEdit } from "vscode";
import type { Connection } from "../daemon/connection";
import { showUnlessDisconnected } from "../messages";
import { type Bytes, textOf } from "../web";
import { describeBuffers, documentsAt, loadedFiles, plainText, readBuffer, revisionOf } from "./documents";
import { canHold, textAfter, textEdits } from "./edits";
import type { Answer, BufferEdit, Task } from "./protocol";

/** A task is declined if the window takes more milliseconds than this to respond. The daemon waits for 1,000. */
const PROMPTLY = 600;
/** Milliseconds from a declined task until the daemon is invited to try again. */
const AFTER_DECLINING = 100;

const DECLINED: Answer = { task: "declined" };

/** Resolves once the window has responded, and so has reported every earlier keystroke. */
const catchUp = async (): Promise<void> => commands.executeCommand("setContext", "neuronStore.attached", true);

export class Link {
  private readonly listeners: Disposable;
  /** The loaded files, as the daemon knows them. */
  private reported = "";
  /** The text that the last `edit` gave each document. */
  private edited = new Map<TextDocument, string>();
  /** Documents that could not hold an edit, each with its revision then. The daemon must use the disk for them. */
  private readonly unfit = new WeakMap<TextDocument, string>();

  constructor(
    private readonly connection: Connection,
    private readonly root: string,
    private readonly onRole: (isOwner: boolean) => void,
  ) {
    connection.onNotification = (task) => void this.serve(task as Task).catch(showUnlessDisconnected);
    this.listeners = Disposable.from(
      workspace.onDidOpenTextDocument(() => this.reportIfChanged()),
      workspace.onDidCloseTextDocument(() => this.reportIfChanged()),
      window.tabGroups.onDidChangeTabs(() => this.reportIfChanged()),
      workspace.onDidChangeTextDocument(({ document }) => {
        // A document that was saved or reverted may no longer be in a turn's way.
        if (document.uri.scheme === "file" && !document.isDirty) this.report();
      }),
    );
  }

  async attach(place: object, editor: string): Promise<void> {
    const loaded = loadedFiles();
    this.reported = loaded.join("\0");
    this.onRole((await this.connection.request("editor.attach", { place, editor, loaded })).result.owner);
  }

  dispose(): void {
    this.listeners.dispose();
    this.connection.close();
  }

  /** Tells the daemon what is loaded, which also has it merge the waiting turns again. */
  private report(): void {
    const loaded = loadedFiles();
    this.reported = loaded.join("\0");
    this.connection.request("editor.update", { loaded }).catch(showUnlessDisconnected);
  }

  private reportIfChanged(): void {
    if (loadedFiles().join("\0") !== this.reported) this.report();
  }

  private absolute(path: Bytes): string {
    return join(this.root, textOf(path));
  }

  private async serve(task: Task): Promise<void> {
    if (task.task === "role") return this.onRole(task.owner);
    // VS Code watches the files of clean documents, and reads them again by itself.
    if (task.task === "reload") return;

    const caughtUp = catchUp();
    const isPrompt = await Promise.race([caughtUp.then(() => true), delay(PROMPTLY, false)]);
    const answer = isPrompt && Date.now() < task.expires ? await this.perform(task) : DECLINED;
    await this.connection.request("editor.answer", { id: task.id, answer });
    if (answer === DECLINED) {
      await Promise.all([caughtUp, delay(AFTER_DECLINING)]);
      this.report();
    }
  }

  private async perform(task: Task): Promise<Answer> {
    switch (task.task) {
      case "describe":
        return { task: "describe", ...describeBuffers() };
      case "read":
        return this.read(this.absolute(task.path));
      case "edit":
        return this.edit(task.buffers);
      case "save":
        return { task: "save", saved: await this.save(this.absolute(task.path)) };
      default:
        return DECLINED;
    }
  }

  private read(path: string): Answer {
    const buffer = readBuffer(path);
    const isUnfit = documentsAt(path).some((document) => this.unfit.get(document) === revisionOf(document));
    return { task: "read", buffer: buffer && { ...buffer, editable: buffer.editable && !isUnfit }, ready: true };
  }

  /** One `WorkspaceEdit` for all documents is made wholly or not at all, and is one undo step. */
  private async edit(changes: BufferEdit[]): Promise<Answer> {
    const [edit, edited] = [new WorkspaceEdit(), new Map<TextDocument, string>()];
    for (const change of changes) {
      const [document] = documentsAt(this.absolute(change.path));
      if (!document || revisionOf(document) !== change.revision) return DECLINED;
      if (!canHold(document, change)) {
        this.unfit.set(document, change.revision);
        return DECLINED;
      }
      edit.set(document.uri, textEdits(document, change));
      edited.set(document, textAfter(document, change));
    }
    if (!(await workspace.applyEdit(edit))) return DECLINED;
    this.edited = edited;
    return { task: "edit", edited: changes.length };
  }

  private async save(path: string): Promise<boolean> {
    const [document] = documentsAt(path);
    if (!document || plainText(document) !== this.edited.get(document)) return false;
    const modifiedAt = () => statSync(path, { bigint: true, throwIfNoEntry: false })?.mtimeNs;
    const before = modifiedAt();
    // A keystroke during the write makes `save` give false, although the file was written.
    return (await document.save()) || modifiedAt() !== before;
  }
}
