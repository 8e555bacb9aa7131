/** One conflict in three columns, above the result that the person edits and approves. */
import { call, news, refresh } from "../api";
import { keyOf, visible } from "../bytes";
import { Editor } from "../code/editor";
import { useAction, useLoad } from "../hooks";
import { note, setNote } from "../notes";
import { Await, Banner, Trouble } from "../parts";
import type { Bytes, Conflict, Turn } from "../types";
import { count } from "../words";

const REGION = /^<{7} mine\r?\n([^]*?)^\|{7} base\r?\n([^]*?)^={7}\r?\n([^]*?)^>{7} theirs\r?\n/gm;
const MARKER = /^(<{7} mine|\|{7} base|>{7} theirs)\r?$/m;
/** More than this are shown as those are settled. */
const SHOWN = 20;

interface Draft {
  seen: string;
  text: string;
}

const Side = ({ title, text, tone }: { title: string; text: string; tone: string }) => (
  <div class={`side ${tone}`}>
    <h4>{title}</h4>
    <pre>{text.split(/\r?\n/).map(visible).join("\n") || <span class="faint">nothing</span>}</pre>
  </div>
);

function Resolver({ turn, path, conflict }: { turn: Turn; path: Bytes; conflict: Conflict }) {
  const key = `resolution:${turn.id}:${keyOf(path)}`;
  const [draft, action] = [note<Draft>(key), useAction()];
  const offered = conflict.resolved ?? conflict.marked;
  const text = draft?.text ?? offered;
  const resolve = (choice: unknown, seen: string) =>
    action.run(async () => {
      await call("turn.resolve", { turn: turn.id, path, choice, seen }).finally(refresh);
      if (draft) setNote(key, undefined);
    });

  if (typeof text !== "string" || conflict.mine === null || conflict.theirs === null) {
    const actions = (
      <>
        <button onClick={() => resolve("mine", conflict.seen)}>Keep yours</button>
        <button onClick={() => resolve("theirs", conflict.seen)}>Take the turn's</button>
      </>
    );
    const why =
      conflict.mine === null
        ? "You deleted this file"
        : conflict.theirs === null
          ? "The turn deletes this file, and you changed it"
          : "Both of you changed this file, and it is not text";
    return (
      <div class="conflict">
        <Banner tone="warn" title={why} actions={actions}>
          Choosing writes nothing until you accept the turn.
        </Banner>
        <Trouble error={action.error} />
      </div>
    );
  }

  const write = (text: string) => setNote(key, { seen: draft?.seen ?? conflict.seen, text });
  const regions = [...text.matchAll(REGION)];
  const isStale = draft && draft.seen !== conflict.seen;
  const isSettled = conflict.resolved !== null && !draft;
  const stale = (
    <>
      <button onClick={() => setNote(key, { seen: conflict.seen, text: conflict.marked })}>
        Start again from the new file
      </button>
    </>
  );
  return (
    <div class="conflict">
      {isStale && (
        <Banner tone="warn" title="Your file has changed since you began this resolution" actions={stale}>
          What you wrote is still below. After starting again, undo in the editor brings it back.
        </Banner>
      )}
      {isSettled && <Banner tone="good" title="Resolved. Accept the turn to write it." />}
      {regions.slice(0, SHOWN).map(({ 0: whole, 1: mine = "", 2: base = "", 3: theirs = "", index }, at) => {
        const take = (chosen: string) => () => write(text.slice(0, index) + chosen + text.slice(index + whole.length));
        return (
          <div key={at} class="region" role="group" aria-label={`Conflict ${at + 1}`}>
            <div class="bar">
              <strong class="grow">Line {text.slice(0, index).split("\n").length}</strong>
              <button onClick={take(mine)}>Use yours</button>
              <button onClick={take(theirs)}>Use the turn's</button>
              <button onClick={take(mine + theirs)}>Use both</button>
            </div>
            <div class="sides">
              <Side title={conflict.unsaved ? "Yours, unsaved" : "Yours"} text={mine} tone="mine" />
              <Side title="Before" text={base} tone="base" />
              <Side title={`Turn ${turn.id}`} text={theirs} tone="theirs" />
            </div>
          </div>
        );
      })}
      <Trouble error={action.error} />
      <div class="region">
        <div class="bar">
          <strong>Result</strong>
          <span class="grow faint">{regions.length > 0 && `${count(regions.length, "conflict")} left`}</span>
          <button
            class="primary"
            disabled={MARKER.test(text) || isStale || isSettled || action.busy}
            onClick={() => resolve({ content: text }, draft?.seen ?? conflict.seen)}
          >
            Use this result
          </button>
        </div>
        <Editor path={path} label="Result" text={text} change={write} />
      </div>
    </div>
  );
}

export function ConflictView({ turn, path }: { turn: Turn; path: Bytes }) {
  const conflict = useLoad(() => call("turn.conflict", { turn: turn.id, path }), [turn.id, path], news.value);
  const action = useAction();
  // It is too large, or no plain file, so a side can only be taken unseen.
  if (conflict.error?.code === "usage") {
    const take = (choice: string) => () =>
      action.run(() => call("turn.resolve", { turn: turn.id, path, choice }).then(refresh));
    const actions = (
      <>
        <button onClick={take("mine")}>Keep yours</button>
        <button onClick={take("theirs")}>Take the turn's</button>
      </>
    );
    return (
      <Banner tone="warn" title={conflict.error.message} actions={actions}>
        <Trouble error={action.error} />
      </Banner>
    );
  }
  return <Await from={conflict}>{(loaded) => <Resolver turn={turn} path={path} conflict={loaded} />}</Await>;
}
