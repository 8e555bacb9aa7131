//! Kills, races, mistakes and restarts.

mod bad_input;
mod crashes;
mod daemon;
mod soak;
