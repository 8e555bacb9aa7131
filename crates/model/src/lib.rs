//! The vocabulary that every other crate shares. Nothing here does I/O.

pub mod api;
mod bytes;
mod content;
mod fault;
mod ids;
pub mod lifecycle;
mod operation;
mod path;
mod plan;
mod reason;
mod rev;
mod time;
mod tree;
mod turn;

pub use bytes::{Bytes, printable};
pub use content::{Content, Found, Present};
pub use fault::{At, Excess, Fault, Result};
pub use ids::{BlobId, OpId, ParseError, PlanId, ProjectId, SnapshotId, ThreadName, TreeId, TurnId};
pub use operation::{Operation, OperationState, Receipt, Rescued, Route, Verification};
pub use path::RelPath;
pub use plan::{Action, ActionKind, History, Mark, Plan, PlanState, StackMove, Verb};
pub use reason::{Reason, ReasonCode};
pub use rev::{Id, Rev};
pub use time::Time;
pub use tree::{Entry, Leaf, Tree};
pub use turn::{Change, ChangeKind, GitWork, Head, KeptRepository, RefChange, Snapshot, Turn, TurnState};
