/** The project's files: a tree that opens as it is asked, or what a search has found. */
import { useEffect, useState } from "preact/hooks";
import { call, news } from "../api";
import { keyOf, lastName, nameOf, pathOf, visible } from "../bytes";
import { moveFocus, useKeys, useLoad, useDebounced } from "../hooks";
import { noteKeys } from "../notes";
import { Await, Badge, Empty, More } from "../parts";
import { href, route } from "../route";
import type { Bytes, ListedFile } from "../types";
import { DRAFT } from "./draft";
import { FileView } from "./file";

const FileLink = ({ path, label }: { path: Bytes; label: string }) => (
  <a
    class="row"
    href={href({ view: "files", path: keyOf(path) })}
    title={nameOf(path)}
    aria-current={keyOf(path) === route.value.path}
  >
    <span class="grow">{label}</span>
    {noteKeys(DRAFT).includes(keyOf(path)) && <Badge tone="warn">draft</Badge>}
  </a>
);

function Folder({ path }: { path: Bytes }) {
  const holdsChosen = !!route.value.path?.startsWith(`${keyOf(path)}/`);
  const [isOpen, setOpen] = useState(holdsChosen);
  useEffect(() => void (holdsChosen && setOpen(true)), [holdsChosen]);
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="row">{lastName(path)}</summary>
      {isOpen && <Directory dir={path} />}
    </details>
  );
}

function Directory({ dir }: { dir: Bytes }) {
  const [pages, setPages] = useState(1);
  const load = async () => {
    const all = { entries: [] as ListedFile[], more: true };
    for (let page = 0; page < pages && all.more; page++) {
      const { entries, more } = await call("files.list", { dir, after: all.entries.at(-1)?.path });
      Object.assign(all, { entries: [...all.entries, ...entries], more });
    }
    return all;
  };
  return (
    <Await from={useLoad(load, dir, `${news.value} ${pages}`)}>
      {({ entries, more }) => (
        <ul>
          {entries
            .filter(({ type }) => type === "directory")
            .map(({ path }) => (
              <li key={keyOf(path)}>
                <Folder path={path} />
              </li>
            ))}
          {entries
            .filter(({ type }) => type !== "directory")
            .map(({ path, type }) => (
              <li key={keyOf(path)}>
                {type ? (
                  <FileLink path={path} label={lastName(path)} />
                ) : (
                  <span class="row faint" title="Ignored or unreadable">
                    {lastName(path)}
                  </span>
                )}
              </li>
            ))}
          {entries.length === 0 && <li class="row faint">Empty</li>}
          {more && (
            <li>
              <More key={entries.length} load={() => setPages(pages + 1)} />
            </li>
          )}
        </ul>
      )}
    </Await>
  );
}

const Found = ({ query }: { query: string }) => (
  <Await from={useLoad(() => call("files.search", { query }), query)}>
    {({ matches, more }) => (
      <ul>
        {matches.map(({ path, line, text }) => (
          <li key={`${keyOf(path)}:${line}`}>
            {line === null ? (
              <FileLink path={path} label={nameOf(path)} />
            ) : (
              <a class="row match" href={href({ view: "files", path: keyOf(path), line: String(line) })}>
                <span class="faint">
                  {nameOf(path)}:{line}
                </span>
                <code>{visible(text)}</code>
              </a>
            )}
          </li>
        ))}
        {(more || matches.length === 0) && (
          <li class="row faint">{more ? "There are more. Search for something longer." : "Nothing found"}</li>
        )}
      </ul>
    )}
  </Await>
);

export function Files() {
  const [typed, setTyped] = useState("");
  const [query, { path }, drafts] = [useDebounced(typed.trim(), 300), route.value, noteKeys(DRAFT)];
  const step = (by: number) => () => moveFocus(document, ".tree a.row", by)?.click();
  useKeys({ j: step(1), k: step(-1) });
  return (
    <div class="panes">
      <nav class="tree" aria-label="Project files">
        <div class="bar">
          <input
            data-first-field
            type="search"
            aria-label="Search names and text"
            placeholder="Search names and text"
            value={typed}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
        </div>
        <div class="scroll">{query ? <Found query={query} /> : <Directory dir="" />}</div>
        {drafts.length > 0 && (
          <div class="drafts">
            {drafts.map((key) => (
              <FileLink key={key} path={pathOf(key)} label={nameOf(pathOf(key))} />
            ))}
          </div>
        )}
      </nav>
      {path ? (
        <FileView key={path} path={pathOf(path)} />
      ) : (
        <Empty title="Choose a file">Read it, edit it, or go back through its versions.</Empty>
      )}
    </div>
  );
}
