/**
 * What a sheet was opened for. Some requests name only a thread, and so mean something else once that thread has moved on.
 *
 * The subject is checked after the plan is made. If the thread moves after the check, the daemon finds the plan stale.
 */
import { call, Problem } from "../api";
import type { StackStep, PlanRequest } from "../types";
import { turnsOf } from "../words";

export type Subject =
  { of: "undo" | "redo"; thread: string; step: StackStep } | { of: "branch"; thread: string; branch: string };

export const MOVED_ON = "moved_on";

/** What undo or redo is about. A step that first took turns back is named so, since undoing it puts them back. */
export function nameOfStep(verb: "undo" | "redo", { turns, operation, verb: made }: StackStep): string {
  if (turns.length === 0) return `${operation} (${made})`;
  // The step that redo takes is the undo, which moved each turn the other way.
  const tookBack = turns.every((mark) => mark.applied === (verb === "redo"));
  return tookBack ? `the revert of ${turnsOf(turns)}` : turnsOf(turns);
}

/** Fails with the code `MOVED_ON` unless the thread is still where the subject has it. */
export async function checkSubject(subject: Subject): Promise<void> {
  const { thread } = subject;
  if (subject.of === "branch") {
    const active = (await call("branch.list", { thread })).branches.find((branch) => branch.active);
    if (active?.id === subject.branch) return;
    throw new Problem({ code: MOVED_ON, message: `the thread is no longer on branch ${subject.branch}` });
  }
  const next = (await call("turn.cards", { thread }))[subject.of];
  if (next?.operation === subject.step.operation) return;
  throw new Problem({
    code: MOVED_ON,
    message: `${nameOfStep(subject.of, subject.step)} is no longer the next thing to ${subject.of}`,
  });
}

/** A request that does to the subject's one turn what undo or redo would have done, wherever the thread is now. */
export function alternativeTo(subject: Subject): { title: string; request: PlanRequest } | undefined {
  const [mark, ...others] = subject.of === "branch" ? [] : subject.step.turns;
  if (!mark || others.length > 0) return undefined;
  return mark.applied
    ? { title: `Revert ${mark.turn}`, request: { verb: "revert", id: mark.turn, merge: false } }
    : { title: `Reapply ${mark.turn}`, request: { verb: "reapply", turn: mark.turn, merge: false } };
}
