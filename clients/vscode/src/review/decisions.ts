/** The requests that decide about a turn or write the project. */
import type { Project } from "../daemon/project";
import { confirm } from "../messages";
import { explain, nameOf, type Operation, type Plan, type PlanRequest, type Reason, type Turn } from "../web";
import type { Exclusions } from "./exclusions";

/** How many reasons a message names. */
const MOST_REASONS = 3;

export function describeReasons(reasons: Reason[]): string {
  const named = reasons
    .slice(0, MOST_REASONS)
    .map((reason) => explain(reason, new Map()) + (reason.path ? ` (${nameOf(reason.path)})` : ""));
  return [...named, ...(reasons.length > MOST_REASONS ? [`${reasons.length - MOST_REASONS} more`] : [])].join("; ");
}

export class Decisions {
  constructor(
    private readonly project: Project,
    private readonly exclusions: Exclusions,
  ) {}

  async accept(turn: Turn): Promise<void> {
    await this.perform({ verb: "accept", turn: turn.id, ...this.exclusions.parameters(turn) });
    await this.exclusions.forget(turn);
  }

  async reject(turn: Turn): Promise<void> {
    await this.project.call("turn.reject", { turn: turn.id });
    await this.exclusions.forget(turn);
  }

  async rewind({ id, thread }: Turn): Promise<void> {
    const question = `Take back ${id} and all later turns of the thread ${thread}? Your own changes stay.`;
    if (await confirm(question, "Rewind")) await this.perform({ verb: "rewind", turn: id, after: false, merge: true });
  }

  /** Fails with the reasons if nothing was written. An interrupted operation is left to the questions. */
  async perform(wish: PlanRequest): Promise<void> {
    const { state, reasons } = (await this.project.call("perform", { wish })) as Operation | Plan;
    if (state === "committed" || state === "recovery_required") return;
    throw new Error(reasons.length > 0 ? `nothing was written. ${describeReasons(reasons)}` : "there is nothing to do");
  }
}
