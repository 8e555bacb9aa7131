//! What happens to a view between turns: moving it to a snapshot, capturing it, and keeping its scratch.

pub mod earlier_scratch;
mod entries;
mod include;
pub mod invalidation;
mod prune;
pub mod rebase;
mod revalidate;
mod scratch;
mod seal;
mod storing;
mod undo_scratch;
