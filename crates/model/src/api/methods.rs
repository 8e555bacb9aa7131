//! Requests, their replies, and what the daemon may send before a reply.

use std::path::{Component, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::documents::*;
use super::upkeep::*;
use crate::lifecycle::Policy;
use crate::{Bytes, OpId, ProjectId, RelPath, ThreadName, TurnId};

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

/// Where the caller stands, which decides the project. Both paths are canonical.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub cwd: Bytes,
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
    ($($(#[$doc:meta])* $name:literal $request:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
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
    } -> Workspace;
    /// The view of a turn that was begun without a lease.
    "turn.workspace" FindWorkspace { place: Place, turn: TurnId } -> Workspace;
    /// Captures the turn, and publishes it unless `policy` is null. The caller has flushed the view.
    "turn.end" End { place: Place, turn: TurnId, exit_code: Option<i32>, policy: Option<Policy>, include: Vec<Bytes> } -> TurnDoc;
    /// Forgets a turn whose command never started.
    "turn.abandon" Abandon { place: Place, turn: TurnId } -> ();
    "turn.reject" Reject { place: Place, turn: TurnId } -> TurnDoc;
    /// Sends a git bundle of the turn's commits as `data` notifications.
    "turn.bundle" Bundle { place: Place, turn: TurnId, repository: Option<Bytes> } -> ();
    "scratch.list" ListScratch { place: Place, thread: ThreadName } -> ScratchDoc;
    /// With no paths, drops all of it. Replies with what is left.
    "scratch.clear" ClearScratch { place: Place, thread: ThreadName, paths: Vec<Bytes> } -> ScratchDoc;

    "plan" MakePlan { place: Place, wish: Wish } -> PlanDoc;
    /// Replies with the Operation, or with the Plan if that is blocked or empty.
    "apply" ApplyPlan { place: Place, plan: String, key: Option<String> } -> Document;
    /// `plan` and `apply` in one step.
    "perform" Perform { place: Place, wish: Wish } -> Document;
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
    "fsck" Check { repair: bool } -> CheckDoc;
    "purge" Purge { place: Place, path: Bytes, dry_run: bool } -> PurgeDoc;
    "projects.list" ListProjects {} -> ProjectsDoc;
    /// `project` is an id or a path; null means the one that `place` is in.
    "projects.find" FindProject { place: Place, project: Option<Bytes> } -> ProjectDoc;
    /// Makes `place.cwd` the directory of a project that has moved.
    "projects.attach" Attach { place: Place, project: ProjectId } -> ProjectDoc;
    "projects.forget" Forget { project: ProjectId } -> ProjectDoc;
}

/// What to plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case", deny_unknown_fields)]
pub enum Wish {
    Accept {
        turn: Option<TurnId>,
        thread: ThreadName,
        exclude: Vec<Bytes>,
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
    },
    Restore {
        rev: String,
        paths: Vec<Bytes>,
        thread: ThreadName,
    },
    Finish {
        operation: OpId,
    },
    Rollback {
        operation: OpId,
    },
}

/// A running turn and where its view is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    pub turn: TurnDoc,
    pub project: Bytes,
    pub view: Bytes,
    /// Directories outside the project, each with the part of the mount that stands in for it.
    pub borrowed: Vec<(Bytes, Bytes)>,
    /// Directories of the daemon's that a turn must not see.
    pub private: Vec<Bytes>,
    /// Paths that the snapshot could not read.
    pub unreadable: Vec<RelPath>,
}

/// Sent while a request is being served.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
}
