/** A scope's files as a tree, beside the one that is chosen. */
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { addressOf, call } from "../api";
import { keyOf, lastName, nameOf, pathOf, textOf } from "../bytes";
import { isImage } from "../files/preview";
import { moveFocus, useAction, useKeys, useLoad, useDebounced } from "../hooks";
import { Await, Badge, Choice, Counts, Empty, KindMark, KINDS, More, Trouble } from "../parts";
import type { Entry, FilePage, ChangeKind, ReviewFile, Scope } from "../types";
import { count } from "../words";
import { Diff, type Tools } from "./diff";

const layout = signal(localStorage.getItem("layout") === "split" ? "split" : "unified");

interface Props extends Tools {
  scope: Scope;
  /** It is opened again when this changes. */
  version?: unknown;
  chosen?: string;
  choose?: (path: string) => void;
  /** A word beside a file in the tree. */
  flag?: (path: string) => string | undefined;
  /** Something else to show than a file's diff. */
  instead?: (file: ReviewFile) => ComponentChildren;
}

function Tree({
  files,
  depth,
  row,
}: {
  files: ReviewFile[];
  depth: number;
  row: (file: ReviewFile) => ComponentChildren;
}) {
  const groups = new Map<string, ReviewFile[]>();
  const here: ReviewFile[] = [];
  for (const file of files) {
    const [dir, below] = nameOf(file.path).split("/").slice(depth);
    if (dir === undefined || below === undefined) here.push(file);
    else if (!groups.get(dir)?.push(file)) groups.set(dir, [file]);
  }
  return (
    <ul>
      {[...groups].map(([dir, inside]) => (
        <li key={dir}>
          <details open>
            <summary class="row">{dir}</summary>
            <Tree files={inside} depth={depth + 1} row={row} />
          </details>
        </li>
      ))}
      {here.map((file) => (
        <li key={keyOf(file.path)}>{row(file)}</li>
      ))}
    </ul>
  );
}

/** What a patch does not make plain. */
function factsOf({ from, before, after, mixed }: ReviewFile): string[] {
  const kind = (entry: Entry) => ({ file: "file", symlink: "symbolic link", directory: "empty directory" })[entry.type];
  const [first, last] = [before ?? after, after ?? before];
  if (!first || !last) return [];
  const facts = [
    from && `Renamed from ${nameOf(from)}`,
    first.type !== last.type && `A ${kind(first)} became a ${kind(last)}`,
    first.type === last.type && last.type !== "file" && `${last.type === "symlink" ? "Symbolic link" : "Directory"}`,
    first.type === last.type &&
      first.mode !== last.mode &&
      `Permissions ${first.mode.toString(8)} → ${last.mode.toString(8)}`,
    !before && last.type === "file" && (last.mode & 0o7111) !== 0 && `Permissions ${last.mode.toString(8)}`,
    mixed && "Includes edits that no turn made",
  ];
  return facts.filter((fact): fact is string => !!fact);
}

const Images = ({ file, snapshot }: { file: ReviewFile; snapshot: string }) => (
  <div class="images">
    {(["before", "after"] as const).map(
      (side) =>
        file[side]?.type === "file" && (
          <figure key={side}>
            <figcaption>{side === "before" ? "Before" : "After"}</figcaption>
            <img alt={`${lastName(file.path)}, ${side}`} src={addressOf(file.path, { snapshot, side })} />
          </figure>
        ),
    )}
  </div>
);

function File({
  file,
  snapshot,
  expire,
  instead,
  ...tools
}: Props & { file: ReviewFile; snapshot: string; expire: () => void }) {
  const [path, other] = [keyOf(file.path), instead?.(file)];
  const setLayout = (name: string) => localStorage.setItem("layout", (layout.value = name));
  return (
    <section class="file" aria-label="File">
      <div class="bar">
        <KindMark kind={file.kind} />
        <h3>{nameOf(file.path)}</h3>
        {factsOf(file).map((fact) => (
          <Badge key={fact} tone="warn">
            {fact}
          </Badge>
        ))}
        <span class="grow" />
        {tools.exclusions && (
          <label>
            <input
              type="checkbox"
              checked={!tools.exclusions.has(path)}
              onChange={() => tools.exclusions?.toggle(path)}
            />{" "}
            Include file
          </label>
        )}
        {!other && (
          <Choice
            label="Layout"
            value={layout.value}
            options={{ unified: "Unified", split: "Side by side" }}
            choose={setLayout}
          />
        )}
      </div>
      <div class="scroll" key={snapshot + path}>
        {!other && isImage(file.path) && <Images file={file} snapshot={snapshot} />}
        {other || (isImage(file.path) && !file.lines) || (
          <Diff
            snapshot={snapshot}
            file={file}
            isSplit={layout.value === "split"}
            expire={expire}
            comments={tools.comments}
            exclusions={tools.exclusions}
          />
        )}
      </div>
    </section>
  );
}

