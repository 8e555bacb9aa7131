//! Plans, and the operations that apply them. Nothing else writes a project.

pub mod apply;
pub mod asking;
pub mod attempts;
pub mod cancelled;
pub mod describe;
pub mod exclusions;
mod git_steps;
pub mod meanwhile;
pub mod merge_rules;
pub mod planning;
pub mod recovery;
pub mod resources;
pub mod verbs;
