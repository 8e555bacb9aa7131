/** Notifications. Every one goes through this file, because prompts and paths must not become links in them. */
import { window } from "vscode";
import { DaemonError } from "./daemon/connection";
import { visible } from "./web";

/** VS Code makes a link of `[label](command:…)` in a notification, and has no way to escape one. */
const withoutLinks = (text: string): string => visible(text).replaceAll("](", "] (");

/** Resolves to the button that the person chose, if any. */
export const inform = async <Button extends string>(text: string, ...buttons: Button[]): Promise<Button | undefined> =>
  window.showInformationMessage(withoutLinks(text), ...buttons);

export const warn = async <Button extends string>(text: string, ...buttons: Button[]): Promise<Button | undefined> =>
  window.showWarningMessage(withoutLinks(text), ...buttons);

export const confirm = async (question: string, button: string): Promise<boolean> =>
  (await window.showWarningMessage(withoutLinks(question), { modal: true }, button)) === button;

export function describeError(error: unknown): string {
  if (error instanceof DaemonError && error.hint) return `${error.message} (${error.hint})`;
  return error instanceof Error ? error.message : String(error);
}

export function showError(error: unknown): void {
  void window.showErrorMessage(withoutLinks(`neuron-store: ${describeError(error)}`));
}

/** For work that the person did not ask for. The status item already shows a lost connection. */
export function showUnlessDisconnected(error: unknown): void {
  if (!(error instanceof DaemonError && error.code === "disconnected")) showError(error);
}
