//! How content is cut up and laid out in packs, and what the store remembers of it in memory.

pub mod caches;
pub mod chunker;
pub mod flaws;
pub mod object;
pub mod pending;
