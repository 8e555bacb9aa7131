//! A turn from its beginning until it is published, held or set aside.
//!
//! Which step follows which is decided by the state machine in `neuron_model::lifecycle`. [`lifecycle`] carries out its
//! effects.

pub mod capture;
pub mod conflicts;
pub mod continuing;
pub mod git_work;
pub mod interludes;
pub mod lifecycle;
pub mod merging;
pub mod recovery;
pub mod resolve;
pub mod scratch_drops;
pub mod sessions;
pub mod starting;
mod unlocking;
