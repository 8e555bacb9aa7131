import { useState } from "preact/hooks";
import { call, refresh, session } from "../api";
import { useAction } from "../hooks";
import { note, setNote } from "../notes";
import { Trouble } from "../parts";
import { exclusionsOf } from "../review/exclusions";
import { submitResults } from "../review/resolutions";
import type { Thread } from "../types";

interface Draft {
  text: string;
  /** The same for as long as the text is, so that sending it again makes no second message. */
  delivery: string;
}

const keyOf = (thread: string) => `message:${thread}`;

function write(thread: string, text: string): void {
  setNote(keyOf(thread), text ? { text, delivery: crypto.randomUUID() } : undefined);
}

export function addToMessage(thread: string, text: string): void {
  write(thread, [note<Draft>(keyOf(thread))?.text, text].filter(Boolean).join("\n\n"));
}

export function Composer({ name, thread }: { name: string; thread?: Thread }) {
  const [draft, action] = [note<Draft>(keyOf(name)), useAction()];
  const [chosen, choose] = useState<string>();
  const providers = session.value?.providers ?? [];
  const provider = chosen ?? thread?.provider ?? providers[0];
  const held = thread?.turn?.state === "held" ? thread.turn.id : undefined;

  const deliver = (send: (draft: Draft) => Promise<unknown>) => {
    if (!draft?.text.trim()) return;
    action.run(async () => {
      await send(draft);
      if (note<Draft>(keyOf(name))?.delivery === draft.delivery) write(name, "");
      refresh();
    });
  };
  const send = () => deliver((draft) => call("thread.send", { thread: name, provider, ...draft }));
  const revise = (turn: string) =>
    deliver(async ({ text }) => {
      await submitResults(turn);
      await call("turn.instruct", { turn, text, ...exclusionsOf(turn).parameters() });
    });
  const isIdle = !draft?.text.trim() || action.busy;
  return (
    <div class="composer">
      <Trouble error={action.error} />
      <div class="field">
        <textarea
          data-first-field
          aria-label="Message"
          placeholder={held ? `Say how to revise ${held}, or what to do after it…` : "Tell the agent what to do next…"}
          rows={Math.min(10, Math.max(2, draft?.text.split("\n").length ?? 0))}
          value={draft?.text ?? ""}
          onInput={({ currentTarget }) => write(name, currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send()}
        />
        <div class="actions">
          <select aria-label="Agent" value={provider} onChange={({ currentTarget }) => choose(currentTarget.value)}>
            {providers.map((own) => (
              <option key={own}>{own}</option>
            ))}
          </select>
          <span class="grow faint">
            {held && exclusionsOf(held).count > 0 && `Revising leaves out what you unticked in ${held}.`}
          </span>
          {held && (
            <button disabled={isIdle} onClick={() => revise(held)}>
              Revise {held}
            </button>
          )}
          <button class="primary" disabled={isIdle} onClick={send}>
            {held ? "Queue" : "Send"}
          </button>
        </div>
      </div>
    </div>
  );
}
