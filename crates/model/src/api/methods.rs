//! Requests, their replies, and what the daemon may send before a reply.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::agents::*;
use super::conflicts::*;
use super::documents::*;
use super::editor::*;
use super::files::*;
use super::notes::*;
use super::review::*;
use super::schema::Greeting;
use super::threads::*;
use super::upkeep::*;
use crate::lifecycle::Policy;
use crate::turn::is_default;
use crate::{BlobId, Bytes, OpId, PlanId, ProjectId, RelPath, ThreadName, TurnId};

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

/// Where the caller stands, which decides the project.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub cwd: Bytes,
    /// The home directory, which is never taken for a project.
    pub home: Option<Bytes>,
}

impl Place {
    /// A path as it was typed, made absolute by its words alone.
    pub fn absolute(&self, typed: &Bytes) -> PathBuf {
        let mut path = PathBuf::new();
        for part in self.cwd.as_path().join(typed.as_path()).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        path
    }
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
    /// Replies whether the daemon is leaving.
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
        /// Only checked here, so that a bad path stops the turn before it runs.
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
        /// Only for the process that the daemon starts to run a provider.
        #[serde(default, skip_serializing_if = "is_default")]
        ticket: Option<String>,
    } -> WorkspaceDoc;
    /// The view of a turn that was begun without a lease.
    "turn.workspace" FindWorkspace { place: Place, turn: TurnId } -> WorkspaceDoc;
    /// Captures the turn, and publishes it unless `policy` is null. The caller has flushed the view.
    "turn.end" End { place: Place, turn: TurnId, exit_code: Option<i32>, policy: Option<Policy>, include: Vec<Bytes> } -> TurnDoc;
    /// Forgets a turn whose command never started.
    "turn.abandon" Abandon { place: Place, turn: TurnId } -> ();
    /// Tells of a running turn: the mount points that its agent's own sandbox may leave behind, more of its prompt, and
    /// its agent's answer.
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
    /// Records a check that ran in a running turn's own view since `before`. The caller does as for `turn.peek`.
    "turn.checked" RecordCheck { place: Place, turn: TurnId, before: Glimpse, command: Vec<String>, exit_code: i32 } -> TurnDoc;
    /// Keeps the thread's view for this connection, from its leased turn on, over any number of turns.
    "session.open" OpenSession { turn: TurnId, begin: Box<Begin>, policy: Policy } -> ();
    /// Ends the session's turn or interlude, and moves the view. The caller has stopped the writers and flushed it.
    "session.step" StepSession { place: Place, thread: ThreadName, parting: TurnEnding, sequel: Sequel } -> StepDoc;
    "turn.reject" Reject { place: Place, turn: TurnId } -> TurnDoc;
    /// Sends a git bundle of the turn's commits as `data` notifications.
    "turn.bundle" Bundle { place: Place, turn: TurnId, repository: Option<Bytes> } -> ();
    /// Merges a held turn again, by its own policy unless one is given. With a provider, allows one more repair.
    "turn.retry" Retry { place: Place, turn: TurnId, policy: Option<Policy>, sender: Option<Sender> } -> TurnDoc;
    "turn.conflict" ReadConflict { place: Place, turn: TurnId, path: Bytes } -> ConflictDoc;
    /// With `seen`, it is `stale` if the person's file is no longer what `turn.conflict` gave.
    "turn.resolve" Resolve { place: Place, turn: TurnId, path: Bytes, choice: Choice, seen: Option<BlobId> } -> TurnDoc;
    /// Which of a held or draft turn's resolutions still count.
    "turn.resolutions" ListResolutions { place: Place, turn: TurnId } -> ResolutionsDoc;
    /// Merges three texts of up to 8 MiB each. It reads and writes no file.
    "text.merge" MergeText { base: Private<Bytes>, mine: Private<Bytes>, theirs: Private<Bytes> } -> MergeDoc;
    /// Has the thread's provider revise a held turn, ahead of any queued message. The provider starts without what
    /// `exclude` and `exclude_hunks` name, which mean the same as in the wish `accept`.
    "turn.instruct" Instruct {
        place: Place,
        turn: TurnId,
        text: String,
        sender: Sender,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] exclude: Vec<Bytes>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] exclude_hunks: Vec<HunkName>,
    } -> TurnDoc;
    /// `id` is a turn or a message; null means the thread's running or held turn. Replies with it once it has stopped.
    /// With `only_if`, it is `stale` and cancels nothing unless that still holds.
    "cancel" Cancel {
        place: Place,
        #[serde(default)] thread: ThreadName,
        id: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] only_if: Option<CancelCondition>,
    } -> Document;
    /// `id` is a turn or a message; null means the thread's newest turn. With `wait`, the reply is put off for up to
    /// ten seconds while there is nothing to give.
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
    } -> WorkspaceDoc;
    /// The caller has flushed the view.
    "check.end" EndCheck { place: Place, turn: TurnId, command: Vec<String>, exit_code: i32 } -> TurnDoc;
    /// Replies once the message is durable.
    "thread.send" SendMessage {
        place: Place,
        #[serde(default)] thread: ThreadName,
        text: String,
        sender: Sender,
        /// Null means the thread's, else the one called `default`, else the only one.
        provider: Option<String>,
        /// A second message with the same id is the first one again.
        delivery: Option<String>,
        #[serde(default)] policy: Policy,
        parent: Option<TurnId>,
    } -> MessageDoc;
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
    "editor.attach" AttachEditor { place: Place, editor: String, #[serde(default)] loaded: Vec<Bytes> } -> AttachmentDoc;
    /// On that connection: the loaded files are others, or something that was in the way may be gone.
    "editor.update" UpdateEditor { #[serde(default)] loaded: Vec<Bytes> } -> ();
    /// On that connection.
    "editor.answer" AnswerEditor { id: u64, answer: EditorAnswer } -> ();
    /// Asks for the project, which is taken from a connected editor only by `force`. Replies whether this one has it.
    /// `private` are directories in which it keeps unsaved text.
    "editor.claim" ClaimProject {
        place: Place,
        editor: String,
        #[serde(default)] force: bool,
        #[serde(default)] private: Vec<Bytes>,
    } -> bool;
    /// Takes the project from that editor, or with null from whichever has it. Replies whether one had.
    "editor.release" ReleaseProject { place: Place, editor: Option<String> } -> bool;
    "editor.context" ReadEditor { place: Place } -> EditorDoc;
    /// Sends the project's events on this connection from now on, beginning after `after`; with null, only new ones.
    "events.subscribe" Subscribe { place: Place, after: Option<u64> } -> SubscriptionDoc;
    /// Fixes a snapshot of the scope, and replies with its first page.
    "review.open" OpenReview { place: Place, scope: Scope, #[serde(default)] filter: Filter } -> FilePage;
    "review.files" ReviewFiles { snapshot: String, cursor: Option<String> } -> FilePage;
    /// `path` is one that the snapshot lists.
    "review.diff" ReviewDiff { snapshot: String, path: RelPath, cursor: Option<String> } -> DiffPage;
    /// Sends one side of a file that the snapshot lists, as `data` notifications.
    "review.content" ReviewContent { snapshot: String, path: RelPath, after: bool } -> ();
    /// Twenty turns of the thread's branch, newest first.
    "turn.cards" ListCards { place: Place, #[serde(default)] thread: ThreadName, before: Option<TurnId> } -> CardsDoc;
    /// Up to 500 of a directory's entries, by name, from after the path `after`.
    "files.list" ListFiles { place: Place, dir: RelPath, after: Option<RelPath> } -> FilesDoc;
    /// Tracked files whose path or text has `query`, in either ASCII case.
    "files.search" SearchFiles { place: Place, query: String } -> MatchesDoc;
    /// Sends the saved file as `data` notifications.
    "files.read" ReadFile { place: Place, path: RelPath } -> ();
    /// What clients keep for the person, such as drafts. No turn can read it.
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
    "scratch.list" ListScratch { place: Place, thread: ThreadName } -> ScratchDoc;
    /// With no paths, drops all of it. Replies with what is left.
    "scratch.clear" ClearScratch { place: Place, thread: ThreadName, paths: Vec<Bytes> } -> ScratchDoc;

    "plan" MakePlan { place: Place, wish: PlanRequest } -> PlanDoc;
    /// Replies with the Operation, or with the Plan if that is blocked or empty.
    "apply" ApplyPlan { place: Place, plan: String, key: Option<String> } -> Document;
    /// `plan` and `apply` in one step.
    "perform" Perform { place: Place, wish: PlanRequest } -> Document;
    "verify" Verify { place: Place, operation: OpId } -> OperationDoc;
    "dismiss" Dismiss { place: Place, operation: OpId } -> OperationDoc;

    "snapshot" TakeSnapshot { place: Place, message: String } -> SnapshotDoc;
    "status" Status { place: Place } -> StatusDoc;
    "log" Log { place: Place, thread: Option<ThreadName>, limit: Option<usize>, path: Option<Bytes> } -> LogDoc;
    "show" Show { place: Place, id: String } -> Document;
    /// Sends the patch as `data` notifications.
    "diff" Diff { place: Place, from: String, to: Option<String> } -> ();
    /// Sends the content as `data` notifications.
    "cat" Cat { place: Place, rev: String, path: Bytes } -> ();

    /// `dir` is canonical, and new or empty.
    "export" Export { place: Place, rev: String, dir: Bytes } -> ();
    /// `dir` is canonical and empty. Without `rev`, the whole history is mounted.
    "mount" MountHistory { place: Place, dir: Bytes, rev: Option<String> } -> ();
    /// Replies whether anything was mounted there.
    "unmount" UnmountHistory { dir: Bytes } -> bool;
    /// Null changes nothing.
    "watch" Watch { place: Place, on: Option<bool> } -> ProjectDoc;

    "gc" Collect { retention: Retention, dry_run: bool } -> CollectionDoc;
    "pin" Pin { place: Place, id: String, pinned: bool } -> Document;
    "du" Usage {} -> UsageDoc;
    #[schemars(rename = "Check")]
    "fsck" Fsck { repair: bool } -> FsckDoc;
    "purge" Purge { place: Place, path: Bytes, dry_run: bool } -> PurgeDoc;
    "projects.list" ListProjects {} -> ProjectsDoc;
    /// `project` is an id or a path; null means the one that `place` is in.
    "projects.find" FindProject { place: Place, project: Option<Bytes> } -> ProjectDoc;
    /// Makes `place.cwd` the directory of a project that has moved.
    "projects.attach" Attach { place: Place, project: ProjectId } -> ProjectDoc;
    "projects.forget" Forget { project: ProjectId } -> ProjectDoc;
}

/// What to plan.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "Wish")]
pub enum PlanRequest {
    Accept {
        turn: Option<TurnId>,
        #[serde(default)]
        thread: ThreadName,
        /// Paths, or `PATH:N` for the Nth hunk of that file in the turn's diff.
        #[serde(default)]
        exclude: Vec<Bytes>,
        /// Hunks, which unlike `PATH:N` cannot be taken for the names of files.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        exclude_hunks: Vec<HunkName>,
        #[serde(default)]
        include: Vec<Bytes>,
    },
    Undo {
        thread: ThreadName,
        merge: bool,
    },
    Redo {
        thread: ThreadName,
        merge: bool,
    },
    /// `id` names a turn or an operation.
    Revert {
        id: String,
        merge: bool,
    },
    Reapply {
        turn: TurnId,
        merge: bool,
    },
    Rewind {
        turn: TurnId,
        after: bool,
        merge: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        mode: RewindMode,
    },
    /// Makes the files match the thread's branch.
    Align {
        #[serde(default)]
        thread: ThreadName,
        #[serde(default)]
        merge: bool,
    },
    Restore {
        rev: String,
        paths: Vec<Bytes>,
        thread: ThreadName,
    },
    /// Writes `content` if the file is still `base`, or null and not there. `merge` merges it with what is there instead.
    Save {
        path: Bytes,
        base: Option<Bytes>,
        content: Bytes,
        #[serde(default)]
        thread: ThreadName,
        #[serde(default)]
        merge: bool,
    },
    Finish {
        operation: OpId,
    },
    Rollback {
        operation: OpId,
    },
}

/// A running turn and where its view is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Workspace")]
pub struct WorkspaceDoc {
    pub turn: TurnDoc,
    pub project: Bytes,
    pub view: Bytes,
    /// Directories outside the project, each with the part of the mount that stands in for it.
    pub borrowed: Vec<(Bytes, Bytes)>,
    /// Directories of the daemon's and the editors' that a turn must not see.
    pub private: Vec<Bytes>,
    /// Paths that the snapshot could not read.
    pub unreadable: Vec<RelPath>,
    /// What the provider is to be given, for a turn that began with a ticket.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
}

/// What the daemon says unasked. The first two come only while a request is being served.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Notification {
    /// A slow snapshot has got this far. `expected` is the number of files last time.
    Progress {
        files: u64,
        bytes: u64,
        expected: Option<u64>,
    },
    Data {
        bytes: Bytes,
    },
    /// Sent at any time after `events.subscribe`.
    Event(EventDoc),
    /// Sent at any time after `editor.attach`.
    Editor(EditorRequest),
}
