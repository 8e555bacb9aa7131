//! What git has worked out for a plan: its actions on repositories, and why others are left out.

use neuron_model::{GitActions, History, RelPath, Warning, WarningCode};

use crate::vcs::findings::in_repository;

/// How much of a turn's files lands.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Part,
}

#[derive(Clone, Default)]
pub struct Prepared {
    pub actions: Vec<GitActions>,
    pub warnings: Vec<Warning>,
}

impl Prepared {
    pub fn add_to(&self, history: &mut History) {
        history.git.clone_from(&self.actions);
        history.warnings.extend(self.warnings.iter().cloned());
    }
}

/// `why` completes the sentence after "because".
pub(super) fn left_alone(repository: &RelPath, why: impl std::fmt::Display) -> Warning {
    let message = format!("Git's branches and index{} stay as they are, because {why}.", in_repository(repository));
    Warning::new(WarningCode::GitLeftAlone, message, Vec::new())
}
