/** What a turn has reached on the network, and where its servers are. */
import { call, RECHECK } from "../api";
import { useLoad, useTicks } from "../hooks";
import type { Turn } from "../types";

function Ports({ turn }: { turn: Turn }) {
  // A new port is no event.
  const { data } = useLoad(() => call("ports"), turn.id, useTicks(RECHECK, true));
  return (
    <>
      {data?.ports
        .filter((port) => port.turn === turn.id)
        .map(({ inside, outside }) => (
          <li key={inside}>
            Port {inside} is at{" "}
            <a href={`http://localhost:${outside}/`} target="_blank" rel="noreferrer">
              localhost:{outside}
            </a>
          </li>
        ))}
    </>
  );
}

export function NetworkFacts({ turn }: { turn: Turn }) {
  const reached = turn.reached_hosts ?? [];
  const refused = turn.refused_hosts.filter((host) => !reached.includes(host));
  // A held turn has ports while it is previewed.
  const mayListen = turn.state === "running" || turn.state === "held";
  return (
    <ul class="reasons" aria-label="Network">
      {mayListen && <Ports turn={turn} />}
      {reached.length > 0 && (
        <li>
          Reached <code>{reached.join(", ")}</code>
        </li>
      )}
      {refused.length > 0 && (
        <li>
          Not allowed to reach <code>{refused.join(", ")}</code>
        </li>
      )}
    </ul>
  );
}
