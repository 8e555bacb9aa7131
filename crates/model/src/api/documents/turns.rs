//! The documents that describe one turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::error::ApiError;
use crate::lifecycle::phase::{Stage, TurnState};
use crate::records::git::GitWork;
use crate::records::message::Attempt;
use crate::records::policy::{Policy, WorkspaceKind};
use crate::records::proposal::{CheckRun, Resolver, Revision, RevisionCause, WholeFile};
use crate::records::reason::{OtherChange, Reason};
use crate::records::turn::{Change, Turn};
use crate::records::warning::Warning;
use crate::values::bytes::Bytes;
use crate::values::host::Destination;
use crate::values::ids::{BranchId, MessageId, OpId, ThreadName, TreeId, TurnId};
use crate::values::path::RelPath;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnDoc {
    pub id: TurnId,
    pub thread: ThreadName,
    pub state: TurnState,
    pub message: String,
    pub started: String,
    pub exit_code: Option<i32>,
    pub restorable: bool,
    pub pinned: bool,
    pub changes: Vec<Change>,
    pub reasons: Vec<Reason>,
    /// Who else had changed the turn's files when it was last merged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_changes: Vec<OtherChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    pub scratch: Vec<RelPath>,
    /// The dependency directories that land, or have landed, with the turn.
    #[serde(default)]
    pub dependencies: Vec<RelPath>,
    /// The name of the turn's policy.
    #[serde(default)]
    pub policy: String,
    /// How the turn's files were kept.
    #[serde(default)]
    pub workspace: WorkspaceKind,
    /// Whether the turn ran elsewhere, and came in a turn file.
    #[serde(default)]
    pub imported: bool,
    /// Set if the turn is one of several tries at one task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    pub git: Vec<GitWork>,
    pub operation: Option<OpId>,
    #[serde(default)]
    pub phase: Stage,
    #[serde(default)]
    pub branch: BranchId,
    /// The message that the turn answers.
    pub answers: Option<MessageId>,
    pub parent: Option<TurnId>,
    pub continues: Option<TurnId>,
    pub continued_by: Option<TurnId>,
    /// How many repairs this turn and the turns that it continues have had.
    #[serde(default)]
    pub repairs: u32,
    /// The turn's revisions from the second on. The first is its result.
    #[serde(default)]
    pub revisions: Vec<RevisionDoc>,
    /// Whether checks passed on exactly the content that the turn stands for now.
    #[serde(default)]
    pub tested: bool,
    #[serde(default)]
    pub checks: Vec<CheckRunDoc>,
    /// The files whose changes went into an editor's unsaved text, and not to the disk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved: Vec<RelPath>,
    /// The conflicts in which `resolve` takes, or has taken, one side's whole file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub whole_files: Vec<WholeFile>,
    /// The programs that may resolve the turn's conflicts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resolvers: Vec<Resolver>,
    /// The hosts that the turn reached from its private network, and those that it was refused.
    #[serde(default)]
    pub reached_hosts: Vec<Destination>,
    #[serde(default)]
    pub refused_hosts: Vec<Destination>,
    /// The profile of the agent that ran the turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The start of the agent's final answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    /// Saves that raced this turn's publication, as `(operation, path)`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rescued: Vec<(OpId, RelPath)>,
    /// Where an open workspace is mounted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<Bytes>,
    /// Why capturing or publishing failed just now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<ApiError>,
}

