/** Puts the extension together. VS Code runs none of it in an untrusted workspace, as package.json asks. */
import { type ExtensionContext, languages, workspace } from "vscode";
import { registerCommands } from "./commands";
import { DaemonError } from "./daemon/connection";
import { Overview } from "./daemon/overview";
import { Project } from "./daemon/project";
import { trackOrigins } from "./editor/documents";
import { Ownership } from "./editor/ownership";
import { showError } from "./messages";
import { Decisions } from "./review/decisions";
import { Exclusions } from "./review/exclusions";
import { Hunks } from "./review/hunks";
import { Merges } from "./review/merges";
import { SCHEME, SideFiles } from "./review/sides";
import { BlameColumn } from "./views/blame";
import { askQuestions } from "./views/questions";
import { showStatus } from "./views/status";
import { TurnTree } from "./views/tree";

let active: { project: Project; ownership: Ownership } | undefined;

export function activate(context: ExtensionContext): void {
  // VS Code restarts its extensions whenever the first folder changes.
  const folder = workspace.workspaceFolders?.[0]?.uri;
  if (folder?.scheme !== "file") return;

  const storage = context.globalStorageUri.fsPath;
  const project = new Project(folder.fsPath);
  const overview = new Overview(project);
  const exclusions = new Exclusions(context.workspaceState);
  const decisions = new Decisions(project, exclusions);
  const hunks = new Hunks(project, overview, exclusions);
  const merges = new Merges(project, decisions, exclusions, storage);
  active = { project, ownership: new Ownership(project, storage) };
  askQuestions(project, overview);
  context.subscriptions.push(
    trackOrigins(),
    showStatus(project, overview),
    new TurnTree(project, overview, exclusions).view,
    workspace.registerFileSystemProvider(SCHEME, new SideFiles(project), { isCaseSensitive: true, isReadonly: true }),
    languages.registerCodeLensProvider({ scheme: SCHEME }, hunks),
    ...registerCommands({ project, decisions, hunks, merges, blame: new BlameColumn(project) }),
  );
  project.connect().catch((error: unknown) => {
    // Opening a folder that cannot be a project, such as the home directory, is no mistake.
    if (!(error instanceof DaemonError && error.code === "unsuitable_project")) showError(error);
  });
}

export async function deactivate(): Promise<void> {
  try {
    await active?.ownership.leave();
  } finally {
    active?.project.close();
  }
}
