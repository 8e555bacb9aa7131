/** The daemon's documents, as far as the page reads them. `neuron-store rpc --schema` has them whole. */

export type Bytes = string | { base64: string };
export type Kind = "create" | "modify" | "delete" | "rename";

export interface Failure {
  code: string;
  message: string;
  hint?: string;
  paths?: Bytes[];
}

export interface Reason {
  code: string;
  path?: Bytes;
}

export interface Warning {
  message: string;
  paths?: Bytes[];
}

export interface Lines {
  added: number;
  removed: number;
}

export interface Mark {
  turn: string;
  applied: boolean;
}

export interface Entry {
  type: "file" | "symlink" | "directory";
  mode: number;
  hash: string | null;
}

export interface Turn {
  id: string;
  thread: string;
  state: "running" | "applied" | "no_change" | "held" | "draft" | "rejected" | "reverted" | "partial" | "superseded";
  phase: string;
  message: string;
  started: string;
  exit_code: number | null;
  restorable: boolean;
  changes: { path: Bytes; kind: Kind; from?: Bytes }[];
  reasons: Reason[];
  warnings?: Warning[];
  answers: string | null;
  continued_by: string | null;
  revisions: { cause: string; paths: Bytes[] }[];
  tested: boolean;
  unsaved?: Bytes[];
  whole_files?: { path: Bytes; cause: Unmergeable; taken: "mine" | "theirs" | null }[];
  agent?: string;
  answer?: string;
}

export interface Card {
  turn: Turn;
  count: number;
  lines: (Lines | null)[];
}

export interface Step {
  operation: string;
  verb: string;
  turns: Mark[];
}

export interface Cards {
  cards: Card[];
  more: boolean;
  undo: Step | null;
  redo: Step | null;
}

export interface Thread {
  name: string;
  state: string;
  provider: string | null;
  turn: Turn | null;
  queued: { id: string; text: string }[];
  failure: Failure | null;
}

export interface Branches {
  branches: { id: string; active: boolean; turns: string[] }[];
  needs_choice: boolean;
  surplus: string[];
  missing: string[];
}

export interface Plan {
  id: string;
  verb: string;
  state: "ready" | "empty" | "blocked";
  thread: string;
  actions: { path: Bytes }[];
  reasons: Reason[];
  warnings?: Warning[];
  skipped: Bytes[];
  turns: Mark[];
  branch: string | null;
}

export interface Operation {
  id: string;
  verb: string;
  turns: Mark[];
  paths: Bytes[];
  rescued: Bytes[];
  skipped: Bytes[];
  reasons: Reason[];
  warnings?: Warning[];
  failure: string | null;
  verified: boolean | null;
  mismatched: Bytes[];
  buffers?: { path: Bytes; outcome: string }[];
}

export interface Approval {
  outcome: "unclaimed" | "applied" | "rolled_back" | "recovery_required" | "stale" | "expired" | "blocked" | "empty";
  operation: Operation | null;
  refusal: Failure | null;
}

export type Wish = { verb: string; merge?: boolean } & Record<string, unknown>;

export type Scope =
  | { of: "turn"; turn: string; revision?: number }
  | { of: "branch"; thread: string }
  | { of: "workspace" }
  | { of: "plan"; plan: string };

export interface ReviewFile {
  path: Bytes;
  kind: Kind;
  from: Bytes | null;
  before: Entry | null;
  after: Entry | null;
  lines: Lines | null;
  mixed: boolean;
}

export interface FilePage {
  snapshot: string;
  total: { files: number };
  files: ReviewFile[];
  next: string | null;
}

export type Region = { kind: "merged"; text: Bytes } | { kind: "conflict"; base: Bytes; mine: Bytes; theirs: Bytes };

export type Unmergeable = "not_a_file" | "no_base" | "large" | "binary" | "too_different";

export interface Conflict {
  base: Bytes | null;
  mine: Bytes | null;
  theirs: Bytes | null;
  regions: Region[] | null;
  unmergeable: Unmergeable | null;
  resolved: Bytes | null;
  outdated: { mine: Bytes | null; resolved: Bytes } | null;
  seen: string;
  unsaved: boolean;
}

export interface Version {
  rev: string;
  seen: string;
  operation: string | null;
  turn: string | null;
  entry: Entry | null;
}

export interface Listed {
  path: Bytes;
  type: Entry["type"] | null;
}

export interface Note {
  text: string;
  version: string;
}

/** Each method that the page may call, with its result. */
export interface Results {
  session: { project: Bytes; key: string; providers: string[] };
  status: { pending: Turn[]; recovery: Operation[]; rescued: Operation[] };
  show: Turn | Plan;
  log: { versions: Version[] };
  plan: Plan;
  "plan.status": Approval;
  approveAndApply: Approval;
  verify: Operation;
  dismiss: Operation;
  cancel: unknown;
  "threads.list": { threads: Thread[] };
  "threads.resume": unknown;
  "thread.send": unknown;
  "turn.cards": Cards;
  "turn.output": { output: Bytes; next: number; done: boolean };
  "turn.conflict": Conflict;
  "turn.resolve": Turn;
  "turn.resolutions": { current: Bytes[]; outdated: Bytes[] };
  "text.merge": { regions: Region[] | null };
  "turn.instruct": Turn;
  "turn.reject": Turn;
  "branch.list": Branches;
  "branch.change": Branches;
  "review.open": FilePage;
  "review.files": FilePage;
  "review.diff": { text: Bytes; binary: boolean; next: string | null };
  "files.list": { entries: Listed[]; more: boolean };
  "files.search": { matches: { path: Bytes; line: number | null; text: string }[]; more: boolean };
  "notes.changes": Record<string, Note | null>;
  "notes.replace": { replaced: boolean; note: Note | null };
}
