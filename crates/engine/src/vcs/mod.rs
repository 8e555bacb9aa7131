//! What version control has to do with turns and plans.
//!
//! No plan writes metadata as files, and git gives some review reasons. The module `commits` has a turn's own git work.
//! Where git fails, the turn is held with `git_failed`: a failure never counts as "nothing found".

pub mod branches;
pub mod deletions;
pub mod discards;
pub mod findings;
pub mod guard;
pub mod ignored;
pub mod other_branch;
pub mod replica;
