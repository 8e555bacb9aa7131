//! Lets another thread watch a snapshot, and cancel it.

use std::sync::atomic::AtomicU64;

use neuron_model::Cancellation;

/// How far a snapshot has got; another thread may watch it.
#[derive(Default)]
pub struct Progress {
    pub files: AtomicU64,
    /// The size of the files that had to be read.
    pub bytes: AtomicU64,
    /// The number of files last time, or 0.
    pub expected: AtomicU64,
    /// The flag with which the watching thread can end the snapshot.
    pub cancellation: Cancellation,
}
