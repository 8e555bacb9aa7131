//! What is found when a turn's writes are captured.

use neuron_model::{Cancellation, Found, RelPath, Time, TreeId};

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
}

/// One ignored path as it was before the thread first wrote it, and as the thread has it. `before` is opaque when the
/// person has changed the path since, because its earlier content was never stored.
pub struct Included {
    pub path: RelPath,
    pub before: Found,
    pub after: Found,
}
