//! Reads the person's directory: snapshots, ignore rules and version-control metadata. Nothing here writes to it.

mod cache;
mod exposure;
mod filesystem;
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
mod tracked;
mod walk;
mod watcher;

pub use filesystem::{FilesystemKind, follows_posix};
pub use limits::Limits;
pub use listen::{Heard, Listener, Stop};
pub use listing::{Listing, Seen, Totals};
pub use live::{Live, Taking, look_at};
pub use metadata::{JJ, MetadataPaths, is_checkout, is_metadata_name, starts_git_rules};
#[doc(hidden)]
pub use neuron_git as git;
pub use neuron_paths::resolve_links;
pub use root::{Identity, Root, open_to_read};
pub use rules::{GIT, IGNORE_FILES, LARGEST_IGNORE_FILE, Rules, TEMPORARY_PREFIX, is_transient};
pub use snapshot::{Progress, Scan, Scanner};
pub use spelling::{Spellings, fold_case};
pub use stamp::{Stamp, coarse_now};
pub use walk::MAX_DEPTH;
