/** The daemon's documents. Generated from `neuron-store rpc --schema` by `npm run types`: do not edit. */

export type Bytes =
  | string
  | {
      base64: string;
    };
export type TurnId = string;
export type ThreadName = string;
export type TurnState =
  "running" | "applied" | "no_change" | "held" | "draft" | "rejected" | "reverted" | "partial" | "superseded";
export type RelPath =
  | string
  | {
      base64: string;
    };
export type ChangeKind = "create" | "modify" | "delete" | "rename";
export type ReasonCode =
  | (
      | "conflict"
      | "changed"
      | "busy"
      | "requested"
      | "delete"
      | "rename"
      | "mode"
      | "symlink"
      | "hardlink"
      | "binary"
      | "encoding"
      | "large"
      | "submodule"
      | "sensitive"
      | "head_changed"
      | "discards_work"
      | "editor"
      | "git_failed"
      | "other_branch"
      | "check_failed"
    )
  | "filesystem"
  | "many_deletes"
  | "unchecked"
  | "rewrites_history"
  | "git_unfinished"
  | "merge_driver"
  | "hidden";
export type WarningCode =
  | "git_failed"
  | "head_changed"
  | "other_branch"
  | "no_longer_ignored"
  | "now_stored"
  | "lost_writes"
  | "limit"
  | "capture_cancelled"
  | "scratch_dropped"
  | "stays_scratch"
  | "install_needed"
  | "git_config"
  | "commits_your_work"
  | "git_left_alone"
  | "wrote_hidden"
  | "hidden_in_history"
  | "commits_purged";
export type Remedy = "check_git" | "merge" | "purge" | "accept_commits";
export type WorkspaceKind = "fuse" | "copy";
export type MessageId = string;
export type GitState = "landed" | "kept" | "waiting";
export type OpId = string;
export type Stage =
  | "running"
  | "repairing"
  | "capturing"
  | "merging"
  | "applying"
  | "waiting_for_review"
  | "waiting_for_save"
  | "waiting_for_editor"
  | "waiting_for_workspace"
  | "waiting_for_repair"
  | "waiting_for_check"
  | "continued"
  | "draft"
  | "partial"
  | "applied"
  | "reverted"
  | "no_change"
  | "rejected"
  | "superseded";
export type BranchId = string;
export type RevisionCause = "retry" | "resolve" | "exclude";
export type TreeId = string;
export type Unmergeable = "not_a_file" | "no_base" | "large" | "binary" | "too_different" | "attribute" | "lockfile";
export type Side = "mine" | "theirs";
export type ResolverKind = "driver" | "lockfile";
export type Destination = string;
export type ErrorCode =
  | "io"
  | "disk_full"
  | "corrupt"
  | "expired"
  | "store_format"
  | "daemon"
  | "no_fuse"
  | "no_sandbox"
  | "limit"
  | "usage"
  | "settings"
  | "not_found"
  | "invalid_state"
  | "unsuitable_project"
  | "inside_turn"
  | "idempotency_key_conflict"
  | "stale"
  | "thread_busy"
  | "restless"
  | "recovery_required"
  | "branch_mismatch"
  | "stale_snapshot"
  | "api_version"
  | "cancelled"
  | "cannot_commit";
export type HomeAccess = "read-only" | "scratch";
export type TmpAccess = "empty" | "scratch";
export type SecretAccess = "visible" | "hidden";
export type NetworkAccess = "none" | "open" | "ask";
export type HostRule = string;
export type AfterInterruption = "draft" | "continue";
export type TimeLimit = string;
export type WorkspaceChoice = ("fuse" | "copy") | "auto";
export type MergeRegion =
  | {
      kind: "merged";
      text: Bytes;
    }
  | {
      kind: "conflict";
      base: Bytes;
      mine: Bytes;
      theirs: Bytes;
    };
export type BlobId = string;
export type Document = Operation | Plan | Turn | Snapshot | Message;
export type PlanId = string;
export type Verb =
  ("accept" | "undo" | "redo" | "revert" | "reapply" | "rewind" | "restore" | "finish" | "rollback") | "align" | "save";
