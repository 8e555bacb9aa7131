/** Asks what a command is about, when it comes from the command palette and not from a row of the view. */
import { type QuickPickItem, window } from "vscode";
import type { Project } from "../daemon/project";
import { type Change, nameOf, phaseOf, type Turn } from "../web";
import { firstLine, MOST_TURNS } from "./tree";

/** A list makes an icon of `$(name)`, unless a backslash comes first. */
const withoutIcons = (text: string): string => text.replaceAll("$(", "\\$(");

async function pick<Value>(noun: string, items: (QuickPickItem & { value: Value })[]): Promise<Value | undefined> {
  if (items.length === 0) throw new Error(`there is no ${noun} for this command`);
  return (await window.showQuickPick(items, { placeHolder: `Which ${noun}?`, matchOnDescription: true }))?.value;
}

export async function pickThread(project: Project): Promise<string | undefined> {
  const { threads } = await project.call("threads.list");
  if (threads.length <= 1) return threads[0]?.name ?? "main";
  const items = threads.map(({ name }) => ({ label: name, value: name }));
  return pick("thread", items);
}

export async function pickTurn(project: Project, suits: (turn: Turn) => boolean): Promise<Turn | undefined> {
  const { turns } = await project.call("log", { limit: MOST_TURNS });
  const items = turns.filter(suits).map((turn) => ({
    label: `${turn.id} ${phaseOf(turn)}`,
    description: withoutIcons(firstLine(turn.message)),
    value: turn,
  }));
  return pick("turn", items);
}

export async function pickChange({ changes }: Turn): Promise<Change | undefined> {
  if (changes.length === 1) return changes[0];
  const items = changes.map((change) => ({ label: withoutIcons(nameOf(change.path)), value: change }));
  return pick("file", items);
}
