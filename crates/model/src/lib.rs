//! The types that every other crate shares: ids, paths, records, API types and the lifecycle. Nothing here does I/O.

pub mod api;
mod cancellation;
mod content;
mod defaults;
mod fault;
pub mod lifecycle;
mod records;
mod values;

pub use cancellation::{Cancellable, Cancellation};
pub use content::access::{Content, Found, ProjectFiles};
pub use content::tree::{Entry, Leaf, Tree};
pub use fault::{At, ExceededLimit, Fault, Result};
pub use lifecycle::phase::TurnState;
pub use records::git::{AgentWorktree, GitChange, GitWork, Head, KeptRepository, RefChange, ShownRepository};
pub use records::git_actions::{
    GitActions, GitState, IndexEntry, IndexMove, Move, NewRepository, Position, RefMove, RefValue, Stash, is_remote_ref,
};
pub use records::message::{Attempt, Message, Output};
pub use records::operation::{Operation, OperationState, Receipt, Rescued, Route, Verification};
pub use records::plan::{Action, ActionKind, History, Landing, Plan, PlanState, StackMove, Switch, TurnMove, Verb};
pub use records::policy::{
    AfterInterruption, HomeAccess, NetworkAccess, Policy, PolicyRequest, SecretAccess, TimeLimit, TmpAccess,
    WorkspaceChoice, WorkspaceKind,
};
pub use records::proposal::{
    CheckRun, Exclusions, MergedCheck, Proposal, Resolver, ResolverKind, Revision, RevisionCause, Side, StoredDelta,
    Unmergeable, WholeFile,
};
pub use records::reason::{OtherChange, Reason, ReasonCode};
pub use records::scratch::{DependencyDir, EarlierScratch, KeptFile, MovedContent, ScratchUndo};
pub use records::snapshot::Snapshot;
pub use records::turn::{Change, ChangeKind, Contacts, Conversation, Origin, Turn};
pub use records::warning::{Remedy, Warning, WarningCode};
pub use values::bytes::{Bytes, acts_on_terminal, printable};
pub use values::host::{Destination, Host, HostRule};
pub use values::ids::{
    BlobId, BranchId, MessageId, OpId, ParseError, PlanId, ProjectId, SnapshotId, ThreadName, TreeId, TurnId,
};
pub use values::path::RelPath;
pub use values::rev::{Id, Rev};
pub use values::time::Time;

// These names were released.
#[doc(hidden)]
pub use self::{
    CheckRun as TestRun, ExceededLimit as Excess, ProjectFiles as Present, StoredDelta as Shift, TurnMove as Mark,
};
