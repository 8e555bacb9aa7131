//! Everything git: where a repository's metadata lives, its configuration, ignore sources, index, refs and commits.
//!
//! What a snapshot needs is read in this process with gix, so it costs no process start and works without git. The git
//! program is asked for the rest. A failure of either is an error, and never an empty answer. Only the module `writing`
//! changes a repository of the person's.

mod attributes;
mod committed;
mod config;
mod executed;
mod health;
mod hiding;
mod index;
mod program;
mod queries;
mod refs;
mod replica;
mod repository;
mod runner;
mod search;
mod status;
mod writing;

pub use attributes::{MergeAttribute, merge_attribute};
pub use committed::{CommitReader, Committed, committed_contents, committed_hashes, committed_sizes};
pub use config::{find_installed_configuration, remote_settings, signs_commits_by_default, submodules};
#[doc(hidden)]
pub use executed::without_links;
pub use health::check_program;
pub use hiding::index_without_files;
pub use index::entries::Index;
pub use index::paths::{CheckedOut, IndexPaths, checked_out};
pub use neuron_model::Position;
pub use program::{ENVIRONMENT, find_program, git, run, run_until};
pub use queries::{Refs, STASH, UNFINISHED};
pub use refs::{branch_in, head_at};
pub use replica::{OWN_DIR, OWN_REFS, REFS, Replica};
pub use repository::{GIT_DIR_ENTRIES, Repository, follow_pointer, jj_repo, names_sha256};
pub use runner::Git;
pub use status::{uncommitted, uncommitted_until};
pub use writing::actions::{State, short_name};
pub use writing::commit::{CommitOutcome, PendingCommit};
pub use writing::rewrite::Copies;