impl From<Turn> for TurnDoc {
    fn from(turn: Turn) -> Self {
        let (content, conversation) = (turn.content(), turn.origin.conversation.as_ref());
        Self {
            agent: conversation.map(|conversation| conversation.agent.clone()),
            answer: conversation.map(|conversation| conversation.answer.clone()).unwrap_or_default(),
            phase: turn.stage(),
            branch: turn.origin.branch,
            answers: turn.origin.message,
            parent: turn.origin.parent,
            continues: turn.origin.continues,
            continued_by: turn.successor,
            repairs: turn.attendance.repairs(),
            tested: turn.proposal.is_tested(content) && turn.proposal.unsaved.is_empty(),
            unsaved: turn.proposal.unsaved,
            whole_files: turn.proposal.whole_files,
            resolvers: turn.proposal.resolvers,
            other_changes: turn.proposal.other_changes,
            reached_hosts: Vec::from_iter(turn.contacts.reached),
            refused_hosts: Vec::from_iter(turn.contacts.refused),
            revisions: turn
                .proposal
                .revisions
                .into_iter()
                .zip(2..)
                .map(|(revision, number)| RevisionDoc::new(turn.id, number, revision))
                .collect(),
            checks: turn.proposal.checks.into_iter().map(|run| CheckRunDoc::new(run, content)).collect(),

            id: turn.id,
            thread: turn.thread,
            state: turn.phase.state(),
            message: turn.message,
            started: turn.started.to_text(),
            exit_code: turn.exit_code,
            restorable: !turn.expired,
            pinned: turn.pinned,
            changes: turn.changes,
            reasons: turn.reasons,
            warnings: turn.warnings,
            scratch: turn.scratch,
            dependencies: turn.proposal.dependencies.into_iter().map(|dir| dir.path).collect(),
            policy: turn.origin.policy.name,
            workspace: turn.origin.workspace,
            imported: turn.origin.is_imported,
            attempt: turn.origin.attempt,
            git: turn.git.into_iter().filter(|kept| kept.undescribed_since.is_none()).map(|kept| kept.work).collect(),
            operation: turn.operation,
            rescued: Vec::new(),
            path: None,
            failure: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevisionDoc {
    /// The revision's name, such as `t1.r2`.
    pub rev: String,
    pub cause: RevisionCause,
    pub paths: Vec<RelPath>,
    pub manifest: TreeId,
    pub made: String,
}

impl RevisionDoc {
    pub fn new(turn: TurnId, number: usize, Revision { cause, paths, manifest, made }: Revision) -> Self {
        Self { rev: format!("{turn}.r{number}"), cause, paths, manifest, made: made.to_text() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TestRunDoc")]
pub struct CheckRunDoc {
    pub command: Vec<String>,
    pub manifest: TreeId,
    pub exit_code: i32,
    pub changed_inputs: bool,
    /// Whether `manifest` is still the turn's content.
    pub current: bool,
    pub ended: String,
    /// Whether the command ran on the turn merged with the project.
    #[serde(default)]
    pub merged: bool,
    /// The end of what the command printed, if it failed and that was kept.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

impl CheckRunDoc {
    pub fn new(run: CheckRun, content: TreeId) -> Self {
        let current = run.is_for(content);
        let CheckRun { command, manifest, exit_code, changed_inputs, ended, merged, output } = run;
        let (ended, merged) = (ended.to_text(), merged.is_some());
        Self { command, manifest, exit_code, changed_inputs, current, ended, merged, output }
    }
}

/// Several tries at one task.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AttemptsDoc {
    /// The message of the first try, which names them all.
    pub id: MessageId,
    /// The newest turn of each try that has begun, in the order of the tries.
    pub turns: Vec<TurnDoc>,
    /// The provider of each try. It is empty for a command.
    pub providers: Vec<String>,
    /// Whether no try or check is running, or is still to run.
    pub done: bool,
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
    /// Each borrowed directory whose stand-in has symbolic links to the person's own files, with the path below which those
    /// links expect them. Only a copy workspace has any.
    #[serde(default)]
    pub originals: Vec<(Bytes, Bytes)>,
    /// Directories of the daemon's and the editors' that a turn must not see.
    pub private: Vec<Bytes>,
    /// Paths that the snapshot could not read.
    pub unreadable: Vec<RelPath>,
    /// What the provider is to be given, for a turn that began with a ticket.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The turn's policy. The client enforces its limits, and runs its check.
    #[serde(default)]
    pub policy: Policy,
    /// Whether the turn's commits are signed when they land, so that git is not to sign them in the turn.
    #[serde(default)]
    pub signs_outside: bool,
    /// The paths outside the project that the policy hides. The directories in `borrowed` lack them already, and the client
    /// hides the rest.
    #[serde(default)]
    pub hidden: Vec<Bytes>,
}
