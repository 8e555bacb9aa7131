//! Gets a merge or a plan the answers that it needs of other programs, without holding the project's lock meanwhile.
//!
//! Which buffers and repositories a plan concerns is known only once it has been made. So it is made, the lock is released
//! for the questions that came up, and it is made again from the project as it is then.

use neuron_model::RelPath;

use super::recovery::recover_operations_if_needed;
use crate::base::Answer;
use crate::base::reservations::{Awaited, Resource};
use crate::editors::buffers::Buffers;
use crate::projects::heads::Heads;
use crate::projects::locked::Locked;
use crate::projects::waiting::recent_git_step;

/// Returns once nobody else has any of `needs`. This may release the project's lock.
pub fn wait_until_free(locked: &mut Locked<'_>, needs: &[Resource]) -> Answer<()> {
    while locked.must_wait_for(needs) || recent_git_step(locked.core, locked.project).is_some() {
        locked.wait_for(needs)?;
        recover_operations_if_needed(locked)?;
    }
    Ok(())
}

/// Runs `work` until it has had every buffer and every HEAD that it asked for, and has met nothing that another request
/// has reserved. Returns the outcome of that last run, and the buffers that it saw. The lock has been held since it began.
///
/// `work` must be safe to repeat, and must read the journal afresh each time. It does not run while another request has one
/// of `needs`. The buffers of the `likely` paths are read before its first run, which usually saves a second.
pub fn with_answers<'a, T>(
    locked: &mut Locked<'a>,
    needs: &[Resource],
    likely: &[&RelPath],
    mut work: impl FnMut(&mut Locked<'a>, &Buffers<'a>) -> Answer<T>,
) -> Answer<(T, Buffers<'a>)> {
    let mut awaited = needs.to_vec();
    loop {
        wait_until_free(locked, &awaited)?;
        locked.heads = Heads::default();
        let buffers = locked.buffers()?;
        buffers.expect_reads(likely);
        // Answers stay true only until another request gets the editors, so all are asked for again after any wait.
        awaited = loop {
            let outcome = buffers.is_complete().then(|| work(locked, &buffers));
            let wanted = [needs, &buffers.resources()].concat();
            if locked.must_wait_for(&wanted) {
                break wanted;
            }
            if let Some(outcome) = outcome.filter(|_| buffers.is_complete() && locked.heads.is_complete()) {
                return Ok((outcome?, buffers));
            }
            ask(locked, &buffers, wanted)?;
        };
    }
}

/// Answers the open questions with the lock released. The threads and the editors among `wanted` are reserved meanwhile.
fn ask(locked: &mut Locked<'_>, buffers: &Buffers<'_>, mut wanted: Vec<Resource>) -> Answer<()> {
    let (core, project) = (locked.core, locked.project);
    wanted.retain(|resource| matches!(resource, Resource::Thread(_) | Resource::Editors));
    let reservation = locked.reserve(&wanted, Awaited::Answer);
    let mut heads = std::mem::take(&mut locked.heads);
    locked.released(|| {
        heads.ask_git();
        buffers.read_missing(&reservation);
    });
    locked.heads = heads;
    core.refuse_if_out_of_service(project)?;
    Ok(recover_operations_if_needed(locked)?)
}
