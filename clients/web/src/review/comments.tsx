/** Comments on lines, which become the next message. Each quotes its line, so it holds when the file moves on. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { fingerprint, pathOf, textOf } from "../bytes";
import { note, noteKeys, setNote } from "../notes";

interface Place {
  path: string;
  side: "old" | "new";
  line: number;
  quote: string;
}

export type Comment = Place & { text: string };

let wantsFocus = false;

/** Each comment is a note of its own, so that tabs never overwrite another's. */
export function commentsOn(subject: string) {
  const start = `comment:${JSON.stringify(subject)}:`;
  const keyOf = ({ path, side, line, quote }: Place) => start + JSON.stringify([path, side, line, fingerprint(quote)]);
  const all = noteKeys(start).flatMap((rest) => note<Comment>(start + rest) ?? []);
  all.sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  const written = all.filter((comment) => comment.text.trim());
  const at = (place: Place) =>
    all.find(
      (own) =>
        own.path === place.path && own.side === place.side && own.line === place.line && own.quote === place.quote,
    );
  const write = (place: Place, text: string) => setNote(keyOf(place), { ...place, text });
  const remove = (place: Place) => setNote(keyOf(place), undefined);
  return {
    count: written.length,
    at,
    open(place: Place) {
      wantsFocus = true;
      if (!at(place)) write(place, "");
    },
    write,
    remove,
    clear: () => all.forEach(remove),
    asMessage() {
      const parts = written.map(({ path, side, line, quote, text }) => {
        const where = `${textOf(pathOf(path))}, ${side === "old" ? "removed line" : "line"} ${line}`;
        return `${where}:\n> ${quote.slice(0, 500)}\n${text.trim()}`;
      });
      return [`Comments on ${subject}:`, ...parts].join("\n\n");
    },
  };
}

export type Comments = ReturnType<typeof commentsOn>;

export function CommentBox({ comments, place }: { comments: Comments; place: Place }) {
  const own = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (wantsFocus) own.current?.focus();
    wantsFocus = false;
  }, []);
  const leave = (event: KeyboardEvent) => {
    if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
    own.current?.closest("tr")?.previousElementSibling?.querySelector("button")?.focus();
    if (!own.current?.value) comments.remove(place);
  };
  return (
    <div>
      <textarea
        ref={own}
        rows={2}
        aria-label={`Your comment on line ${place.line}`}
        placeholder="What should be different here?"
        value={comments.at(place)?.text}
        onInput={({ currentTarget }) => comments.write(place, currentTarget.value)}
        onKeyDown={leave}
      />
      <button onClick={() => comments.remove(place)}>Remove</button>
    </div>
  );
}
