//! The last step of an operation: its actions on repositories.
//!
//! The batch that commits the operation's files also puts it on the agenda, and it stays there until this step has been
//! recorded. So a crash leaves the step to recovery, which makes the same actions again. The files stay whatever becomes of
//! it: if the repository has changed in between, a turn's commits wait on their ref.

use std::time::Duration;
use std::{fs, io};

use neuron_git::{Git, Repository};
use neuron_journal::Durability;
use neuron_model::{Cancellation, GitActions, History, Move, NewRepository, Operation, RelPath, Result};

use super::landing::{waiting_part, waiting_warning};
use super::objects::import;
use super::preparing::left_alone;
use crate::projects::locked::Locked;

/// Each of these commands takes a moment. They run under the project's lock, so one that hangs is killed.
const TIME_LIMIT: Duration = Duration::from_secs(60);

fn git_at(locked: &Locked<'_>, dir: &RelPath) -> Option<Git> {
    // An operation that has begun runs to its end.
    Git::at(&locked.root.join(dir), &Cancellation::default()).map(|git| git.within(TIME_LIMIT))
}

/// Whether a repository is no longer as a plan that was made earlier expects.
pub fn has_changed_since(locked: &Locked<'_>, history: &History) -> bool {
    let is_as_expected = |actions: &GitActions| -> io::Result<bool> {
        let Some(git) = git_at(locked, &actions.repository) else { return Ok(creation(actions).is_some()) };
        let index = if actions.index.is_empty() { Default::default() } else { git.index()? };
        Ok(creation(actions).is_none()
            && git.state()?.obstacle(actions).is_none()
            && actions.index.iter().all(|(path, moved)| moved.allows(&index.entry(path)))
            && git.missing(&actions.needed_objects())?.is_empty())
    };
    history.git.iter().any(|actions| !is_as_expected(actions).unwrap_or(false))
}

/// Makes the actions of each operation on the agenda. Returns the newest of those operations.
pub fn complete_git_steps(locked: &Locked<'_>) -> Result<Option<Operation>> {
    let mut newest = None;
    for id in locked.journal.agenda()?.git_steps {
        let mut operation: Operation = locked.journal.require(&id)?;
        let (message, mut warnings) = (format!("neuron-store: {id}"), Vec::new());
        for actions in std::mem::take(&mut operation.history.git) {
            let mut done = GitActions {
                repository: actions.repository.clone(),
                objects: actions.objects.clone(),
                ..GitActions::default()
            };
            if let Err(why) = carry_out(locked, &actions, &message, &mut done) {
                let instead = Some(waiting_part(&actions)).filter(|part| part.fallback.is_some() && done.is_empty());
                let instead = instead.filter(|part| carry_out(locked, part, &message, &mut done).is_ok());
                warnings.push(match instead {
                    Some(instead) => waiting_warning(&actions.repository, why, Some(&instead)),
                    None if done.is_empty() => left_alone(&actions.repository, why),
                    None => partly_done(&actions.repository, why),
                });
            }
            operation.history.git.extend(Some(done).filter(|done| !done.is_empty() || !done.turns.is_empty()));
        }
        locked.journal.write(Durability::Synced, |edit| edit.record_git_step(&mut operation, warnings))?;
        newest = Some(operation);
    }
    Ok(newest)
}

/// Removes the lock that a killed `commit` has left on the index of the project's own repository.
pub fn release_abandoned_lock(locked: &Locked<'_>) {
    if let Some(Err(error)) = Repository::at(locked.root.path()).map(|repository| repository.remove_abandoned_lock()) {
        tracing::warn!("git's index may still be locked: {error}");
    }
}

fn partly_done(repository: &RelPath, why: io::Error) -> neuron_model::Warning {
    let message = format!(
        "Only a part of the change to git{} was made, because {why}.",
        crate::vcs::findings::in_repository(repository)
    );
    neuron_model::Warning { message, ..left_alone(repository, "") }
}

fn creation(actions: &GitActions) -> Option<&NewRepository> {
    actions.existence.as_ref()?.target.as_ref()
}

fn carry_out(locked: &Locked<'_>, actions: &GitActions, message: &str, done: &mut GitActions) -> io::Result<()> {
    let dir = &actions.repository;
    let removal = actions.existence.as_ref().and_then(|existence| existence.expected.as_ref());
    match (creation(actions), git_at(locked, dir)) {
        (Some(new), _) => {
            let git = create(locked, actions, new)?.within(TIME_LIMIT);
            done.existence =
                Move::between(None, Some(NewRepository { config: Some(git.config_hash()?), ..new.clone() }));
            import(locked.store(), &git, &actions.objects, &Cancellation::default())?;
            git.carry_out(actions, message, done)?;
        }
        (None, Some(git)) => git.carry_out(actions, message, done)?,
        // A crash came while the repository was being removed.
        (None, None) if removal.is_some() => *done = GitActions { existence: None, ..actions.clone() },
        (None, None) => return Err(io::Error::other("there is no git checkout there")),
    }
    if let Some(created) = removal {
        Git::remove(&locked.root.join(dir))?;
        done.existence.clone_from(&actions.existence);
        let made = std::iter::once(dir.clone()).chain(dir.ancestors());
        for dir in made.take_while(|dir| created.new_directory.as_ref().is_some_and(|top| dir.is_within(top))) {
            // A directory that has other files stays.
            let _ = fs::remove_dir(locked.root.join(&dir));
        }
    }
    done.turns.clone_from(&actions.turns);
    done.copies.clone_from(&actions.copies);
    Ok(())
}

fn create(locked: &Locked<'_>, actions: &GitActions, new: &NewRepository) -> io::Result<Git> {
    let mut dir = RelPath::root();
    // Each directory is opened without following links, so that no link leads the repository out of the project.
    for name in actions.repository.components() {
        let parent = locked.root.join(&dir);
        dir = dir.join(name);
        if locked.root.dir(&dir)?.is_none() {
            fs::create_dir(locked.root.join(&dir))?;
            fs::set_permissions(locked.root.join(&dir), parent.metadata()?.permissions())?;
        }
    }
    let branch =
        actions.head.as_ref().and_then(|head| head.expected.branch.clone()).unwrap_or_else(|| "refs/heads/main".into());
    Git::create(&locked.root.join(&dir), new, &branch)
}
