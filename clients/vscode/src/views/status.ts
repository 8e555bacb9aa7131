/** The status bar's item, which says what most needs the person. */
import { StatusBarAlignment, type StatusBarItem, ThemeColor, window } from "vscode";
import type { Overview } from "../daemon/overview";
import type { Project } from "../daemon/project";
import { isPending, phaseOf } from "../web";

interface Summary {
  icon: string;
  text: string;
  needsPerson?: boolean;
  command?: string;
}

function summarise({ isOwner }: Project, { status }: Overview): Summary {
  if (!status) return { icon: "debug-disconnect", text: "disconnected", command: "neuronStore.connect" };
  if (status.recovery.length > 0) {
    return { icon: "warning", text: "partly written", needsPerson: true, command: "neuronStore.recover" };
  }
  const held = status.pending.find(isPending);
  if (held) return { icon: "debug-pause", text: `${held.id} ${phaseOf(held).toLowerCase()}`, needsPerson: true };
  const running = status.pending.find(({ state }) => state === "running");
  if (running) return { icon: "loading~spin", text: `${running.id} running` };
  return isOwner ? { icon: "check", text: "ready" } : { icon: "eye", text: "another editor has the project" };
}

export function showStatus(project: Project, overview: Overview): StatusBarItem {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Left);
  item.name = "neuron-store";
  function update(): void {
    const { icon, text, needsPerson, command } = summarise(project, overview);
    item.text = `$(${icon}) neuron-store: ${text}`;
    item.backgroundColor = needsPerson ? new ThemeColor("statusBarItem.warningBackground") : undefined;
    item.command = command ?? "neuronStore.turns.focus";
  }
  overview.onChange(update);
  update();
  item.show();
  return item;
}
