/** The commands that package.json declares. */
import { commands, type Disposable, type Uri, window } from "vscode";
import { conflictsOf } from "./daemon/overview";
import { startAgent } from "./daemon/program";
import type { Project } from "./daemon/project";
import { showError } from "./messages";
import type { Decisions } from "./review/decisions";
import type { Hunks } from "./review/hunks";
import type { Merges } from "./review/merges";
import { openDiff } from "./review/sides";
import type { BlameColumn } from "./views/blame";
import { pickChange, pickThread, pickTurn } from "./views/pickers";
import type { Row } from "./views/tree";
import { isPending, type Turn } from "./web";

interface Parts {
  project: Project;
  decisions: Decisions;
  hunks: Hunks;
  merges: Merges;
  blame: BlameColumn;
}

export function registerCommands({ project, decisions, hunks, merges, blame }: Parts): Disposable[] {
  const onTurn =
    (suits: (turn: Turn) => boolean, act: (turn: Turn, row?: Row) => Promise<void>) => async (row?: Row) => {
      const turn = row?.turn ?? (await pickTurn(project, suits));
      if (turn) await act(turn, row);
    };

  async function step(verb: "undo" | "redo", row?: Row): Promise<void> {
    const thread = row?.thread ?? (await pickThread(project));
    if (thread) await decisions.perform({ verb, thread, merge: true });
  }

  async function showDiff(turn: Turn, row?: Row): Promise<void> {
    const change = row?.change ?? (await pickChange(turn));
    if (change) await openDiff(project, turn.id, change);
  }

  async function toggleHunk(uri?: Uri, line?: number): Promise<void> {
    const editor = window.activeTextEditor;
    if (uri && typeof line === "number") await hunks.toggle(uri, line);
    else if (editor) await hunks.toggle(editor.document.uri, editor.selection.active.line);
  }

  async function recover(): Promise<void> {
    const [operation] = (await project.call("status")).recovery;
    if (!operation) throw new Error("no operation was interrupted");
    const choices = [
      { label: "Finish", description: "Write the rest", verb: "finish" },
      { label: "Roll Back", description: "Put back what was written", verb: "rollback" },
    ] as const;
    const choice = await window.showQuickPick(choices, { placeHolder: `${operation.id} was interrupted` });
    if (choice) await decisions.perform({ verb: choice.verb, operation: operation.id });
  }

  const hasChanges = (turn: Turn) => turn.changes.length > 0;
  const hasConflicts = (turn: Turn) => isPending(turn) && conflictsOf(turn).length > 0;
  const isApplied = (turn: Turn) => turn.state === "applied";
  const handlers: Record<string, (...args: never[]) => Promise<void>> = {
    connect: () => project.connect(),
    startAgent: () => startAgent(project.root),
    diff: onTurn(hasChanges, showDiff),
    accept: onTurn(isPending, (turn) => decisions.accept(turn)),
    reject: onTurn(isPending, (turn) => decisions.reject(turn)),
    resolve: onTurn(hasConflicts, (turn, row) => merges.open(turn, row?.change?.path)),
    rewind: onTurn(isApplied, (turn) => decisions.rewind(turn)),
    completeMerge: () => merges.complete(),
    toggleHunk,
    undo: (row?: Row) => step("undo", row),
    redo: (row?: Row) => step("redo", row),
    recover,
    blame: () => blame.toggle(),
  };
  return Object.entries(handlers).map(([name, handler]) =>
    commands.registerCommand(`neuronStore.${name}`, (...args: never[]) =>
      // A command is reason enough to start a daemon that has stopped.
      project
        .connect()
        .then(() => handler(...args))
        .catch(showError),
    ),
  );
}
