/** Running the neuron-store program: to start the daemon, and to start an agent. */
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import { window, workspace } from "vscode";
import { type ApiError, type Daemon, textOf } from "../web";

const AGENTS = ["claude", "codex", "gemini", "opencode", "aider"];

/** A terminal closes when its program ends, so this script keeps a failure's message on the screen. */
const WAIT_AFTER_FAILURE = '"$@" || { printf "\\nPress Enter to close this terminal."; read -r _; }';

const program = (): string => workspace.getConfiguration("neuronStore").get("path") || "neuron-store";

/** Starts the daemon if it is not running, and returns the path of its socket. */
export async function startDaemon(): Promise<string> {
  const running = promisify(execFile)(program(), ["rpc"], { cwd: homedir() });
  // A program that ends without reading its input is reported below, by its own failure.
  running.child.stdin?.on("error", () => {}).end('{"jsonrpc":"2.0","id":1,"method":"daemon.status"}\n');
  const { stdout } = await running.catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new Error(`cannot find ${program()}; install it, or set neuronStore.path`) : error;
  });
  const { result, error } = JSON.parse(stdout) as { result?: Daemon; error?: ApiError };
  if (!result?.socket) throw new Error(`cannot start the daemon: ${error?.message ?? stdout}`);
  return textOf(result.socket);
}

export async function startAgent(cwd: string): Promise<void> {
  const agent = await window.showQuickPick(AGENTS, { placeHolder: "Which agent?" });
  if (!agent) return;
  const shellArgs = ["-c", WAIT_AFTER_FAILURE, "sh", program(), agent];
  window.createTerminal({ name: agent, cwd, shellPath: "/bin/sh", shellArgs }).show();
}
