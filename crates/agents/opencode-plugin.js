// An OpenCode plugin that calls `neuron-store hook` at each prompt and at the end of each answer.
import { spawnSync } from "node:child_process";

/** OpenCode does not wait for an event's handler, so the hook is waited for here. */
function hook(event, input) {
  const options = { input: JSON.stringify(input), encoding: "utf8" };
  const { status, stdout, stderr } = spawnSync("/run/neuron-store/bin/neuron-store", ["hook", event], options);
  if (status !== 0) throw new Error(stderr || "neuron-store does not answer");
  return JSON.parse(stdout || "{}");
}

export const NeuronStore = async ({ client }) => {
  /** The sessions of subagents, which work within their parent's answer. */
  const subagents = new Set();
  /** For each session whose answer is under way: the message that began it. */
  const exchanges = new Map();
  const show = ({ systemMessage: message }) => {
    if (message) client.tui.showToast({ body: { message, variant: "info", duration: 10000 } }).catch(() => {});
  };
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subagents.has(sessionID)) return;
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
      const exchange = exchanges.get(sessionID) ?? message.id;
      const prompt = texts.map((part) => part.text).join("\n");
      const reply = hook("start", { prompt, session_id: sessionID, turn_id: exchange });
      exchanges.set(sessionID, exchange);
      show(reply);
      const text = reply.hookSpecificOutput?.additionalContext;
      if (text && texts[0]) parts.push({ ...texts[0], id: `${texts[0].id}n`, text, synthetic: true });
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      // An answer that failed or was interrupted has not ended well, so its turn is left open.
      if (type === "session.error") exchanges.delete(properties.sessionID);
      if (type === "session.idle" && exchanges.delete(properties.sessionID)) show(hook("stop", {}));
    },
  };
};
