//! The real binary, with real mounts and a real sandbox. Each test has its own home, store and daemon.
//!
//! Scripts select tests by the name of their file, as in `publishing::`, and such a filter matches anywhere in a test's
//! path. So no folder's name may end in the name of a file.

mod agents;
mod commits;
mod containers;
mod editors;
mod interface;
mod isolation;
mod merging;
mod nvim;
mod policies;
mod resilience;
mod running;
mod secrecy;
mod storage;
mod support;
mod version_control;
