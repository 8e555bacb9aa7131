/** Comments on lines, which become the next message. Each quotes its line, so it holds when the file moves on. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { pathOf, textOf } from "../bytes";
import { note, setNote } from "../notes";

interface Place {
  path: string;
  side: "old" | "new";
  line: number;
  quote: string;
}

type Comment = Place & { text: string };

const isAt = (a: Place) => (b: Place) =>
  a.path === b.path && a.side === b.side && a.line === b.line && a.quote === b.quote;

let wantsFocus = false;

export function commentsOn(subject: string) {
  const key = `comments:${subject}`;
  const all = note<Comment[]>(key) ?? [];
  const keep = (comments: Comment[]) => setNote(key, comments.length > 0 ? comments : undefined);
  const written = all.filter((comment) => comment.text.trim());
  return {
    count: written.length,
    at: (place: Place) => all.find(isAt(place)),
    open(place: Place) {
      wantsFocus = true;
      if (!all.some(isAt(place))) keep([...all, { ...place, text: "" }]);
    },
    write: (place: Place, text: string) =>
      keep(all.map((comment) => (isAt(place)(comment) ? { ...comment, text } : comment))),
    remove: (place: Place) => keep(all.filter((comment) => !isAt(place)(comment))),
    clear: () => keep([]),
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
