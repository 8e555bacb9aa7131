//! Which parts of version-control metadata are frozen for a turn, and which are only borrowed.
//!
//! What a tool changes by replacing or rewriting it (git's HEAD, index and refs) must be frozen, or the person's next
//! commit would show through. What is only ever added to, such as git's objects, is large, so it is borrowed. So is
//! every directory that is not known.

/// The kind of a directory within metadata. The files directly in it are frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataDir {
    /// A git directory.
    Git,
    /// Below git's `modules` or `worktrees`, on the way to further git directories.
    GitDirs,
    /// `.jj`.
    Jj,
    /// `.jj/repo`.
    JjRepo,
    /// `.jj/repo/store`.
    JjStore,
    /// `.hg`, or Sapling's `.sl`, which has the same layout.
    Mercurial,
    /// A directory whose subdirectories are all borrowed.
    Files,
    /// A directory that is frozen with everything below it.
    Whole,
    /// The project's own directory, where that lies inside metadata. It is shown empty, and the project is mounted on it.
    MountPoint,
}

/// What a snapshot does with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// Notes only that the entry exists. A view shows the person's own.
    Borrow,
    /// Stores the entry. A directory is walked by the ignore rules.
    Store,
    /// Stores a directory of metadata, which is walked as this kind.
    Freeze(MetadataDir),
}

impl MetadataDir {
    /// The kind of this directory, once it is known to have an entry called `HEAD`.
    pub fn with_head(self) -> Self {
        if self == Self::GitDirs { Self::Git } else { self }
    }

    /// What a snapshot does with the subdirectory `name`.
    pub fn handling_of(self, name: &[u8]) -> Handling {
        self.child(name).map_or(Handling::Borrow, Handling::Freeze)
    }

    /// The kind of the subdirectory `name`; `None` if it is borrowed.
    pub fn child(self, name: &[u8]) -> Option<Self> {
        match (self, name) {
            (Self::Git, b"modules" | b"worktrees") => Some(Self::GitDirs),
            (
                Self::Git,
                b"refs" | b"reftable" | b"logs" | b"info" | b"sequencer" | b"rebase-merge" | b"rebase-apply",
            ) => Some(Self::Whole),
            (Self::Jj, b"repo") => Some(Self::JjRepo),
            (Self::Jj, b"working_copy") | (Self::JjRepo, b"op_heads" | b"workspace_store") => Some(Self::Whole),
            (Self::JjRepo, b"store") => Some(Self::JjStore),
            (Self::JjStore, b"git") => Some(Self::Git),
            (Self::Mercurial, b"store") => Some(Self::Files),
            (Self::Mercurial, b"merge") => Some(Self::Whole),
            (Self::GitDirs | Self::Whole, _) => Some(self),
            _ => None,
        }
    }

    /// Whether a turn does not see the entry `name` at all. A lock of the person's would never be released in a view.
    pub fn hides(self, name: &[u8]) -> bool {
        match self {
            Self::MountPoint => true,
            Self::Mercurial | Self::Files if matches!(name, b"lock" | b"wlock") => true,
            _ => name.ends_with(b".lock"),
        }
    }
}
