//! Compares the project with a plan before writing, and with the receipts afterwards.

use std::time::SystemTime;

use neuron_model::{Action, OpId, Operation, RelPath, Result, Verification};
use neuron_store_db::Trust;
use neuron_worktree::{Root, Taking};
use rayon::prelude::*;

use crate::Site;
use crate::intent::Intent;
use crate::site::PARALLEL;

/// The paths that are not as `actions` expect. For the others, the store now holds a copy that has been read back.
pub fn check(site: Site<'_>, actions: &[Action]) -> Result<Vec<RelPath>> {
    let jobs = Intent::new(OpId::default(), actions.to_vec()).jobs();
    let stale = jobs.par_iter().with_min_len(PARALLEL).map(|job| {
        let Action { path, expected, .. } = &job.action;
        // A path under a parent that is gone, or has become a link, would pass for absent.
        let anchored = expected.is_some() || site.parent(&job.staged).is_ok();
        let holds = anchored && site.look(path, Taking::Into(site.store, Trust::Nothing))?.is(expected.as_ref());
        Ok((!holds).then(|| path.clone()))
    });
    stale.filter_map(Result::transpose).collect()
}

/// Reads back the paths that an operation saved. A path that cannot be read does not match.
pub fn verify(root: &Root, operation: &Operation) -> Verification {
    let differs =
        |action: &&Action| !root.look(&action.path, Taking::HashOnly).is_ok_and(|now| now.is(action.target.as_ref()));
    let actions = operation
        .receipts
        .par_iter()
        .with_min_len(PARALLEL)
        .filter(|receipt| receipt.saved)
        .map(|receipt| &receipt.action);
    let mismatched = actions.filter(differs).map(|action| action.path.clone()).collect();
    Verification { at: SystemTime::now().into(), mismatched }
}