export type OperationState = ("committed" | "rolled_back" | "recovery_required") | "applying";
export type Fate = "saved" | "unsaved" | "unconfirmed";
export type PlanState = "ready" | "empty" | "blocked";
export type ActionKind = "create" | "modify" | "delete";
export type EntryType = "file" | "symlink" | "directory";
export type SnapshotId = string;
export type MessageState = "queued" | "started" | "cancelled";
export type HostAnswer = ("project" | "everywhere") | "once" | "no";
export type ThreadState =
  ("idle" | "running" | "held" | "needs_recovery" | "needs_choice" | "stalled" | "needs_sender") | "queued";
export type Presence = ("unbound" | "connected") | "unresponsive" | "lost";
export type WriteState = ("saved" | "unsaved" | "unknown") | "new";
export type Private2 = string;
export type Outcome =
  | ("applied" | "rolled_back" | "recovery_required" | "stale" | "expired" | "blocked" | "empty")
  | "unclaimed"
  | "cancelled_before_write";
export type ProjectId = string;
export type PlanRequest =
  | {
      verb: "accept";
      turn?: TurnId | null;
      thread?: ThreadName;
      exclude?: Bytes[];
      exclude_hunks?: HunkName[];
      include?: Bytes[];
      commits?: boolean;
    }
  | {
      verb: "undo";
      thread: ThreadName;
      merge: boolean;
    }
  | {
      verb: "redo";
      thread: ThreadName;
      merge: boolean;
    }
  | {
      verb: "revert";
      id: string;
      merge: boolean;
    }
  | {
      verb: "reapply";
      turn: TurnId;
      merge: boolean;
    }
  | {
      verb: "rewind";
      turn: TurnId;
      after: boolean;
      merge: boolean;
      mode?: RewindMode;
    }
  | {
      verb: "align";
      thread?: ThreadName;
      merge?: boolean;
    }
  | {
      verb: "restore";
      rev: string;
      paths: Bytes[];
      thread: ThreadName;
    }
  | {
      verb: "save";
      path: Bytes;
      base?: Bytes | null;
      content: Bytes;
      thread?: ThreadName;
      merge?: boolean;
    }
  | {
      verb: "autosave";
      path: Bytes;
      base?: Bytes | null;
      content: Bytes;
      thread?: ThreadName;
      continues?: OpId | null;
    }
  | {
      verb: "write";
      path: Bytes;
      base?: BlobId | null;
      content: BlobId;
      thread?: ThreadName;
    }
  | {
      verb: "move";
      from: Bytes;
      to: Bytes;
      thread?: ThreadName;
    }
  | {
      verb: "remove";
      path: Bytes;
      thread?: ThreadName;
    }
  | {
      verb: "finish";
      operation: OpId;
    }
  | {
      verb: "rollback";
      operation: OpId;
    };
export type RewindMode = ("code" | "conversation") | "both";
export type Scope =
  | {
      of: "turn";
      turn: TurnId;
      revision?: number | null;
    }
  | {
      of: "branch";
      thread?: ThreadName;
      branch?: BranchId | null;
    }
  | {
      of: "workspace";
    }
  | {
      of: "plan";
      plan: PlanId;
    }
  | {
      of: "operation";
      operation: OpId;
    };
export type ContentSource =
  | {
      of: "file";
    }
  | {
      of: "revision";
      rev: string;
    }
  | {
      of: "review";
      snapshot: string;
      after: boolean;
    }
  | {
      of: "conflict";
      turn: TurnId;
      side: ConflictSide;
    };
export type ConflictSide = ("base" | "mine" | "theirs") | "resolved";
export type Category = ("tests" | "docs") | "code" | "large";
export type SortOrder = "path" | "lines" | "kind";

