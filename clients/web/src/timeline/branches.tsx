import { call } from "../api";
import { Banner } from "../parts";
import { ask, propose } from "../sheet/state";
import { checkSubject } from "../sheet/subject";
import type { Branches } from "../types";
import { count, several } from "../words";

type Props = { thread: string; branches: Branches };

export function BranchPicker({ thread, branches: { branches } }: Props) {
  const active = branches.find((branch) => branch.active)?.id ?? "";
  const choose = ({ currentTarget: picker }: { currentTarget: HTMLSelectElement }) => {
    const branch = picker.value;
    picker.value = active;
    ask({
      title: `Switch to branch ${branch}`,
      impact:
        "The thread goes on from that branch. No file is written: if the files do not match it, you can then keep or restore them.",
      answer: "Switch",
      act: () => call("branch.change", { thread, change: { action: "switch", branch } }),
    });
  };
  if (branches.length < 2) return null;
  return (
    <select aria-label="Branch" value={active} onChange={choose}>
      {branches.map(({ id, turns }) => (
        <option key={id} value={id}>
          Branch {id} · {count(turns.length, "turn")}
        </option>
      ))}
    </select>
  );
}

export function BranchBanner({ thread, branches: { branches, surplus, missing } }: Props) {
  const subject = { of: "branch", thread, branch: branches.find((branch) => branch.active)?.id ?? "" } as const;
  const keep = () =>
    ask({
      title: "Keep the files",
      impact:
        "No file is written. The files as they are now count as this branch's, and its next turn starts from them.",
      answer: "Keep them",
      act: () => checkSubject(subject).then(() => call("branch.change", { thread, change: { action: "keep" } })),
    });
  const actions = (
    <>
      <button onClick={keep}>Keep the files…</button>
      <button
        onClick={() => propose("Restore the branch's files", { verb: "align", thread, merge: false }, { subject })}
      >
        Restore the branch…
      </button>
    </>
  );
  return (
    <Banner tone="warn" title="The files do not match this branch" actions={actions}>
      {surplus.length > 0 && `They have ${several(surplus)}, which it does not. `}
      {missing.length > 0 && `They lack ${several(missing)}. `}
      No turn starts until you choose.
    </Banner>
  );
}
