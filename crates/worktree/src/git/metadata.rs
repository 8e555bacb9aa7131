//! Which parts of a git directory are frozen for a turn, and which are only borrowed.
//!
//! What git changes by replacing it (HEAD, index, refs) must be frozen, or the person's next commit would show through.
//! Objects never change and are large, so they are borrowed, as is anything unknown.

/// A place within git metadata.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metadata {
    /// A git directory itself.
    Top,
    /// Below `modules` or `worktrees`, on the way to further git directories.
    Nest,
    /// Frozen with everything below it.
    Whole,
}

impl Metadata {
    pub fn enter(self, has_head: bool) -> Self {
        if self == Self::Nest && has_head { Self::Top } else { self }
    }

    /// The place of a subdirectory; `None` if it is borrowed.
    pub fn child(self, name: &[u8]) -> Option<Self> {
        match (self, name) {
            (Self::Top, b"modules" | b"worktrees") => Some(Self::Nest),
            (
                Self::Top,
                b"refs" | b"reftable" | b"logs" | b"info" | b"sequencer" | b"rebase-merge" | b"rebase-apply",
            ) => Some(Self::Whole),
            (Self::Top, _) => None,
            (place, _) => Some(place),
        }
    }
}
