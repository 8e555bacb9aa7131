/** Decides when this window becomes the project's owner, which is the editor that turns are merged into. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { window } from "vscode";
import { coalesce } from "../coalesce";
import { EDITOR_PREFIX, type Project } from "../daemon/project";
import { realPath, unsavedFiles } from "./documents";

/** Milliseconds that an owner has to come back, as after a restart of the daemon, before this window replaces it. */
const TIME_TO_RETURN = 3000;

/**
 * The directories in which VS Code keeps unsaved text and local history. They are made now, since only what exists can
 * be hidden. No API names them, so they are found from `storage`, the extension's own directory below `User`.
 */
export function privateDirectories(storage: string): string[] {
  const data = /^(.*)\/User\//.exec(storage)?.[1];
  // The desktop program has `Backups` beside `User`, and code-server has it inside.
  const ofEditor = data ? ["Backups", "User/Backups", "User/History"].map((name) => join(data, name)) : [];
  const all = [storage, ...ofEditor];
  for (const directory of all) mkdirSync(directory, { recursive: true, mode: 0o700 });
  return all.map(realPath);
}

export class Ownership {
  /** The window has gained focus, and has not yet tried to take the project from another window. */
  private wantsProject = window.state.focused;
  private hasNamedDirectories = false;
  private ownerLostAt?: number;
  private isLeaving = false;
  private readonly reconsider = coalesce(() => this.claimIfDue());

  constructor(
    private readonly project: Project,
    private readonly storage: string,
  ) {
    project.onChange(this.reconsider);
    let wasFocused = window.state.focused;
    window.onDidChangeWindowState(({ focused }) => {
      if (focused === wasFocused) return;
      wasFocused = this.wantsProject = focused;
      this.reconsider();
    });
  }

  /**
   * A window that closes with unsaved text stays the owner. VS Code will restore that text, as it does after a reload,
   * so turns wait to be merged with it.
   */
  async leave(): Promise<void> {
    this.isLeaving = true;
    const { project } = this;
    if (!project.isConnected || unsavedFiles().some((path) => path.startsWith(`${project.root}/`))) return;
    await project.call("editor.release", { editor: project.editorName });
  }

  private async claimIfDue(): Promise<void> {
    const { project } = this;
    if (!project.isConnected || project.isOwner) {
      this.ownerLostAt = undefined;
      this.wantsProject &&= !project.isConnected;
      return;
    }
    const { editor, presence } = await project.call("editor.context");
    const force = this.wantsProject && (editor ?? "").startsWith(EDITOR_PREFIX);
    this.wantsProject = false;
    this.ownerLostAt = presence === "lost" ? (this.ownerLostAt ?? Date.now()) : undefined;
    if (!force && this.ownerLostAt !== undefined && Date.now() < this.ownerLostAt + TIME_TO_RETURN) {
      setTimeout(this.reconsider, TIME_TO_RETURN);
      return;
    }
    // A claim that fails still hides the directories, which a window that is not the owner needs too.
    if (this.isLeaving || !(force || !editor || presence === "lost" || !this.hasNamedDirectories)) return;
    const claim = { editor: project.editorName, force, private: privateDirectories(this.storage) };
    await project.call("editor.claim", claim);
    this.hasNamedDirectories = true;
  }
}
