//! Reads git repositories: where the metadata lives, and the configuration, ignore sources, index, refs and commits.
//!
//! What a snapshot needs is read in this process with gix, so it costs no process start and works without git. The git
//! program is asked for the rest. A failure of either is an error, and never an empty answer. Nothing here writes to a
//! repository of the person's.

mod committed;
mod config;
mod executed;
mod health;
mod index;
mod program;
mod refs;
mod replica;
mod repository;
mod status;

pub use committed::{CommitReader, Committed, committed_contents, committed_hashes, committed_sizes};
pub use config::submodules;
#[doc(hidden)]
pub use executed::without_links;
pub use health::check_program;
pub use index::{CheckedOut, IndexPaths, checked_out};
pub use program::{ENVIRONMENT, find_program, git, run, run_until};
pub use refs::{Position, branch_in};
pub use replica::{OWN_DIR, OWN_REFS, REFS, Replica};
pub use repository::{GIT_DIR_ENTRIES, Repository, follow_pointer, jj_repo, names_sha256};
pub use status::{uncommitted, uncommitted_until};
