//! Every method, with its parameters and the type of its reply.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::documents::*;
use crate::api::place::Place;
use crate::api::plan_request::PlanRequest;
use crate::defaults::is_default;
use crate::lifecycle::phase::PublishMode;
use crate::records::policy::{Policy, PolicyRequest};
use crate::records::proposal::Side;
use crate::values::bytes::Bytes;
use crate::values::host::{Destination, HostRule};
use crate::values::ids::{BlobId, MessageId, OpId, PlanId, ProjectId, ThreadName, TreeId, TurnId};
use crate::values::path::RelPath;

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:literal $request:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty;)*) => {
        pub const METHODS: &[&str] = &[$($name),*];

        /// A request's parameters as they are read, with every default. For fuzzing.
        #[doc(hidden)]
        pub fn understand(method: &str, params: serde_json::Value) -> Option<serde_json::Value> {
            match method {
                $($name => serde_json::to_value(serde_json::from_value::<$request>(params).ok()?).ok(),)*
                _ => None,
            }
        }

        /// Each method's name, with the schemas of its parameters and its result.
        pub(super) fn describe_methods(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema, Schema)> {
            vec![$(($name, generator.subschema_for::<$request>(), generator.subschema_for::<$reply>())),*]
        }
    $(
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        $(#[$doc])*
        #[serde(deny_unknown_fields)]
        pub struct $request { $($(#[$meta])* pub $field: $type),* }

        impl Method for $request {
            const NAME: &'static str = $name;
            type Reply = $reply;
        }
    )*};
}

// A `Bytes` field that names a path is absolute or relative to `place.cwd`.
methods! {
    /// Fails unless the daemon speaks `api_version`. Calling it is optional.
    "initialize" Initialize { api_version: u32 } -> Greeting;
    "daemon.status" DaemonStatus {} -> DaemonDoc;
    /// Asks the daemon to stop. Replies whether it is leaving.
    "daemon.stop" DaemonStop { only_if_idle: bool } -> bool;

    /// Snapshots the project and readies the thread's view.
    "turn.begin" Begin {
        place: Place,
        thread: ThreadName,
        message: String,
        /// The turn becomes a draft when this connection drops.
        leased: bool,
        /// Directories outside the project to borrow copy-on-write.
        caches: Vec<Bytes>,
        /// Directories to leave out of whatever is borrowed.
        hidden: Vec<Bytes>,
        /// Ignored paths to capture. This method only validates them, so that a bad path stops the turn before it runs.
        include: Vec<Bytes>,
        /// Walk the whole project, whatever the watcher says.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        rescan: bool,
        /// A held or draft turn to continue, in its own thread.
        #[serde(default, skip_serializing_if = "is_default")]
        on: Option<TurnId>,
        /// The turn that owns this one.
        #[serde(default, skip_serializing_if = "is_default")]
        parent: Option<TurnId>,
        /// The ticket of the process that the daemon starts to run a provider. Other clients leave this out.
        #[serde(default, skip_serializing_if = "is_default")]
        ticket: Option<String>,
        /// Which policy the turn gets. A turn that begins with a ticket has that of its message.
        #[serde(default, skip_serializing_if = "is_default")]
        policy_request: PolicyRequest,
        /// The canonical home directory, which a policy may have the turn borrow.
        #[serde(default, skip_serializing_if = "is_default")]
        home: Option<Bytes>,
        /// The turn only makes the conflicting lockfiles of `on` again, and has that turn's message and policy.
        #[serde(default, skip_serializing_if = "is_default")]
        relock: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        secrets: SecretPaths,
    } -> WorkspaceDoc;
    /// The policy that a turn would get here.
    "policy" ReadPolicy { place: Place, #[serde(default)] policy_request: PolicyRequest } -> Policy;
    /// The view of a turn that was begun without a lease.
    "turn.workspace" FindWorkspace { place: Place, turn: TurnId } -> WorkspaceDoc;
    /// Captures the turn, and publishes it unless `policy` is null. The caller has flushed the view.
    "turn.end" End { place: Place, turn: TurnId, exit_code: Option<i32>, policy: Option<PublishMode>, include: Vec<Bytes> } -> TurnDoc;
    /// Forgets a turn whose command never started.
    "turn.abandon" Abandon { place: Place, turn: TurnId } -> ();
    /// Adds to a running turn's record: the mount points that its agent's own sandbox may leave behind, more of its
    /// prompt, and its agent's answer.
    "turn.annotate" Annotate {
        place: Place,
        turn: TurnId,
        #[serde(default)] placeholders: Vec<RelPath>,
        more: Option<String>,
        answer: Option<String>,
    } -> ();
    /// Makes a running turn part of an agent's conversation, which may be named in a later call.
    "turn.brief" Brief { place: Place, turn: TurnId, agent: String, conversation: Option<String> } -> BriefingDoc;
    /// What a running turn has changed so far. The caller has stopped its writers and flushed the view.
    "turn.peek" Peek { place: Place, turn: TurnId } -> PeekDoc;
    /// Records a check that ran in a running turn's own view since `before`. The caller has stopped the turn's writers
    /// and flushed the view.
    "turn.checked" RecordCheck { place: Place, turn: TurnId, before: ViewVersion, command: Vec<String>, exit_code: i32 } -> TurnDoc;
    /// Keeps the thread's view for this connection, from its leased turn on, over any number of turns.
    "session.open" OpenSession { turn: TurnId, begin: Box<Begin>, policy: PublishMode } -> ();
    /// Ends the session's turn or interlude, and moves the view. The caller has stopped the writers and flushed it.
    "session.step" StepSession { place: Place, thread: ThreadName, parting: TurnEnding, sequel: NextInSession } -> StepDoc;
    "turn.reject" Reject { place: Place, turn: TurnId } -> TurnDoc;
    /// Sends a git bundle of the turn's commits as `data` notifications.
    "turn.bundle" Bundle { place: Place, turn: TurnId, repository: Option<Bytes> } -> ();
    /// Sends the turn as a turn file, in `data` notifications.
    "turn.export" ExportTurn { place: Place, turn: TurnId } -> ();
    /// Makes a held turn of the turn file at the path `file`.
    "turn.import" ImportTurn { place: Place, thread: ThreadName, file: Bytes } -> TurnDoc;
    /// Merges a held turn again, by its own policy unless one is given. With a provider, allows one more repair.
    "turn.retry" Retry { place: Place, turn: TurnId, policy: Option<PublishMode>, sender: Option<Sender> } -> TurnDoc;
    "turn.conflict" ReadConflict { place: Place, turn: TurnId, path: Bytes } -> ConflictDoc;
    /// The turn's conflicts with the project as it is now, which may be other than those among its reasons.
    "turn.conflicts" ListConflicts { place: Place, turn: TurnId } -> ConflictsDoc;
    /// Takes one side in every conflict that `turn.conflicts` gives.
    "turn.resolve_all" ResolveAll { place: Place, turn: TurnId, side: Side } -> TurnDoc;
    /// Waits until the person cancels the thread's running turn. The caller runs that turn, and is then to stop its command.
    "turn.await_cancel" AwaitCancel { place: Place, thread: ThreadName } -> ();
    /// Resolves one conflict. With `seen`, the request fails as `stale` if the person's file is no longer what
    /// `turn.conflict` gave.
    "turn.resolve" Resolve {
        place: Place,
        turn: TurnId,
        path: Bytes,
        choice: Choice,
        seen: Option<BlobId>,
        /// A merge driver has made the content, so the turn is held for review.
        #[serde(default, skip_serializing_if = "is_default")] by_driver: bool,
    } -> TurnDoc;
    /// Which of a held or draft turn's resolutions still count.
    "turn.resolutions" ListResolutions { place: Place, turn: TurnId } -> ResolutionsDoc;
    /// Merges three texts of up to 8 MiB each. It reads and writes no file.
    "text.merge" MergeText { base: Private<Bytes>, mine: Private<Bytes>, theirs: Private<Bytes> } -> MergeDoc;
    /// Has the thread's provider revise a held turn, ahead of any queued message. The provider starts without what
    /// `exclude` and `exclude_hunks` name, which mean the same as in the plan request `accept`.
    "turn.instruct" Instruct {
        place: Place,
        turn: TurnId,
        text: String,
        sender: Sender,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] exclude: Vec<Bytes>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] exclude_hunks: Vec<HunkName>,
    } -> TurnDoc;
    /// Cancels the turn or message `id`, or with null the thread's running or held turn, and replies with its record
    /// once it has stopped. With `only_if`, the request fails as `stale` and cancels nothing unless that condition
    /// still holds.
    "cancel" Cancel {
        place: Place,
        #[serde(default)] thread: ThreadName,
        id: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] only_if: Option<CancelCondition>,
    } -> Document;
    /// Reads what a provider printed for the turn or message `id`, or with null for the thread's newest turn. With
    /// `wait`, the reply is put off for up to ten seconds while there is nothing to give.
    "turn.output" ReadOutput {
        place: Place,
        #[serde(default)] thread: ThreadName,
        id: Option<String>,
        #[serde(default)] from: u64,
        #[serde(default)] wait: bool,
    } -> OutputDoc;
    /// Shows the turn's content in its thread's view, until `check.end` or the end of this connection.
    "check.begin" BeginCheck {
        place: Place,
        #[serde(default)] thread: ThreadName,
        turn: Option<TurnId>,
        #[serde(default)] caches: Vec<Bytes>,
        #[serde(default)] hidden: Vec<Bytes>,
        #[serde(default, skip_serializing_if = "is_default")] home: Option<Bytes>,
        /// Show the project as it would be with the turn, which must be held or a draft.
        #[serde(default, skip_serializing_if = "is_default")] merged: bool,
        #[serde(default, skip_serializing_if = "is_default")] secrets: SecretPaths,
    } -> WorkspaceDoc;
    /// Ends a check, and records its result. The caller has flushed the view.
    "check.end" EndCheck {
        place: Place,
        turn: TurnId,
        command: Vec<String>,
        exit_code: i32,
        /// The end of what the command printed.
        #[serde(default, skip_serializing_if = "Option::is_none")] output: Option<Private<String>>,
        /// Merge a held turn again afterwards, and publish it if nothing holds it.
        #[serde(default, skip_serializing_if = "is_default")] publish: bool,
    } -> TurnDoc;
    /// Shows a past state of the project in a view of its own, until `trial.end` or the end of this connection. Nothing that
    /// is written there is recorded.
    "trial.begin" BeginTrial {
        place: Place,
        turn: TurnId,
        state: TrialState,
        #[serde(default)] caches: Vec<Bytes>,
        #[serde(default)] hidden: Vec<Bytes>,
        home: Option<Bytes>,
        #[serde(default, skip_serializing_if = "is_default")] secrets: SecretPaths,
    } -> WorkspaceDoc;
    /// Ends this connection's trial. The caller has ended its processes.
    "trial.end" EndTrial { place: Place } -> ();
    /// Commits the changes of these applied turns and nothing else, or with none those of the thread's newest. Git and its
    /// hooks run in the environment of `sender`. Without `message`, the commit has the turns' own.
    "commit" CommitTurns {
        place: Place,
        #[serde(default)] thread: ThreadName,
        #[serde(default)] turns: Vec<TurnId>,
        message: Option<String>,
        sender: Sender,
    } -> CommitDoc;
    /// Which turn wrote each line of the saved file. `path` is absolute or relative to `place.cwd`, and `file` is relative to
    /// the project. One of them is given.
    "blame" Blame { place: Place, path: Option<Bytes>, file: Option<RelPath> } -> BlameDoc;

    /// Lets the project's turns reach `host`, running ones too, or with `remove` takes that back. Without a host, this only
    /// lists them.
    "hosts.allow" Allow {
        place: Place,
        host: Option<HostRule>,
        #[serde(default)] everywhere: bool,
        #[serde(default)] remove: bool,
    } -> HostsDoc;
    /// The hosts that turns are waiting to hear about. For the next five seconds, the caller counts as somebody to ask.
    "hosts.questions" ListQuestions { place: Place } -> QuestionsDoc;
    "hosts.answer" AnswerQuestion { place: Place, host: Destination, answer: HostAnswer } -> ();
    /// The ports that running turns listen on in their private networks.
    "ports" ListPorts { place: Place } -> PortsDoc;
    /// Registers the relay of a turn's private network, until the end of this connection.
    "relay.open" OpenRelay { place: Place, thread: ThreadName, turn: TurnId } -> RelayDoc;
    /// Says which `version` of the allowed hosts the relay is using, and waits for the next. Null once the relay is closed.
    "relay.follow" FollowRelay { relay: u64, version: u64 } -> Option<RelayDoc>;
    "relay.report" ReportToDaemon { relay: u64, news: RelayNews } -> ();
    /// Opens a question, unless there is nobody to ask. With `has_terminal`, the caller is asking the person too.
    "relay.ask" AskAboutHost { place: Place, relay: u64, host: Destination, has_terminal: bool } -> bool;
    /// Waits for the answer to the relay's question. Null if none comes within a minute, unless `has_terminal` is set.
    "relay.answer" AwaitAnswer { place: Place, relay: u64, has_terminal: bool } -> Option<HostAnswer>;

    /// Queues a message for the thread's provider. Replies once the message is durable.
    "thread.send" SendMessage {
        place: Place,
        #[serde(default)] thread: ThreadName,
        text: String,
        sender: Sender,
        /// The provider to run. Null means the thread's provider, else the one called `default`, else the only one.
        provider: Option<String>,
        /// An id that makes sending safe to repeat: a second message with the same id is not queued, and the reply is
        /// the first.
        delivery: Option<String>,
        #[serde(default)] policy: PublishMode,
        parent: Option<TurnId>,
        #[serde(default, skip_serializing_if = "is_default")] policy_request: PolicyRequest,
    } -> MessageDoc;
    /// Queues `count` tries from one snapshot, each in a new thread, whose turns are all held. They run `command`, or if
    /// that is empty, give `text` to the `providers` in turn. Accepting one try rejects the others.
    "attempts.start" StartAttempts {
        place: Place,
        count: u32,
        text: String,
        sender: Sender,
        #[serde(default)] command: Vec<String>,
        #[serde(default)] providers: Vec<String>,
        #[serde(default)] policy_request: PolicyRequest,
    } -> AttemptsDoc;
    /// The tries that the message `id` is one of. With `wait`, the reply is put off for up to a second unless they are done.
    "attempts.read" ReadAttempts { place: Place, id: MessageId, #[serde(default)] wait: bool } -> AttemptsDoc;
    "threads.list" ListThreads { place: Place } -> ThreadsDoc;
    /// Lets threads that are stalled or need a sender go on; with null, all of them.
    "threads.resume" Resume { place: Place, thread: Option<ThreadName>, sender: Sender } -> ThreadsDoc;
    "branch.list" ListBranches { place: Place, #[serde(default)] thread: ThreadName, #[serde(default)] archived: bool } -> BranchesDoc;
    "branch.change" ChangeBranch { place: Place, #[serde(default)] thread: ThreadName, change: BranchAction } -> BranchesDoc;
    /// Binds an editor to the project for as long as this connection lasts. Call it again whenever the set of files
    /// with unsaved text changes: those are not written.
    "editor.bind" BindEditor { place: Place, #[serde(default)] unsaved: Vec<Bytes> } -> ();
    /// Makes this connection the one on which an editor is sent `editor` notifications. `editor` is its own name for
    /// this run of itself, and `loaded` the files that it has in buffers.
    "editor.attach" AttachEditor {
        place: Place,
        editor: String,
        #[serde(default)] loaded: Vec<Bytes>,
        /// The Unix socket on which a Neovim takes remote UIs.
        #[serde(default, skip_serializing_if = "is_default")] ui_socket: Option<Bytes>,
    } -> AttachmentDoc;
    /// The `ui_socket` of the connected editor that has the project; null if there is no such editor, or it gave none.
    "editor.ui_socket" FindUiSocket { place: Place } -> Option<Bytes>;
    /// Says which files the editor has loaded, or that something which was in the way may be gone. Call it on the
    /// connection of `editor.attach`.
    "editor.update" UpdateEditor { #[serde(default)] loaded: Vec<Bytes> } -> ();
    /// Answers the editor request `id`. Call it on the connection of `editor.attach`.
    "editor.answer" AnswerEditor { id: u64, answer: EditorAnswer } -> ();
    /// Makes this editor the project's owner, and replies whether it now is. Only `force` takes the project from a
    /// connected editor. `private` are directories in which the editor keeps unsaved text.
    "editor.claim" ClaimProject {
        place: Place,
        editor: String,
        #[serde(default)] force: bool,
        #[serde(default)] private: Vec<Bytes>,
    } -> bool;
    /// Takes the project from `editor`, or with null from whichever editor owns it. Replies whether one did.
    "editor.release" ReleaseProject { place: Place, editor: Option<String> } -> bool;
    "editor.context" ReadEditor { place: Place } -> EditorDoc;
    /// Sends the project's events on this connection from now on, beginning after `after`; with null, only new ones.
    "events.subscribe" Subscribe { place: Place, after: Option<u64> } -> SubscriptionDoc;
    /// Fixes a snapshot of the scope, and replies with its first page.
    "review.open" OpenReview { place: Place, scope: Scope, #[serde(default)] filter: Filter } -> FilePage;
    "review.files" ReviewFiles { snapshot: String, cursor: Option<String> } -> FilePage;
    /// One page of the patch of `path`, which is a file that the snapshot lists.
    "review.diff" ReviewDiff {
        snapshot: String,
        path: RelPath,
        cursor: Option<String>,
        /// Give the text even of a file that looks as if it holds secrets.
        #[serde(default, skip_serializing_if = "is_default")] reveal: bool,
    } -> DiffPage;
    /// Sends one side of a file that the snapshot lists, as `data` notifications.
    "review.content" ReviewContent { snapshot: String, path: RelPath, after: bool } -> ();
    /// Twenty turns of the thread's branch, newest first.
    "turn.cards" ListCards { place: Place, #[serde(default)] thread: ThreadName, before: Option<TurnId> } -> CardsDoc;
    /// Up to 500 of a directory's entries, by name, from after the path `after`.
    "files.list" ListFiles {
        place: Place,
        dir: RelPath,
        after: Option<RelPath>,
        #[serde(default, skip_serializing_if = "is_default")] only: Option<EntryGroup>,
    } -> FilesDoc;
    /// A hash that changes whenever a tracked file does.
    "files.version" ReadFilesVersion { place: Place } -> TreeId;
    /// Tracked files whose path or text has `query`, in either case.
    "files.search" SearchFiles {
        place: Place,
        query: String,
        /// Also search the last version of each file that has been deleted.
        #[serde(default, skip_serializing_if = "is_default")] deleted: bool,
    } -> MatchesDoc;
    /// Adds `bytes` to this connection's upload, which can have up to 64 MiB. With `last`, replies with the upload's hash,
    /// for the plan request `write`. The daemon keeps its eight newest uploads.
    "files.upload" Upload { bytes: Private<Bytes>, last: bool } -> Option<BlobId>;
    "content.find" FindContent { place: Place, path: RelPath, #[serde(default)] source: ContentSource } -> ContentDoc;
    /// Sends up to `length` bytes from `offset` as `data` notifications. Fails as `stale` unless the content has `hash`.
    "content.read" ReadContent {
        place: Place,
        path: RelPath,
        #[serde(default)] source: ContentSource,
        hash: BlobId,
        offset: u64,
        length: u64,
    } -> ();
    /// Sends the saved file as `data` notifications.
    "files.read" ReadFile { place: Place, path: RelPath } -> ();
    /// The notes that clients keep for the person, such as unsaved edits. No turn can read them.
    "notes.list" ListNotes { place: Place } -> BTreeMap<String, Private<String>>;
    /// The notes whose versions are not those in `known`, with null for each known note that is gone.
    "notes.changes" ListNoteChanges {
        place: Place,
        #[serde(default)] known: BTreeMap<String, BlobId>,
    } -> BTreeMap<String, Option<NoteDoc>>;
    /// Writes the note only if its version is `expected`, or that is null and there is no note. A null text removes it.
    "notes.replace" ReplaceNote {
        place: Place,
        key: String,
        expected: Option<BlobId>,
        text: Option<Private<String>>,
    } -> ReplacementDoc;
    /// Writes the note, whatever it holds now. A null text removes it.
    "notes.put" PutNote { place: Place, key: String, text: Option<Private<String>> } -> ();
    /// Claims the plan, once, and carries it out with the bytes that the daemon holds.
    "approveAndApply" ApproveAndApply { plan: PlanId } -> ApprovalDoc;
    /// What became of a plan, for whoever lost the answer.
    "plan.status" PlanStatus { plan: PlanId } -> ApprovalDoc;
    /// Keeps any approval of the plan from claiming it, until the plan is made again or the daemon ends. Replies as
    /// `plan.status` does: a plan that has been claimed already is carried out all the same.
    "plan.cancel" CancelPlan { plan: PlanId } -> ApprovalDoc;
    "scratch.list" ListScratch { place: Place, thread: ThreadName } -> ScratchDoc;
    /// Drops the thread's scratch at `paths`, or all of it if there are none. Replies with what is left.
    "scratch.clear" ClearScratch { place: Place, thread: ThreadName, paths: Vec<Bytes> } -> ScratchDoc;

    "plan" MakePlan { place: Place, wish: PlanRequest } -> PlanDoc;
    /// Carries out a plan. Replies with the Operation, or with the Plan if that is blocked or empty.
    "apply" ApplyPlan { place: Place, plan: String, key: Option<String> } -> Document;
    /// `plan` and `apply` in one step.
    "perform" Perform { place: Place, wish: PlanRequest } -> Document;
    "verify" Verify { place: Place, operation: OpId } -> OperationDoc;
    "dismiss" Dismiss { place: Place, operation: OpId } -> OperationDoc;

    "snapshot" TakeSnapshot { place: Place, message: String } -> SnapshotDoc;
    "status" Status { place: Place } -> StatusDoc;
    /// As `status`, with only the newest `drafts` drafts.
    "status.brief" BriefStatus { place: Place, drafts: usize } -> StatusDoc;
    "log" Log { place: Place, thread: Option<ThreadName>, limit: Option<usize>, path: Option<Bytes> } -> LogDoc;
    "show" Show { place: Place, id: String } -> Document;
    /// Sends the patch as `data` notifications.
    "diff" Diff {
        place: Place,
        from: String,
        to: Option<String>,
        /// Patterns of paths to leave out, as in a policy.
        #[serde(default, skip_serializing_if = "is_default")] hide: Vec<String>,
        /// If there are any, only the changes at and below them are given.
        #[serde(default, skip_serializing_if = "is_default")] paths: Vec<Bytes>,
    } -> ();
    /// The files of the same patch, with their numbers of lines.
    "diff.stat" DiffStat { place: Place, from: String, to: Option<String>, #[serde(default)] paths: Vec<Bytes> } -> DiffStatDoc;
    /// Sends the content as `data` notifications.
    "cat" Cat { place: Place, rev: String, path: Bytes } -> ();

    /// Writes a revision's files to `dir`, which is canonical, and new or empty.
    "export" Export { place: Place, rev: String, dir: Bytes } -> ();
    /// Mounts a revision, or without `rev` the whole history, at `dir`, which is canonical and empty.
    "mount" MountHistory { place: Place, dir: Bytes, rev: Option<String> } -> ();
    /// Unmounts the history at `dir`. Replies whether anything was mounted there.
    "unmount" UnmountHistory { dir: Bytes } -> bool;
    /// Turns the keeping of each save on or off. Null changes nothing.
    "watch" Watch { place: Place, on: Option<bool> } -> ProjectDoc;

    "gc" Collect { retention: Retention, dry_run: bool } -> CollectionDoc;
    "pin" Pin { place: Place, id: String, pinned: bool } -> Document;
    "du" Usage {} -> UsageDoc;
    #[schemars(rename = "Check")]
    "fsck" Fsck { repair: bool } -> FsckDoc;
    "purge" Purge { place: Place, path: Bytes, dry_run: bool } -> PurgeDoc;
    /// Overwrites `text` with asterisks wherever the project's history has it, and drops every thread's scratch.
    "purge.text" PurgeText { place: Place, text: Private<String>, dry_run: bool } -> TextPurgeDoc;
    "projects.list" ListProjects {} -> ProjectsDoc;
    /// Finds a project by its id or path. Null means the project that `place` is in.
    "projects.find" FindProject { place: Place, project: Option<Bytes> } -> ProjectDoc;
    /// Makes `place.cwd` the directory of a project that has moved.
    "projects.attach" Attach { place: Place, project: ProjectId } -> ProjectDoc;
    "projects.forget" Forget { project: ProjectId } -> ProjectDoc;
}

impl Diff {
    /// The request for the whole patch of a turn, an operation or a plan.
    pub fn of(place: Place, id: impl ToString) -> Self {
        Self { place, from: id.to_string(), to: None, hide: Vec::new(), paths: Vec::new() }
    }
}

impl Begin {
    /// The request for a leased turn that continues no other, and borrows nothing outside the project.
    pub fn new(place: Place, thread: ThreadName, message: String) -> Self {
        let (caches, hidden, include) = Default::default();
        Self {
            place,
            thread,
            message,
            leased: true,
            caches,
            hidden,
            include,
            rescan: false,
            on: None,
            parent: None,
            ticket: None,
            policy_request: PolicyRequest::default(),
            home: None,
            relock: false,
            secrets: SecretPaths::default(),
        }
    }
}
