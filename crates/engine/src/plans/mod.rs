//! Plans, and the operations that apply them. Nothing else writes a project.

pub mod apply;
pub mod attempts;
pub mod cancelled;
pub mod describe;
pub mod exclusions;
pub mod meanwhile;
pub mod merge_rules;
pub mod planning;
pub mod recovery;
pub mod verbs;
