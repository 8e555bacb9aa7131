/** The project's threads and what waits for the person, read again after every change. */
import { EventEmitter } from "vscode";
import { coalesce } from "../coalesce";
import type { Bytes, Status, Thread, Turn } from "../web";
import type { Project } from "./project";

export const conflictsOf = (turn: Turn): Bytes[] =>
  turn.reasons.flatMap(({ code, path }) => (code === "conflict" && path ? [path] : []));

export class Overview {
  threads: Thread[] = [];
  /** Undefined while the window is not connected. */
  status?: Status;

  private readonly changed = new EventEmitter<void>();
  readonly onChange = this.changed.event;

  constructor(project: Project) {
    project.onChange(
      coalesce(async () => {
        try {
          this.threads = (await project.call("threads.list")).threads;
          this.status = await project.call("status");
        } finally {
          if (!project.isConnected) [this.threads, this.status] = [[], undefined];
          this.changed.fire();
        }
      }),
    );
  }
}
