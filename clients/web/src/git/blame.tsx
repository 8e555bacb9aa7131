/** A saved file's lines, beside the turn that wrote each. */
import { call, news } from "../api";
import { keyOf, visible } from "../bytes";
import { useLoad } from "../hooks";
import { Await } from "../parts";
import { href } from "../route";
import type { BlamedLine, BlamedTurn, Bytes } from "../types";
import { when } from "../words";

/** Adjacent lines of one author. A row for each run, and not for each line, keeps a long file quick. */
interface Run {
  turn?: string | null;
  lines: BlamedLine[];
}

function runsOf(lines: BlamedLine[]): Run[] {
  const runs: Run[] = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last && last.turn === line.turn) last.lines.push(line);
    else runs.push({ turn: line.turn, lines: [line] });
  }
  return runs;
}

function Author({ turn, path }: { turn?: BlamedTurn; path: Bytes }) {
  if (!turn) return <span class="faint">You</span>;
  const { id, thread, agent, message, started } = turn;
  return (
    <a
      href={href({ view: "review", of: "turn", turn: id, thread, path: keyOf(path) })}
      title={`${when(started)}\n${message}`}
    >
      {id}
      {agent && ` · ${agent}`} <span class="faint">{message}</span>
    </a>
  );
}

export function BlameView({ path }: { path: Bytes }) {
  const blame = useLoad(() => call("blame", { file: path }), path, news.value);
  return (
    <Await from={blame}>
      {({ lines, turns }) => {
        const turnById = new Map(turns.map((turn) => [turn.id, turn]));
        return (
          <table class="blame" aria-label="Who wrote each line">
            {runsOf(lines).map((run) => (
              <tr key={run.lines[0]?.line}>
                <th scope="row">
                  <Author turn={run.turn ? turnById.get(run.turn) : undefined} path={path} />
                </th>
                <td class="number">{run.lines.map(({ line }) => line).join("\n")}</td>
                <td>{run.lines.map(({ text }) => visible(text)).join("\n")}</td>
              </tr>
            ))}
          </table>
        );
      }}
    </Await>
  );
}
