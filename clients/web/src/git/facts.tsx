/** What a turn did in git, and what a plan or an operation does there. */
import { nameOf, visible } from "../bytes";
import type { GitActions, GitState, GitWork, RefAction, RelPath, Turn } from "../types";
import { count, several } from "../words";

const SHOWN_COMMITS = 5;

const STATES: Record<GitState, string> = {
  landed: "",
  waiting: ", waiting on a ref of their own",
  kept: ", not in your repository",
};

const shortName = (ref: string): string => ref.replace(/^refs\/(heads|tags|remotes)\//, "");
const place = (repository: RelPath): string => (repository === "" ? "" : ` in ${nameOf(repository)}`);

function summaryOf({ refs, commits, switched_to, deleted, staged }: GitWork): string {
  const moved = several(
    refs.filter(({ name }) => name !== "HEAD" || refs.length === 1).map(({ name }) => shortName(name)),
  );
  const parts = [
    commits.length > 0 ? `${count(commits.length, "commit")}, on ${moved}` : moved && `moves ${moved}`,
    switched_to && `switches to ${visible(switched_to)}`,
    deleted && `deletes ${several(deleted.map(shortName))}`,
  ];
  const otherwise = staged ? `changes what is staged of ${count(staged, "file")}` : "a new repository";
  return parts.filter(Boolean).join("; ") || otherwise;
}

export function GitWorkList({ turn }: { turn: Turn }) {
  if (turn.git.length === 0) return null;
  return (
    <ul class="reasons" aria-label="Git">
      {turn.git.map((work) => (
        <li key={nameOf(work.repository)}>
          Git{place(work.repository)}
          {STATES[work.state]}: {summaryOf(work)}
          {work.commits.slice(0, SHOWN_COMMITS).map(([hash, subject]) => (
            <div key={String(hash)}>
              <code>{String(hash).slice(0, 10)}</code> {visible(String(subject))}
            </div>
          ))}
        </li>
      ))}
    </ul>
  );
}

/** Whether the turn's files have been applied without its commits. */
export const hasKeptCommits = (turn: Turn): boolean =>
  ["applied", "no_change"].includes(turn.state) &&
  turn.git.some((work) => work.state === "kept" && work.commits.length > 0);

function describeRef({ name, expected, target }: RefAction): string {
  const ref = visible(shortName(name));
  if (!target) return `deletes ${ref}`;
  const value = target.startsWith("refs/") ? visible(shortName(target)) : target.slice(0, 10);
  return expected ? `moves ${ref} to ${value}` : `creates ${ref} at ${value}`;
}

export function describeGitActions(actions: GitActions): string {
  const parts = [
    actions.creates && "creates the repository",
    actions.removes && "removes the repository",
    ...actions.refs.map(describeRef),
    actions.stashes_added > 0 && `stashes ${count(actions.stashes_added, "change")}`,
    actions.stashes_dropped > 0 && `drops ${count(actions.stashes_dropped, "stashed change")}`,
    actions.index > 0 && `changes ${count(actions.index, "file")} in the index`,
  ].filter((part) => part !== false);
  return parts.length > 0 ? `Git${place(actions.repository)}: ${several(parts, 10)}.` : "";
}
