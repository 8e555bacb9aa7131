/** A file's patch as rows. The hunks are the daemon's own, so their numbers are those that `accept` excludes by. */
import { presentableDiff } from "@codemirror/merge";
import { classHighlighter, highlightTree } from "@lezer/highlight";
import type { Language } from "@codemirror/language";

/** Longer lines are shown without colours. */
const LONGEST = 2000;

export interface Line {
  sign: " " | "-" | "+";
  old?: number;
  new?: number;
  text: string;
  crlf: boolean;
  noNewline?: boolean;
  /** The pieces of `text`, each with its classes. */
  pieces: [string, string][];
}

/** All of a hunk, or as much of one as a page has. */
export interface Block {
  hunk: number;
  /** Only where the hunk starts. */
  heading?: string;
  lines: Line[];
}

/** Where the last page ended. */
export interface Position {
  hunk: number;
  old: number;
  new: number;
  last?: Line;
  isInsideLine: boolean;
}

export const start = (): Position => ({ hunk: 0, old: 0, new: 0, isInsideLine: false });

/** Reads one page, and moves `at` to its end. */
export function parse(page: string, at: Position, language?: Language): Block[] {
  const blocks: Block[] = at.hunk > 0 ? [{ hunk: at.hunk, lines: [] }] : [];
  const rows = page.split("\n");
  if (at.isInsideLine && at.last) at.last.text += rows.shift() ?? "";
  at.isInsideLine = !page.endsWith("\n");
  for (const row of rows) {
    const [range, sign] = [/^@@ -(\d+)\S* \+(\d+)/.exec(row), row[0]];
    if (range) {
      Object.assign(at, { hunk: at.hunk + 1, old: Number(range[1]), new: Number(range[2]) });
      blocks.push({ hunk: at.hunk, heading: row, lines: [] });
    } else if (row.startsWith("diff --git ")) {
      // A file that became a link has a patch for each.
      at.old = -1;
    } else if (sign === "\\" && at.last) {
      at.last.noNewline = true;
    } else if (at.hunk > 0 && at.old >= 0 && (sign === " " || sign === "-" || sign === "+")) {
      const crlf = row.endsWith("\r");
      const numbers = { old: sign === "+" ? undefined : at.old++, new: sign === "-" ? undefined : at.new++ };
      at.last = { sign, ...numbers, text: row.slice(1, crlf ? -1 : undefined), crlf, pieces: [] };
      blocks.at(-1)?.lines.push(at.last);
    }
  }
  blocks.forEach((block) => colour(block.lines, language));
  return blocks.filter((block) => block.heading ?? block.lines.length > 0);
}

/** Each removed line beside the added one that takes its place. */
export function pair(lines: Line[]): [Line | undefined, Line | undefined][] {
  const pairs: [Line | undefined, Line | undefined][] = [];
  let waiting = 0;
  for (const line of lines) {
    const open = line.sign === "+" ? pairs[waiting] : undefined;
    if (open) open[1] = line;
    else pairs.push([line.sign === "+" ? undefined : line, line.sign === "-" ? undefined : line]);
    if (line.sign !== "-") waiting = open ? waiting + 1 : pairs.length;
  }
  return pairs;
}

function colour(lines: Line[], language?: Language): void {
  const classes = new Map(
    lines.map((line) => [line, Array<string>(line.text.length > LONGEST ? 0 : line.text.length).fill("")]),
  );
  const plain = lines.filter((line) => line.text.length <= LONGEST);
  for (const side of language ? ["+", "-"] : []) {
    const own = plain.filter((line) => line.sign !== side);
    const text = own.map((line) => line.text).join("\n");
    const all = Array<string>(text.length).fill("");
    if (language)
      highlightTree(language.parser.parse(text), classHighlighter, (from, to, name) => all.fill(name, from, to));
    let offset = 0;
    for (const line of own) {
      classes.set(line, all.slice(offset, offset + line.text.length));
      offset += line.text.length + 1;
    }
  }

  for (const [before, after] of pair(plain)) {
    if (!before || !after || before === after) continue;
    const changes = presentableDiff(before.text, after.text, { scanLimit: 500 });
    // Where nearly all differs, marking it says nothing.
    if (changes.reduce((sum, change) => sum + change.toB - change.fromB, 0) > 0.8 * after.text.length) continue;
    for (const { fromA, toA, fromB, toB } of changes) {
      for (const [line, from, to] of [
        [before, fromA, toA],
        [after, fromB, toB],
      ] as const) {
        const own = classes.get(line) ?? [];
        for (let at = from; at < to; at++) own[at] += " word";
      }
    }
  }

  for (const [line, own] of classes) {
    let from = 0;
    own.forEach((name, at) => {
      if (own[at + 1] === name) return;
      line.pieces.push([line.text.slice(from, at + 1), name]);
      from = at + 1;
    });
  }
}