export function Changes(props: Props) {
  const { scope, exclusions } = props;
  const [query, setQuery] = useState("");
  const [kind, setKind] = useState<ChangeKind | "">("");
  const filter = { query: useDebounced(query), kinds: kind ? [kind] : [] };
  const first = useLoad(() => call("review.open", { scope, filter }), [scope, filter], props.version);

  const [later, setLater] = useState<FilePage[]>([]);
  const pages = first.data ? [first.data, ...later.filter((page) => page.snapshot === first.data?.snapshot)] : [];
  const [files, next, action] = [pages.flatMap((page) => page.files), pages.at(-1)?.next, useAction()];
  const more = () =>
    action.run(async () =>
      setLater([...pages.slice(1), await call("review.files", { snapshot: first.data?.snapshot, cursor: next })]),
    );
  useEffect(() => void (action.error?.code === "stale_snapshot" && first.reload()), [action.error]);

  const [own, setOwn] = useState<string>();
  const [wanted, choose] = [props.chosen ?? own, props.choose ?? setOwn];
  const listed = files.find((file) => keyOf(file.path) === wanted);
  // A file that was linked to may lie beyond the pages that are loaded.
  const isBeyond = !listed && !!wanted && !!next && !filter.query && !kind;
  const beyond = useLoad(
    async () => (isBeyond ? call("review.open", { scope, filter: { query: textOf(pathOf(wanted)) } }) : null),
    [scope, isBeyond && wanted],
    props.version,
  );
  const found = beyond.data?.files.find((file) => keyOf(file.path) === wanted);
  const [shown, snapshot] = found ? [found, beyond.data?.snapshot] : [listed ?? files[0], first.data?.snapshot];

  const step = (by: number) => () => moveFocus(document, ".tree button.row", by)?.click();
  useKeys(scope.of === "plan" ? {} : { j: step(1), k: step(-1) });
  const row = (file: ReviewFile) => {
    const path = keyOf(file.path);
    const flag = exclusions?.touches(path) ? (exclusions.has(path) ? "excluded" : "partly") : props.flag?.(path);
    return (
      <button
        class="row"
        title={nameOf(file.path)}
        aria-current={path === (shown && keyOf(shown.path))}
        onClick={() => choose(path)}
      >
        <KindMark kind={file.kind} />
        <span class="grow">{lastName(file.path)}</span>
        {flag ? <Badge tone={flag === "conflict" ? "bad" : "quiet"}>{flag}</Badge> : <Counts lines={file.lines} />}
      </button>
    );
  };
  const isFiltered = !!(query || kind || filter.query);
  if (!isFiltered && (first.error ?? first.data?.total.files === 0)) {
    return first.error ? (
      <Trouble error={first.error} retry={first.reload} />
    ) : (
      <Empty title="No changes">There is nothing here to review.</Empty>
    );
  }
  return (
    <div class="panes">
      <nav class="tree" aria-label="Changed files">
        <div class="bar">
          <input
            data-first-field
            type="search"
            aria-label="Filter files"
            placeholder="Filter files"
            value={query}
            onInput={({ currentTarget }) => setQuery(currentTarget.value)}
          />
          <select
            aria-label="Kind of change"
            value={kind}
            onChange={({ currentTarget }) => setKind(currentTarget.value as ChangeKind)}
          >
            <option value="">All</option>
            {Object.entries(KINDS).map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </select>
        </div>
        <div class="scroll">
          <Await from={first}>
            {({ total }) => (
              <>
                <p class="faint">{count(total.files, "file")}</p>
                <Tree files={files} depth={0} row={row} />
                {next && <More key={next} load={more} />}
              </>
            )}
          </Await>
        </div>
      </nav>
      {shown && snapshot && !(isBeyond && beyond.data === undefined) ? (
        <File {...props} file={shown} snapshot={snapshot} expire={() => (first.reload(), beyond.reload())} />
      ) : (
        first.data?.total.files === 0 && <Empty title="No file matches" />
      )}
    </div>
  );
}
