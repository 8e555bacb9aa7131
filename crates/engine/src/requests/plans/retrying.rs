//! Repeats a request's pass at making or applying a plan, until nothing is left that it could wait for.

use std::time::Instant;

use neuron_model::{Operation, Plan};

use crate::access::with_lock_for;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::reservations::Resource;
use crate::commits::capture::Asker;
use crate::commits::writing::Repositories;
use crate::editors::buffers::{Buffers, Unavailable};
use crate::editors::routing::{Unroutable, route};
use crate::plans::apply::apply;
use crate::plans::asking::with_answers;
use crate::plans::resources;
use crate::plans::verbs::{GitKnowledge, GitNeed};
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;

/// What came of one pass.
pub enum Pass<T> {
    Done(Answer<T>),
    /// Only the editor was in the way, and nothing was written. If that does not pass soon, this is the answer.
    EditorInTheWay(Unavailable, Answer<T>),
    /// The plan cannot be made or applied until git has answered.
    NeedsGit(GitNeed),
    /// The plan turned out to need these too, and another request has one of them.
    Needs(Vec<Resource>),
}

impl<T> Pass<T> {
    pub fn map<U>(self, convert: impl FnOnce(Answer<T>) -> Answer<U>) -> Pass<U> {
        match self {
            Self::Done(answer) => Pass::Done(convert(answer)),
            Self::EditorInTheWay(why, answer) => Pass::EditorInTheWay(why, convert(answer)),
            Self::NeedsGit(need) => Pass::NeedsGit(need),
            Self::Needs(resources) => Pass::Needs(resources),
        }
    }
}

/// Makes passes under the project's lock. Between two it asks git or waits for the editor, without the lock.
///
/// `pass` is given what the request is known to need, and what git has said so far.
pub fn until_done<T>(
    core: &Core,
    project: &Project,
    context: &Context,
    mut needs: Vec<Resource>,
    pass: impl Fn(&mut Locked<'_>, &[Resource], &GitKnowledge) -> Answer<Pass<T>>,
) -> Answer<T> {
    let (start, mut answers) = (Instant::now(), GitKnowledge::default());
    loop {
        let (changes_before, outcome) = with_lock_for(core, project, context, &needs, |locked| {
            let changes = project.editors.changes();
            let outcome = match locked.cancelled_by(context.cancellation(), |locked| pass(locked, &needs, &answers))? {
                // A repository that another operation is changing would give an answer that is soon untrue.
                Pass::NeedsGit(_) if locked.must_wait_for(&[Resource::Git]) => Pass::Needs(vec![Resource::Git]),
                outcome => outcome,
            };
            answers.forget_if_outdated(locked);
            Ok((changes, outcome))
        })?;
        match outcome {
            Pass::Done(answer) => return answer,
            Pass::Needs(more) => needs.extend(more),
            Pass::NeedsGit(need) => {
                let (journal, root) = (core.journal(project), &core.open_root(project)?);
                answers.ask(need, Asker { journal, root, cancellation: context.cancellation() })?;
            }
            Pass::EditorInTheWay(why, answer) => {
                let left = why.time_to_pass().checked_sub(start.elapsed());
                if !left.is_some_and(|left| project.editors.has_changed_within(changes_before, left)) {
                    return answer;
                }
            }
        }
    }
}

pub fn try_to_apply(
    locked: &mut Locked<'_>,
    buffers: Buffers<'_>,
    plan: Plan,
    key: Option<&str>,
) -> Answer<Pass<Operation>> {
    let needs = resources::of_history(locked.journal, plan.verb, &plan.history)?;
    if locked.must_wait_for(&needs) {
        return Ok(Pass::Needs(needs));
    }
    Ok(match route(&buffers, &plan) {
        Ok(routes) => Pass::Done(apply(locked, buffers, routes, plan, key)),
        Err(Unroutable { error, editor: Some(why) }) => Pass::EditorInTheWay(why, Err(error)),
        Err(Unroutable { error, editor: None }) => Pass::Done(Err(error)),
    })
}

/// What a look at a kept plan has found.
pub enum Kept<T> {
    /// The request has this answer, and writes nothing.
    Answered(T),
    NeedsGit(GitNeed),
    /// Nothing speaks against the plan but, perhaps, its paths and the editors.
    Ready(Box<Plan>),
}

impl<T> Kept<T> {
    /// For a plan that nothing known speaks against. `git` is what git has said of the repositories, if it has been asked.
    pub fn not_refused(plan: Plan, git: Option<Repositories>) -> Self {
        if git.is_some() || plan.history.git.is_empty() {
            Self::Ready(Box::new(plan))
        } else {
            Self::NeedsGit(GitNeed::Comparison(plan.history.git))
        }
    }

    /// Goes on with `ready` if the plan is ready.
    pub fn into_pass(self, ready: impl FnOnce(Plan) -> Answer<Pass<T>>) -> Answer<Pass<T>> {
        match self {
            Self::Answered(answer) => Ok(Pass::Done(Ok(answer))),
            Self::NeedsGit(need) => Ok(Pass::NeedsGit(need)),
            Self::Ready(plan) => ready(*plan),
        }
    }
}

/// Has `look` look at a kept plan, and reads the buffers of one that is ready.
pub fn with_buffers_of_kept<'a, T>(
    locked: &mut Locked<'a>,
    needs: &[Resource],
    look: impl Fn(&Locked<'a>) -> Answer<Kept<T>>,
) -> Answer<(Kept<T>, Buffers<'a>)> {
    with_answers(locked, needs, &[], |locked, buffers| {
        let kept = look(locked)?;
        if let Kept::Ready(plan) = &kept {
            for action in &plan.actions {
                buffers.state_of(&action.path);
            }
        }
        Ok(kept)
    })
}
