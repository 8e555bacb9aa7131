//! Reads the person's directory: snapshots, ignore rules and version-control metadata. Nothing here writes to it.

mod files;
mod hidden;
mod listing;
mod live;
mod metadata;
mod rules;
mod saves;
mod scan;
mod watch;

pub use files::filesystem::{FilesystemKind, follows_posix};
pub use files::read::{ReadMode, look_at};
pub use files::root::{Identity, MAX_DEPTH, Root, list_dir, open_dir, open_to_read};
pub use files::spelling::{Spellings, fold_case};
pub use files::stamp::{Stamp, coarse_now};
pub use hidden::HiddenPaths;
pub use listing::{ListedEntry, Listing, Totals};
pub use live::Live;
pub use metadata::paths::{GIT, JJ, MetadataPaths, is_checkout, is_metadata_name, starts_git_rules};
pub use neuron_paths::resolve_links;
pub use rules::patterns::{IGNORE_FILES, LARGEST_IGNORE_FILE, Rules, TEMPORARY_PREFIX, is_transient};
pub use scan::limits::Limits;
pub use scan::progress::Progress;
pub use scan::scanner::Scanner;
pub use scan::snapshot::Scan;
pub use watch::listener::{Listener, ListenerHandle, Wakeup};

// These names were released.
#[doc(hidden)]
pub use {
    self::{ListedEntry as Seen, ListenerHandle as Stop, ReadMode as Taking, Wakeup as Heard},
    neuron_git as git,
};
