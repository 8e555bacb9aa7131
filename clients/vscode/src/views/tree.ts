/** The view that lists threads, their turns, and each turn's files. */
import { basename, dirname } from "node:path";
import { commands, EventEmitter, ThemeColor, ThemeIcon, type TreeDataProvider, TreeItem, window } from "vscode";
import { TreeItemCheckboxState as Checkbox, TreeItemCollapsibleState as Fold, type TreeView } from "vscode";
import { conflictsOf, type Overview } from "../daemon/overview";
import type { Project } from "../daemon/project";
import { describeReasons } from "../review/decisions";
import type { Exclusions } from "../review/exclusions";
import { type Change, count, isPending, keyOf, nameOf, phaseOf, type Turn, type TurnState, visible } from "../web";

/** How many of a thread's newest turns are listed. */
export const MOST_TURNS = 100;

/** A row of the view. Commands take one as their argument, and ask for what it lacks. */
export interface Row {
  thread?: string;
  turn?: Turn;
  change?: Change;
}

const WAITING = new ThemeColor("list.warningForeground");
const TURN_ICONS: Partial<Record<TurnState, ThemeIcon>> = {
  running: new ThemeIcon("loading~spin"),
  applied: new ThemeIcon("check"),
  held: new ThemeIcon("debug-pause", WAITING),
  draft: new ThemeIcon("edit", WAITING),
  partial: new ThemeIcon("warning", WAITING),
  rejected: new ThemeIcon("close"),
  reverted: new ThemeIcon("discard"),
};
const CHANGE_ICONS = { create: "diff-added", modify: "diff-modified", delete: "diff-removed", rename: "diff-renamed" };

export const firstLine = (message: string): string => visible(message.trim().split("\n", 1)[0] ?? "");

export class TurnTree implements TreeDataProvider<Row> {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view: TreeView<Row> = window.createTreeView("neuronStore.turns", {
    treeDataProvider: this,
    manageCheckboxStateManually: true,
  });

  constructor(
    private readonly project: Project,
    private readonly overview: Overview,
    private readonly exclusions: Exclusions,
  ) {
    this.view.onDidChangeCheckboxState(async ({ items }) => {
      for (const [{ turn, change }, state] of items) {
        if (turn && change) await exclusions.set(turn, { path: change.path }, state === Checkbox.Unchecked);
      }
    });
    exclusions.onChange(() => this.changed.fire());
    overview.onChange(() => {
      const value = overview.status?.pending.filter(isPending).length ?? 0;
      this.view.badge = { value, tooltip: `${count(value, "turn")} to decide about` };
      void commands.executeCommand("setContext", "neuronStore.connected", project.isConnected);
      this.changed.fire();
    });
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (!this.project.isConnected) return [];
    if (!row) return this.overview.threads.map(({ name }) => ({ thread: name }));
    if (row.turn) return row.turn.changes.map((change) => ({ ...row, change }));
    const { turns } = await this.project.call("log", { thread: row.thread, limit: MOST_TURNS });
    return turns.map((turn) => ({ ...row, turn }));
  }

  getTreeItem({ thread, turn, change }: Row): TreeItem {
    if (turn) return change ? this.fileItem(turn, change) : this.turnItem(turn);
    const item = new TreeItem(thread ?? "", Fold.Expanded);
    item.id = `thread ${thread}`;
    item.contextValue = "thread";
    return item;
  }

  private turnItem(turn: Turn): TreeItem {
    const fold = isPending(turn) ? Fold.Expanded : Fold.Collapsed;
    const item = new TreeItem(`${turn.id} ${phaseOf(turn)}`, turn.changes.length > 0 ? fold : Fold.None);
    // VS Code remembers by id whether a row is open, and a turn should open when it becomes held.
    item.id = `turn ${turn.id} ${turn.state}`;
    item.description = firstLine(turn.message);
    item.iconPath = TURN_ICONS[turn.state] ?? new ThemeIcon("dash");
    const warnings = (turn.warnings ?? []).map(({ message }) => message);
    item.tooltip = [turn.message, describeReasons(turn.reasons), ...warnings].filter(Boolean).join("\n\n");
    item.accessibilityInformation = { label: `${turn.id} ${phaseOf(turn)}: ${item.description}` };
    if (isPending(turn)) item.contextValue = conflictsOf(turn).length > 0 ? "conflicted" : "pending";
    else item.contextValue = turn.state;
    return item;
  }

  private fileItem(turn: Turn, change: Change): TreeItem {
    const [name, key] = [nameOf(change.path), keyOf(change.path)];
    const isConflict = isPending(turn) && conflictsOf(turn).some((path) => keyOf(path) === key);
    const hunks = this.exclusions.parameters(turn).exclude_hunks.filter(({ path }) => keyOf(path) === key);
    const item = new TreeItem(basename(name));
    item.id = `file ${turn.id} ${turn.state} ${key}`;
    item.tooltip = change.from ? `${nameOf(change.from)} → ${name}` : name;
    item.iconPath = isConflict ? new ThemeIcon("git-merge", WAITING) : new ThemeIcon(CHANGE_ICONS[change.kind]);
    const notes = [
      name.includes("/") && dirname(name),
      isConflict && "conflict",
      hunks.length > 0 && `${count(hunks.length, "hunk")} left out`,
    ];
    item.description = notes.filter(Boolean).join(", ");
    const command = isConflict ? "neuronStore.resolve" : "neuronStore.diff";
    item.command = { title: "Open", command, arguments: [{ turn, change }] };
    if (isPending(turn)) {
      const state = this.exclusions.has(turn, { path: change.path }) ? Checkbox.Unchecked : Checkbox.Checked;
      item.checkboxState = { state, tooltip: "Apply this file with the turn" };
    }
    return item;
  }
}