export interface Api {
  results: Results;
  error: ApiError;
  PlanRequest: PlanRequest;
  Scope: Scope;
  ContentSource: ContentSource;
  Category: Category;
  SortOrder: SortOrder;
}
export interface Results {
  initialize: Greeting;
  "daemon.status": Daemon;
  "daemon.stop": boolean;
  "turn.begin": Workspace;
  policy: NamedPolicy;
  "turn.workspace": Workspace;
  "turn.end": Turn;
  "turn.abandon": null;
  "turn.annotate": null;
  "turn.brief": Briefing;
  "turn.peek": Peek;
  "turn.checked": Turn;
  "session.open": null;
  "session.step": Step;
  "turn.reject": Turn;
  "turn.bundle": null;
  "turn.export": null;
  "turn.import": Turn;
  "turn.retry": Turn;
  "turn.conflict": Conflict;
  "turn.conflicts": Conflicts;
  "turn.resolve_all": Turn;
  "turn.await_cancel": null;
  "turn.resolve": Turn;
  "turn.resolutions": Resolutions;
  "text.merge": Merge;
  "turn.instruct": Turn;
  cancel: Document;
  "turn.output": Output;
  "check.begin": Workspace;
  "check.end": Turn;
  "trial.begin": Workspace;
  "trial.end": null;
  commit: Commit;
  blame: Blame;
  "hosts.allow": Hosts;
  "hosts.questions": Questions;
  "hosts.answer": null;
  ports: Ports;
  "relay.open": Relay;
  "relay.follow": Relay | null;
  "relay.report": null;
  "relay.ask": boolean;
  "relay.answer": HostAnswer | null;
  "thread.send": Message;
  "attempts.start": Attempts;
  "attempts.read": Attempts;
  "threads.list": Threads;
  "threads.resume": Threads;
  "branch.list": Branches;
  "branch.change": Branches;
  "editor.bind": null;
  "editor.attach": Attachment;
  "editor.ui_socket": Bytes | null;
  "editor.update": null;
  "editor.answer": null;
  "editor.claim": boolean;
  "editor.release": boolean;
  "editor.context": Editor;
  "events.subscribe": Subscription;
  "review.open": FilePage;
  "review.files": FilePage;
  "review.diff": DiffPage;
  "review.content": null;
  "turn.cards": Cards;
  "files.list": Files;
  "files.version": TreeId;
  "files.search": Matches;
  "files.upload": BlobId | null;
  "content.find": Content;
  "content.read": null;
  "files.read": null;
  "notes.list": {
    [k: string]: Private2;
  };
  "notes.changes": {
    [k: string]: Note | null;
  };
  "notes.replace": Replacement;
  "notes.put": null;
  approveAndApply: Approval;
  "plan.status": Approval;
  "plan.cancel": Approval;
  "scratch.list": Scratch;
  "scratch.clear": Scratch;
  plan: Plan;
  apply: Document;
  perform: Document;
  verify: Operation;
  dismiss: Operation;
  snapshot: Snapshot;
  status: Status;
  "status.brief": Status;
  log: Log;
  show: Document;
  diff: null;
  "diff.stat": DiffStat;
  cat: null;
  export: null;
  mount: null;
  unmount: boolean;
  watch: Project;
  gc: Collection;
  pin: Document;
  du: Usage;
  fsck: Check;
  purge: Purge;
  "purge.text": TextPurge;
  "projects.list": Projects;
  "projects.find": Project;
  "projects.attach": Project;
  "projects.forget": Project;
}
export interface Greeting {
  api_version: number;
  build: Build;
  methods: string[];
}
export interface Build {
  /**
   * @minItems 3
   * @maxItems 3
   */
  version: [number, number, number];
  modified: number;
}
export interface Daemon {
  running: boolean;
  pid?: number | null;
  socket?: Bytes | null;
  build?: Build | null;
  git?: Bytes | null;
}
export interface Workspace {
  turn: Turn;
  project: Bytes;
  view: Bytes;
  borrowed: [unknown, unknown][];
  originals: [unknown, unknown][];
  private: Bytes[];
  unreadable: RelPath[];
  prompt?: string | null;
  policy: NamedPolicy;
  signs_outside: boolean;
  hidden: Bytes[];
}
export interface Turn {
  id: TurnId;
  thread: ThreadName;
  state: TurnState;
  message: string;
  started: string;
  exit_code?: number | null;
  restorable: boolean;
  pinned: boolean;
  changes: Change[];
  reasons: Reason[];
  other_changes?: OtherChange[];
  warnings?: Warning[];
  scratch: RelPath[];
  dependencies: RelPath[];
  policy: string;
  workspace: WorkspaceKind;
  imported: boolean;
  attempt?: Attempt | null;
  git: GitWork[];
  operation?: OpId | null;
  phase: Stage;
  branch: BranchId;
  answers?: MessageId | null;
  parent?: TurnId | null;
  continues?: TurnId | null;
  continued_by?: TurnId | null;
  repairs: number;
  revisions: Revision[];
  tested: boolean;
  checks: TestRun[];
  unsaved?: RelPath[];
  whole_files?: WholeFile[];
  resolvers?: Resolver[];
  reached_hosts: Destination[];
  refused_hosts: Destination[];
  agent?: string | null;
  answer?: string;
  rescued?: [unknown, unknown][];
  path?: Bytes | null;
  failure?: ApiError | null;
}
export interface Change {
  path: RelPath;
  kind: ChangeKind;
  from?: RelPath | null;
}
export interface Reason {
  code: ReasonCode;
  path?: RelPath | null;
}
export interface OtherChange {
  path: RelPath;
  turns: TurnId[];
  person: boolean;
}
export interface Warning {
  code: WarningCode;
  message: string;
  paths?: RelPath[];
  remedy?: Remedy | null;
}
export interface Attempt {
  first: MessageId;
  number: number;
  count: number;
}
export interface GitWork {
  repository: RelPath;
  refs: RefChange[];
  commits: [unknown, unknown][];
  state: GitState;
  switched_to?: string | null;
  deleted?: string[];
  staged?: number;
}
export interface RefChange {
  name: string;
  before?: string | null;
  after: string;
}
export interface Revision {
  rev: string;
  cause: RevisionCause;
  paths: RelPath[];
  manifest: TreeId;
  made: string;
}
export interface TestRun {
  command: string[];
  manifest: TreeId;
  exit_code: number;
  changed_inputs: boolean;
  current: boolean;
  ended: string;
  merged: boolean;
  output?: string;
}
export interface WholeFile {
  path: RelPath;
  cause: Unmergeable;
  taken?: Side | null;
}
export interface Resolver {
  path: RelPath;
  kind: ResolverKind;
  command: Bytes;
  automatic: boolean;
}
export interface ApiError {
  code: ErrorCode;
  message: string;
  hint?: string | null;
  paths?: RelPath[];
}
export interface NamedPolicy {
  name: string;
  pass: ReasonCode[];
  max_deletes: number | null;
  dependencies: string[];
  include: string[];
  check: string[] | null;
  commits: boolean;
  relock: boolean;
  home: HomeAccess;
  tmp: TmpAccess;
  secrets: SecretAccess;
  show: string[];
  keep_variables: string[];
  hide: string[];
  network: NetworkAccess;
  hosts: HostRule[];
  ssh_agent: boolean;
  interrupted: AfterInterruption;
  ask: boolean;
  time_limit: TimeLimit | null;
  memory_limit: number | null;
  process_limit: number | null;
  workspace: WorkspaceChoice;
}
export interface Briefing {
  resume?: string | null;
  news: string;
  recap: string;
}
export interface Peek {
  glimpse: Glimpse;
  changes: Change[];
  patch: string;
}
export interface Glimpse {
  manifest: TreeId;
  mark: number;
}
export interface Step {
  ended?: Turn | null;
  begun?: Turn | null;
  refusal?: ApiError | null;
}
export interface Conflict {
  path: RelPath;
  base?: Bytes | null;
  mine?: Bytes | null;
  theirs?: Bytes | null;
  marked?: Bytes | null;
  regions: MergeRegion[] | null;
  unmergeable: Unmergeable | null;
  seen: BlobId;
  unsaved: boolean;
  resolved: Bytes | null;
  outdated: OutdatedResolution | null;
}
export interface OutdatedResolution {
  mine?: Bytes | null;
  resolved: Bytes;
}
export interface Conflicts {
  paths: RelPath[];
  other_changes: OtherChange[];
}
export interface Resolutions {
  current: RelPath[];
  outdated: RelPath[];
}
export interface Merge {
  regions?: MergeRegion[] | null;
}
export interface Operation {
  id: OpId;
  plan: PlanId;
  verb: Verb;
  state: OperationState;
  thread: ThreadName;
  started: string;
  turns: Mark[];
  branch?: BranchId | null;
  paths: RelPath[];
  deleted: RelPath[];
  dependencies?: RelPath[];
  git?: GitActions[];
  buffers?: BufferOutcome[];
  other_changes?: OtherChange[];
  rescued: RelPath[];
  skipped: RelPath[];
  reasons: Reason[];
  warnings?: Warning[];
  failure?: string | null;
  verified?: boolean | null;
  verified_at?: string | null;
  mismatched: RelPath[];
  restorable: boolean;
  replayed: boolean;
}
export interface Mark {
  turn: TurnId;
  applied: boolean;
}
export interface GitActions {
  repository: RelPath;
  creates: boolean;
  removes: boolean;
  refs: RefAction[];
  stashes_added: number;
  stashes_dropped: number;
  index: number;
}
export interface RefAction {
  name: string;
  expected?: string | null;
  target?: string | null;
}
export interface BufferOutcome {
  path: RelPath;
  outcome: Fate;
}
export interface Plan {
  id: PlanId;
  verb: Verb;
  state: PlanState;
  thread: ThreadName;
  actions: Action[];
  dependencies?: RelPath[];
  git?: GitActions[];
  reasons: Reason[];
  warnings?: Warning[];
  other_changes?: OtherChange[];
  skipped: RelPath[];
  turns: Mark[];
  operation?: OpId | null;
  branch?: BranchId | null;
}
export interface Action {
  path: RelPath;
  kind: ActionKind;
  expected?: Entry | null;
  target?: Entry | null;
  lines?: Lines | null;
}
export interface Entry {
  type: EntryType;
  mode: number;
  hash?: BlobId | null;
}
export interface Lines {
  added: number;
  removed: number;
}
export interface Snapshot {
  id: SnapshotId;
  manifest: TreeId;
  files: number;
  bytes: number;
  message: string;
  taken: string;
  restorable: boolean;
  pinned: boolean;
  unreadable?: RelPath[];
  warnings?: Warning[];
}
export interface Message {
  id: MessageId;
  thread: ThreadName;
  state: MessageState;
  text: string;
  provider: string;
  delivery?: string | null;
  sent: string;
  turn?: TurnId | null;
  replayed: boolean;
}
export interface Output {
  turn?: TurnId | null;
  start: number;
  output: Bytes;
  next: number;
  done: boolean;
}
export interface Commit {
  commit?: string | null;
  paths: RelPath[];
  output: string;
}
export interface Blame {
  path: RelPath;
  lines: BlamedLine[];
  turns: BlamedTurn[];
}
export interface BlamedLine {
  line: number;
  turn?: TurnId | null;
  text: string;
}
export interface BlamedTurn {
  id: TurnId;
  thread: ThreadName;
  agent?: string | null;
  message: string;
  started: string;
}
export interface Hosts {
  hosts: HostRule[];
  everywhere: HostRule[];
}
export interface Questions {
  questions: HostQuestion[];
}
export interface HostQuestion {
  turn: TurnId;
  thread: ThreadName;
  host: Destination;
}
export interface Ports {
  ports: Port[];
}
export interface Port {
  turn: TurnId;
  thread: ThreadName;
  inside: number;
  outside: number;
}
export interface Relay {
  relay: number;
  version: number;
  hosts: HostRule[];
}
export interface Attempts {
  id: MessageId;
  turns: Turn[];
  providers: string[];
  done: boolean;
}
export interface Threads {
  threads: Thread[];
}
export interface Thread {
  name: ThreadName;
  state: ThreadState;
  provider?: string | null;
  branch: BranchId;
  turn?: Turn | null;
  queued: Message[];
  failure?: ApiError | null;
}
export interface Branches {
  thread: ThreadName;
  branches: Branch[];
  needs_choice: boolean;
  surplus: TurnId[];
  missing: TurnId[];
}
export interface Branch {
  id: BranchId;
  parent?: BranchId | null;
  active: boolean;
  archived: boolean;
  purged: boolean;
  turns: TurnId[];
}
export interface Attachment {
  project: Bytes;
  generation: string;
  owner: boolean;
}
export interface Editor {
  bound: boolean;
  presence: Presence;
  editor?: string | null;
  unsaved: RelPath[];
  active?: Focus | null;
  outside_project: boolean;
  buffers: BufferNote2[];
}
export interface Focus {
  buffer: number;
  /**
   * @minItems 2
   * @maxItems 2
   */
  cursor: [number, number];
  /**
   * @minItems 2
   * @maxItems 2
   */
  anchor?: [number, number] | null;
}
export interface BufferNote2 {
  path?: RelPath | null;
  state: WriteState;
  buffer?: number | null;
  revision?: number | null;
  filetype?: string | null;
}
export interface Subscription {
  after: number;
  missed: boolean;
}
export interface FilePage {
  snapshot: string;
  total: Tally;
  files: ReviewFile[];
  next?: string | null;
}
export interface Tally {
  files: number;
  created: number;
  modified: number;
  deleted: number;
  renamed: number;
}
export interface ReviewFile {
  path: RelPath;
  kind: ChangeKind;
  from?: RelPath | null;
  before?: Entry | null;
  after?: Entry | null;
  lines?: Lines | null;
  turns: TurnId[];
  mixed: boolean;
}
export interface DiffPage {
  text: Bytes;
  binary: boolean;
  masked: boolean;
  next?: string | null;
}
export interface Cards {
  cards: Card[];
  more: boolean;
  undo?: StackStep | null;
  redo?: StackStep | null;
}
export interface Card {
  turn: Turn;
  count: number;
  lines: (Lines | null)[];
  left_out: number;
}
export interface StackStep {
  operation: OpId;
  verb: Verb;
  turns: Mark[];
}
export interface Files {
  entries: ListedFile[];
  more: boolean;
}
export interface ListedFile {
  path: RelPath;
  type?: EntryType | null;
}
export interface Matches {
  matches: FileMatch[];
  more: boolean;
}
export interface FileMatch {
  path: RelPath;
  line?: number | null;
  text: string;
  rev?: string | null;
}
export interface Content {
  type: EntryType;
  mode: number;
  hash?: BlobId | null;
  size: number;
  target?: Bytes | null;
}
export interface Note {
  text: Private2;
  version: BlobId;
}
export interface Replacement {
  replaced: boolean;
  note?: Note | null;
}
export interface Approval {
  plan: PlanId;
  outcome: Outcome;
  replayed: boolean;
  operation?: Operation | null;
  reasons: Reason[];
  refusal?: ApiError | null;
}
export interface Scratch {
  scratch: ScratchEntry[];
  caches: ScratchEntry[];
}
export interface ScratchEntry {
  path: Bytes;
  bytes: number;
}
export interface Status {
  project: Bytes;
  pending: Turn[];
  older_drafts?: number;
  recovery: Operation[];
  rescued: Operation[];
  stuck?: Thread[];
}
export interface Log {
  turns: Turn[];
  operations: Operation[];
  snapshots: Snapshot[];
  versions: Version[];
}
export interface Version {
  rev: string;
  seen: string;
  operation?: OpId | null;
  verb: Verb | null;
  turn?: TurnId | null;
  message?: string;
  taken_back: boolean;
  entry?: Entry | null;
}
export interface DiffStat {
  files: FileStat[];
}
export interface FileStat {
  path: RelPath;
  kind: ChangeKind;
  from?: RelPath | null;
  lines?: Lines | null;
}
export interface Project {
  id: ProjectId;
  path: Bytes;
  present: boolean;
  watched: boolean;
  turns: number;
  snapshots: number;
}
export interface Collection {
  expired: number;
  freed_bytes: number;
  store_bytes: number;
  dry_run: boolean;
}
export interface Usage {
  store: Bytes;
  store_bytes: number;
  live_bytes: number;
  pack_bytes: number;
  projects: ProjectUsage[];
}
export interface ProjectUsage {
  id: ProjectId;
  path: Bytes;
  present: boolean;
  watched: boolean;
  turns: number;
  snapshots: number;
  bytes: number;
  pinned_bytes: number;
  scratch_bytes: number;
}
export interface Check {
  ok: boolean;
  problems: Problem[];
  objects: number;
  repaired: number;
}
export interface Problem {
  message: string;
  hash?: BlobId | null;
  project?: Bytes | null;
  path?: RelPath | null;
  affects: string[];
}
export interface Purge {
  path: RelPath;
  versions: number;
  still_present: boolean;
  dry_run: boolean;
}
export interface TextPurge {
  versions: number;
  texts: number;
  dropped_commits: TurnId[];
  other_projects: Bytes[];
  dry_run: boolean;
}
export interface Projects {
  projects: Project[];
}
export interface HunkName {
  path: Bytes;
  number: number;
}
