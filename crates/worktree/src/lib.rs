//! Reads the person's directory: snapshots, ignore rules and git metadata. Nothing here writes to it.

mod cache;
mod filesystem;
pub mod git;
mod limits;
mod listen;
mod listing;
mod live;
mod metadata;
mod news;
mod recast;
mod root;
mod rules;
mod saves;
mod snapshot;
mod spelling;
mod stamp;
mod walk;
mod watcher;

pub use filesystem::{FilesystemKind, follows_posix};
pub use limits::Limits;
pub use listen::{Heard, Listener, Stop};
pub use listing::{Listing, Seen, Totals};
pub use live::{Live, Taking, look_at};
pub use metadata::is_metadata_name;
pub use root::{Identity, Root, open_to_read};
pub use rules::{GIT, IGNORE_FILES, Rules, TEMPORARY_PREFIX, is_transient};
pub use snapshot::{Progress, Scan, Scanner};
pub use spelling::{Spellings, fold_case};
pub use stamp::{Stamp, coarse_now};
pub use walk::MAX_DEPTH;
