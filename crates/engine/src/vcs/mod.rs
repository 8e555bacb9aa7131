//! What version control has to do with turns and plans.
//!
//! Nothing that a turn does to metadata is published. Its commits are kept with it, and git gives some review reasons.
//! Where git fails, the turn is held with `git_failed`: a failure never counts as "nothing found".

pub mod branches;
pub mod capture;
mod deletions;
mod discards;
pub mod findings;
pub mod guard;
pub mod ignored;
pub mod other_branch;
pub mod replica;
