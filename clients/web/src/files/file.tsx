/** One file: as it is, as it was, or as the person is changing it. */
import { useState } from "preact/hooks";
import { addressOf, asProblem, call, news, read } from "../api";
import { asText, keyOf, lastName, nameOf } from "../bytes";
import { type Edit, Editor } from "../code/editor";
import { BlameView } from "../git/blame";
import { useLoad } from "../hooks";
import { OpenConflicts, undecidedLines } from "../merge/conflicts";
import { afterEdits, type Merge } from "../merge/merge";
import { note, setNote } from "../notes";
import { Await, Badge, Banner, Choice, Empty } from "../parts";
import { currentThread, href, route } from "../route";
import { askToDiscard, propose } from "../sheet/state";
import type { Bytes } from "../types";
import { when } from "../words";
import { ChangedFile } from "./changed";
import { DRAFT, type FileDraft } from "./draft";
import { hasPreview, Preview } from "./preview";

/** What the daemon can merge. */
const LARGEST_EDITED = 2 << 20;
const SIDE_NAMES = { mine: "Your draft", theirs: "The saved file", takeTheirs: "Use the saved file's" };

/** Null if there is no such file. */
async function load(path: Bytes, rev?: string) {
  try {
    const raw = await read(path, { rev });
    return { raw, text: asText(raw) };
  } catch (error) {
    if (asProblem(error).code === "not_found") return null;
    throw error;
  }
}

function Versions({ path, rev }: { path: Bytes; rev?: string }) {
  const log = useLoad(() => call("log", { path, limit: 200 }), path, news.value);
  const link = (to?: string) => ({
    class: "row match",
    href: href({ view: "files", path: keyOf(path), rev: to }),
    "aria-current": to === rev,
  });
  return (
    <nav class="versions scroll" aria-label="Versions">
      <a {...link()}>Now</a>
      <Await from={log}>
        {({ versions }) =>
          versions.map(({ rev, seen, turn, operation, entry }) => (
            <a key={rev} {...link(rev)}>
              <span>
                {turn ?? operation ?? "You"}
                {!entry && ", not there"}
              </span>
              <span class="faint">{when(seen)}</span>
            </a>
          ))
        }
      </Await>
    </nav>
  );
}

export function FileView({ path }: { path: Bytes }) {
  const [{ rev, line }, key, thread] = [route.value, DRAFT + keyOf(path), currentThread()];
  const draft = rev ? undefined : note<FileDraft>(key);
  const [mode, setMode] = useState<"preview" | "source">(draft || line ? "source" : "preview");
  const [showsVersions, setShowsVersions] = useState(!!rev);
  const [wantsBlame, setWantsBlame] = useState(false);
  const file = useLoad(() => load(path, rev), [path, rev], rev ? 0 : news.value);

  const saved = file.data?.text ?? null;
  const isEditable = !rev && (!!draft || (saved !== null && saved.length <= LARGEST_EDITED));
  const [text, open] = [draft?.text ?? saved, draft?.open ?? []];
  const change = (merge: Merge) => {
    const base = draft ? draft.base : saved;
    setNote(key, merge.text === base && merge.open.length === 0 ? undefined : { base, ...merge });
  };
  const edit = (text: string, edits: Edit[]) => change({ text, open: afterEdits(open, edits) });
  const canSave = !!draft && open.length === 0;
  const save = () =>
    canSave &&
    propose(`Save ${nameOf(path)}`, { verb: "save", path, content: "", thread, merge: false }, { draft: key });
  const discard = () =>
    askToDiscard(key, "Discard the draft", `What you have written in ${nameOf(path)} and not saved is lost.`);
  const restore = (rev: string) => propose(`Restore ${nameOf(path)}`, { verb: "restore", rev, paths: [path], thread });
  const canBlame = !rev && !draft && !!file.data;
  const isPreviewed = hasPreview(path) && (mode === "preview" || text === null);
  return (
    <section class="file" aria-label="File">
      <div class="bar">
        <h2>{nameOf(path)}</h2>
        {rev && <Badge tone="info">As in {rev}</Badge>}
        <span class="grow" />
        {hasPreview(path) && text !== null && (
          <Choice label="Show" value={mode} options={{ preview: "Preview", source: "Source" }} choose={setMode} />
        )}
        {canBlame && (
          <button aria-pressed={wantsBlame} onClick={() => setWantsBlame(!wantsBlame)}>
            Blame
          </button>
        )}
        <button aria-pressed={showsVersions} onClick={() => setShowsVersions(!showsVersions)}>
          Versions
        </button>
        {rev && <button onClick={() => restore(rev)}>Restore this version…</button>}
        {draft && <button onClick={discard}>Discard…</button>}
        {isEditable && (
          <button class="primary" disabled={!canSave} onClick={save}>
            Save…
          </button>
        )}
      </div>
      {draft && file.data?.text === null && (
        <Banner tone="warn" title="The saved file is no longer UTF-8 text">
          The draft cannot be merged with it. Move that file away to save the draft in its place.
        </Banner>
      )}
      {draft && file.data !== undefined && file.data?.text !== null && draft.base !== saved && (
        <ChangedFile path={path} draftKey={key} draft={draft} saved={saved} />
      )}
      {draft && open.length > 0 && (
        <div class="conflict beside-draft">
          <OpenConflicts merge={{ text: draft.text, open }} names={SIDE_NAMES} change={change} />
        </div>
      )}
      <div class="beside">
        <div class="scroll" key={rev}>
          <Await from={file}>
            {(loaded) => {
              if (!loaded && !draft)
                return <Empty title={rev ? "The file was not there then" : "There is no such file"} />;
              if (canBlame && wantsBlame) return <BlameView path={path} />;
              if (isPreviewed && loaded) return <Preview path={path} rev={rev} raw={loaded.raw} text={text} />;
              if (text !== null)
                return (
                  <Editor
                    path={path}
                    label={`Text of ${nameOf(path)}`}
                    text={text}
                    change={isEditable ? edit : undefined}
                    highlighted={undecidedLines({ text, open })}
                    save={save}
                    line={Number(line)}
                  />
                );
              return (
                <Empty title="This file is not UTF-8 text">
                  <a href={addressOf(path, { rev })} download={lastName(path)}>
                    Download it
                  </a>
                </Empty>
              );
            }}
          </Await>
        </div>
        {showsVersions && <Versions path={path} rev={rev} />}
      </div>
    </section>
  );
}
