//! The rule that says whether a path is tracked or scratch when a turn is captured.
//!
//! Only written paths can differ from the base. A path that the base tracks stays tracked, whatever the ignore files
//! now say. A borrowed path stays scratch. A new path follows the ignore files as the turn left them.

use std::path::Path;

use neuron_git::Repository;
use neuron_model::{Entry, RelPath};
use neuron_worktree::{GIT, MAX_DEPTH, Rules, is_metadata_name, is_transient};

/// What a workspace has at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Absent,
    Directory,
    /// A regular file, or anything else that is not a directory.
    File,
}

/// What a turn did to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    No,
    /// The turn changed the content or the attributes, or something below the path, or moved a directory above it.
    InPlace,
    /// The turn put something at the path, or took something away from it.
    Replaced,
}

/// What a capture knows about one path of the project.
#[derive(Clone, Copy, Debug)]
pub struct Observed<'a> {
    pub path: &'a RelPath,
    /// The entry of the manifest that the turn began from.
    pub base: Option<&'a Entry>,
    pub kind: Kind,
    pub written: Written,
    /// Whether the snapshot found version-control metadata here, as it does where a `.git` file points.
    pub is_private: bool,
}

/// What becomes of a path in a capture. Unless the class gives it an entry, the result has none for the path, or keeps
/// the base's [`Entry::Borrowed`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class<'a> {
    /// Version-control metadata, which lasts for the turn.
    Metadata,
    /// The `.git` of a repository that the turn made. It lasts for the turn too.
    NewRepository,
    /// Tracked, and as in the base.
    Unchanged(&'a Entry),
    /// Not tracked and not written: borrowed, or the scratch of an earlier turn.
    Untracked,
    /// Scratch that this turn wrote, with all that is below it.
    Scratch,
    Deleted,
    /// Tracked, with the content that the workspace has.
    File,
    /// A directory whose entries are classified one by one. It is tracked unless it [`holds_only_scratch`].
    Directory {
        /// Whether the rules ignore the directory, although the base tracks it. Then every new entry is scratch.
        ignored: bool,
    },
}

impl<'a> Observed<'a> {
    /// `rules` are those of the path's directory, as the turn left them.
    pub fn classify(&self, rules: &Rules) -> Class<'a> {
        let (name, is_new) = (self.path.name(), self.base.is_none());
        if name == GIT && is_new && self.kind != Kind::Absent {
            return Class::NewRepository;
        }
        if self.is_private || is_metadata_name(name) {
            return Class::Metadata;
        }
        match (self.written, self.base) {
            (Written::No, None | Some(Entry::Borrowed)) => return Class::Untracked,
            (Written::No, Some(entry)) => return Class::Unchanged(entry),
            (_, Some(Entry::Borrowed)) => return Class::Scratch,
            _ => {}
        }
        match self.kind {
            Kind::Absent => Class::Deleted,
            Kind::File if is_new && (rules.ignores(self.path, false) || is_transient(name)) => Class::Scratch,
            Kind::File => Class::File,
            Kind::Directory => {
                let ignored = rules.ignores(self.path, true);
                // What a snapshot could not hold must not be published.
                let is_too_deep = self.path.components().count() > MAX_DEPTH;
                if is_new && (ignored || is_too_deep) { Class::Scratch } else { Class::Directory { ignored } }
            }
        }
    }
}

/// Whether a [`Class::Directory`] was made only to hold ignored files, as `.venv` is. Such a directory is scratch too,
/// and not a change. `tracked` counts its entries in the result, and `scratch` those that exist and are not tracked.
pub fn holds_only_scratch(base: Option<&Entry>, tracked: usize, scratch: usize) -> bool {
    base.is_none() && tracked == 0 && scratch > 0
}

/// The metadata that makes a directory of a workspace the top of a checkout, where git's ignore rules start afresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkout {
    /// The directory has a `.git`.
    Git,
    /// The directory has a `.jj`, and no `.git`.
    Jj,
}

impl Checkout {
    /// The excludes for [`Rules::enter`]. They are read from the person's repository at `host_dir`, so that a turn
    /// cannot hide its writes by changing its own copy of them.
    pub fn excludes(self, host_dir: &Path) -> Option<Vec<u8>> {
        match (Repository::of_checkout(host_dir), self) {
            // If the configuration has become unreadable during the turn, the merge finds that too, and holds the turn.
            (Some(repository), _) => Some(repository.read_excludes(host_dir).unwrap_or_default()),
            // The turn made this repository.
            (None, Self::Git) => Some(Vec::new()),
            (None, Self::Jj) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use neuron_model::TreeId;

    use super::*;

    #[test]
    fn tracked_stays_tracked_borrowed_stays_scratch_and_new_follows_the_rules() {
        use Kind::{Absent, Directory, File};
        use Written::{InPlace, No, Replaced};
        let rules = Rules::default().enter(&RelPath::root(), false, None, [Some(b"*.o\nout/\n".to_vec()), None]);
        let (link, dir) = (Entry::Symlink { target: "x".into() }, Entry::Dir { tree: TreeId([0; 32]), mode: 0o755 });
        let (file, dir, borrowed) = (Some(&link), Some(&dir), Some(&Entry::Borrowed));
        let (deepest, too_deep) = (["d"; MAX_DEPTH].join("/"), ["d"; MAX_DEPTH + 1].join("/"));
        for (path, base, kind, written, expected) in [
            ("a.c", file, File, No, Class::Unchanged(&link)),
            ("a.c", file, File, InPlace, Class::File),
            ("a.c", file, Absent, Replaced, Class::Deleted),
            ("a.c", None, File, Replaced, Class::File),
            ("a.c", None, File, No, Class::Untracked),
            ("a.c", borrowed, File, No, Class::Untracked),
            ("a.c", borrowed, File, InPlace, Class::Scratch),
            ("a.c", borrowed, Absent, Replaced, Class::Scratch),
            ("a.o", file, File, InPlace, Class::File),
            ("a.o", None, File, Replaced, Class::Scratch),
            ("a.o", None, Absent, Replaced, Class::Deleted),
            (".a.c.swp", None, File, Replaced, Class::Scratch),
            (".a.c.swp", file, File, InPlace, Class::File),
            ("out", None, File, Replaced, Class::File),
            ("out", None, Directory, Replaced, Class::Scratch),
            ("out", dir, Directory, InPlace, Class::Directory { ignored: true }),
            ("src", None, Directory, Replaced, Class::Directory { ignored: false }),
            (&deepest, None, Directory, Replaced, Class::Directory { ignored: false }),
            (&too_deep, None, Directory, Replaced, Class::Scratch),
            (".git", borrowed, Directory, InPlace, Class::Metadata),
            ("lib/.git", None, Directory, Replaced, Class::NewRepository),
            ("lib/.git", None, Absent, Replaced, Class::Metadata),
            (".hg", None, Directory, Replaced, Class::Metadata),
        ] {
            let path = &RelPath::new(path).unwrap();
            let observed = Observed { path, base, kind, written, is_private: false };
            assert_eq!(observed.classify(&rules), expected, "{observed:?}");
        }
        let path = &RelPath::new(".bare").unwrap();
        let bare = Observed { path, base: borrowed, kind: Directory, written: InPlace, is_private: true };
        assert_eq!(bare.classify(&rules), Class::Metadata);

        for (base, tracked, scratch, expected) in
            [(None, 0, 1, true), (None, 0, 0, false), (None, 1, 1, false), (dir, 0, 1, false)]
        {
            assert_eq!(holds_only_scratch(base, tracked, scratch), expected, "{base:?}, {tracked}, {scratch}");
        }
    }
}
