/** The sheet that makes a git commit of one turn's changes. */
import { useState } from "preact/hooks";
import { call, refresh } from "../api";
import { visible } from "../bytes";
import { useAction } from "../hooks";
import { Dialog, Trouble } from "../parts";
import { turnToCommit } from "../sheet/state";
import type { Commit, Turn } from "../types";
import { several } from "../words";

const close = () => (turnToCommit.value = null);

function Result({ commit, paths, output }: Commit) {
  return (
    <>
      <p role="status">
        {commit
          ? `Committed ${commit.slice(0, 10)}: ${several(paths)}.`
          : "There is nothing to commit: HEAD has those changes."}
      </p>
      {output && (
        <pre class="output" tabIndex={0}>
          {output.trimEnd().split("\n").map(visible).join("\n")}
        </pre>
      )}
      <footer>
        <button class="primary" onClick={close}>
          Done
        </button>
      </footer>
    </>
  );
}

export function CommitSheet({ turn }: { turn: Turn }) {
  const [message, setMessage] = useState(turn.message);
  const [result, setResult] = useState<Commit>();
  const action = useAction();
  const commit = () =>
    action.run(() =>
      call("commit", { turns: [turn.id], message })
        .then(setResult)
        .finally(refresh),
    );
  return (
    <Dialog title={`Commit ${turn.id}`} close={close}>
      {result ? (
        <Result {...result} />
      ) : (
        <>
          <p>The commit has this turn&apos;s changes and no others. Your git hooks run, and no file is written.</p>
          <textarea
            aria-label="Commit message"
            rows={4}
            value={message}
            onInput={({ currentTarget }) => setMessage(currentTarget.value)}
          />
          <Trouble error={action.error} />
          <footer>
            <button onClick={close}>Cancel</button>
            <button class="primary" disabled={action.busy || !message.trim()} onClick={commit}>
              Commit
            </button>
          </footer>
        </>
      )}
    </Dialog>
  );
}
