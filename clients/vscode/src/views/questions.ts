/** Notifications about what waits for the person. Only the project's owner asks, and it asks each question once. */
import { commands } from "vscode";
import { coalesce } from "../coalesce";
import { conflictsOf, type Overview } from "../daemon/overview";
import type { Project } from "../daemon/project";
import { inform, showError, warn } from "../messages";
import { describeReasons } from "../review/decisions";
import { type HostAnswer, type HostQuestion, isPending, type Operation, several, type Turn } from "../web";

const TURN_COMMANDS = { Accept: "accept", Resolve: "resolve", "Show Diff": "diff", Reject: "reject" };

const HOST_ANSWERS = new Map<string, HostAnswer>([
  ["Allow Once", "once"],
  ["In This Project", "project"],
  ["Everywhere", "everywhere"],
  ["No", "no"],
]);

async function askAboutTurn(turn: Turn): Promise<void> {
  const conflicts = conflictsOf(turn);
  const why = turn.state === "draft" ? "did not finish." : `is held. ${describeReasons(turn.reasons)}`;
  const choice = await (conflicts.length > 0
    ? warn(`${turn.id} has conflicts in ${several(conflicts)}.`, "Resolve", "Show Diff", "Reject")
    : inform(`${turn.id} ${why}`, "Accept", "Show Diff", "Reject"));
  if (choice) await commands.executeCommand(`neuronStore.${TURN_COMMANDS[choice]}`, { turn });
}

/** A question that is dismissed stays open, since the turn's terminal and the page ask it too. */
async function askAboutHost(project: Project, { turn, thread, host }: HostQuestion): Promise<void> {
  const choice = await warn(`${turn} (${thread}) wants to reach ${host}.`, ...HOST_ANSWERS.keys());
  if (choice) await project.call("hosts.answer", { host, answer: HOST_ANSWERS.get(choice) });
}

async function askAboutRecovery({ id }: Operation): Promise<void> {
  const choice = await warn(`${id} was interrupted, and the project is partly written.`, "Finish or Roll Back");
  if (choice) await commands.executeCommand("neuronStore.recover");
}

async function tellOfRescue({ id, rescued }: Operation): Promise<void> {
  await warn(`Your save of ${several(rescued)} raced ${id}, and is kept in the store. See: neuron-store show ${id}`);
}

/** The other phases of a held turn pass without a decision, and the merge editor follows up its own resolutions. */
function needsDecision(turn: Turn): boolean {
  if (!isPending(turn) || turn.revisions.some(({ cause }) => cause === "resolve")) return false;
  return ["waiting_for_review", "waiting_for_save", "draft"].includes(turn.phase);
}

export function askQuestions(project: Project, overview: Overview): void {
  let asked = new Set<string>();
  async function askNewOnes(): Promise<void> {
    if (!overview.status || !project.isOwner) return;
    const { pending, recovery, rescued } = overview.status;
    const open = new Map<string, () => Promise<void>>();
    for (const turn of pending.filter(needsDecision)) open.set(`${turn.id} ${turn.phase}`, () => askAboutTurn(turn));
    for (const operation of recovery) open.set(`${operation.id} recovery`, () => askAboutRecovery(operation));
    for (const operation of rescued) open.set(`${operation.id} rescue`, () => tellOfRescue(operation));
    for (const question of (await project.call("hosts.questions")).questions) {
      open.set(`${question.turn} ${question.host}`, () => askAboutHost(project, question));
    }
    for (const [key, ask] of open) if (!asked.has(key)) ask().catch(showError);
    // A held turn passes through other phases each time that it is merged again, which must not renew its question.
    const isOfPendingTurn = (key: string) => pending.some(({ id }) => key.startsWith(`${id} `));
    asked = new Set([...open.keys(), ...[...asked].filter(isOfPendingTurn)]);
  }
  overview.onChange(coalesce(askNewOnes));
}
