//! What is found when a turn's writes are captured.

use std::cmp::Reverse;

use neuron_model::{Cancellation, Found, RelPath, Time, TreeId};

use crate::tracking::{Class, Observed, Written};

/// Bounds the time that storing a workspace's files can take.
#[derive(Clone)]
pub struct CaptureLimit {
    /// The most bytes to read. Holes count, since a file's hash covers them.
    pub bytes: u64,
    pub cancellation: Cancellation,
}

impl Default for CaptureLimit {
    fn default() -> Self {
        Self { bytes: u64::MAX, cancellation: Cancellation::default() }
    }
}

impl CaptureLimit {
    /// The limit for a second attempt after a cancellation.
    pub fn quick() -> Self {
        Self { bytes: Cancellation::QUICK_BYTES, ..Self::default() }
    }

    /// The largest of `files`, as many as must be left out for the rest to be within the limit. Each comes with its size.
    pub fn excess<T>(&self, mut files: Vec<(T, u64)>) -> impl Iterator<Item = T> + use<T> {
        files.sort_by_key(|&(_, size)| Reverse(size));
        let mut room = self.bytes;
        while let Some((_, size)) = files.pop_if(|(_, size)| *size <= room) {
            room -= size;
        }
        files.into_iter().map(|(file, _)| file)
    }

    /// What may end the reading of files with these sizes. A quick read is finished in spite of a cancellation.
    pub fn cancellation_for(&self, sizes: impl Iterator<Item = u64>) -> Cancellation {
        let is_quick = sizes.fold(0, u64::saturating_add) <= Cancellation::QUICK_BYTES;
        if is_quick { Cancellation::default() } else { self.cancellation.clone() }
    }
}

/// What a turn wrote.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The manifest of the tracked files.
    pub result: TreeId,
    /// The topmost ignored paths that the turn wrote, sorted.
    pub scratch: Vec<RelPath>,
    /// The directories in which the turn made a git repository.
    pub new_repositories: Vec<RelPath>,
    /// Whether something that the base tracks was written, even if it ended up the same.
    pub rewrote: bool,
    /// When a file of the result was last written in this turn.
    pub written: Time,
    /// The files that the [`CaptureLimit`] left out, sorted. A new one is scratch, and any other is as in the base.
    pub left_out: Vec<RelPath>,
}

impl Capture {
    /// The capture of a turn that began at `base` and wrote nothing.
    pub fn unchanged(base: TreeId) -> Self {
        Self {
            result: base,
            scratch: Vec::new(),
            new_repositories: Vec::new(),
            rewrote: false,
            written: Time(0),
            left_out: Vec::new(),
        }
    }

    /// Notes what a path's class means for `scratch`, `new_repositories` and `rewrote`.
    pub fn note(&mut self, observed: &Observed<'_>, class: Class<'_>) {
        let is_in_base = observed.base.is_some();
        match class {
            Class::Metadata | Class::Unchanged(_) | Class::Untracked => {}
            Class::NewRepository => self.new_repositories.push(observed.path.parent()),
            Class::Scratch => self.scratch.push(observed.path.clone()),
            Class::Deleted | Class::File => self.rewrote |= is_in_base,
            Class::Directory { .. } => self.rewrote |= is_in_base && observed.written == Written::Replaced,
        }
    }

    /// Notes that the limit leaves a file out. The file is then scratch if it is new, and otherwise as in the base.
    pub fn leave_out(&mut self, observed: &Observed<'_>) {
        self.left_out.push(observed.path.clone());
        if observed.base.is_none() {
            self.scratch.push(observed.path.clone());
        }
    }

    /// Puts the lists in order, once every path has been noted.
    pub fn sort(&mut self) {
        self.scratch.sort();
        self.left_out.sort();
    }
}

/// One ignored path as it was before the thread first wrote it, and as the thread has it. `before` is opaque when the
/// person has changed the path since, because its earlier content was never stored.
pub struct Included {
    pub path: RelPath,
    pub before: Found,
    pub after: Found,
}
