//! The vocabulary that every other crate shares. Nothing here does I/O.

pub mod api;
mod bytes;
mod cancellation;
mod content;
mod fault;
mod ids;
pub mod lifecycle;
mod message;
mod operation;
mod path;
mod plan;
mod proposal;
mod reason;
mod rev;
mod time;
mod tree;
mod turn;
mod warning;

pub use bytes::{Bytes, acts_on_terminal, printable};
pub use cancellation::{Cancellable, Cancellation};
pub use content::{Content, Found, Present};
pub use fault::{At, Excess, Fault, Result};
pub use ids::{
    BlobId, BranchId, MessageId, OpId, ParseError, PlanId, ProjectId, SnapshotId, ThreadName, TreeId, TurnId,
};
pub use message::{Message, Output};
pub use operation::{Operation, OperationState, Receipt, Rescued, Route, Verification};
pub use path::RelPath;
pub use plan::{Action, ActionKind, History, Landing, Mark, Plan, PlanState, StackMove, Switch, Verb};
pub use proposal::{Exclusions, Proposal, Revision, RevisionCause, Shift, Side, TestRun, Unmergeable, WholeFile};
pub use reason::{Reason, ReasonCode};
pub use rev::{Id, Rev};
pub use time::Time;
pub use tree::{Entry, Leaf, Tree};
pub use turn::{
    Change, ChangeKind, Conversation, GitWork, Head, KeptRepository, Origin, RefChange, Snapshot, Turn, TurnState,
};
pub use warning::{Warning, WarningCode};
