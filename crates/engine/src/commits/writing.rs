//! The last step of an operation: its actions on repositories.
//!
//! The operation's files stay whatever becomes of them: if the repository has changed in between, a turn's commits wait on
//! their ref. Whatever runs git here is called without the project's lock.

use std::time::Duration;
use std::{fs, io};

use neuron_git::{Git, Repository};
use neuron_model::{Cancellation, GitActions, Move, NewRepository, OpId, RelPath, Warning};
use neuron_store_db::Store;
use neuron_worktree::Root;

use super::landing::{waiting_part, waiting_warning};
use super::objects::import;
use super::prepared::left_alone;

/// Each of these commands takes a moment. The next operation on a repository waits for them, so one that hangs is killed.
const TIME_LIMIT: Duration = Duration::from_secs(60);

fn git_at(root: &Root, dir: &RelPath) -> Option<Git> {
    // An operation that has begun runs to its end.
    Git::at(&root.join(dir), &Cancellation::default()).map(|git| git.within(TIME_LIMIT))
}

/// How the repositories compare with what a plan that was made earlier expects.
#[derive(Clone, Copy, PartialEq)]
pub enum Repositories {
    AsExpected,
    Changed,
}

pub fn compare_with(root: &Root, planned: &[GitActions]) -> Repositories {
    let is_as_expected = |actions: &GitActions| -> io::Result<bool> {
        let Some(git) = git_at(root, &actions.repository) else { return Ok(creation(actions).is_some()) };
        let index = if actions.index.is_empty() { Default::default() } else { git.index()? };
        Ok(creation(actions).is_none()
            && git.state()?.obstacle(actions).is_none()
            && actions.index.iter().all(|(path, moved)| moved.allows(&index.entry(path)))
            && git.missing(&actions.needed_objects())?.is_empty())
    };
    if planned.iter().all(|actions| is_as_expected(actions).unwrap_or(false)) {
        Repositories::AsExpected
    } else {
        Repositories::Changed
    }
}

/// Makes the actions of the operation `id`. Returns those that were made, and the warnings that say why others were not.
pub fn carry_out_all(store: &Store, root: &Root, id: OpId, planned: &[GitActions]) -> (Vec<GitActions>, Vec<Warning>) {
    let (message, mut made, mut warnings) = (format!("neuron-store: {id}"), Vec::new(), Vec::new());
    for actions in planned {
        let mut done = GitActions {
            repository: actions.repository.clone(),
            objects: actions.objects.clone(),
            ..GitActions::default()
        };
        if let Err(why) = carry_out(store, root, actions, &message, &mut done) {
            let instead = Some(waiting_part(actions)).filter(|part| part.fallback.is_some() && done.is_empty());
            let instead = instead.filter(|part| carry_out(store, root, part, &message, &mut done).is_ok());
            warnings.push(match instead {
                Some(instead) => waiting_warning(&actions.repository, why, Some(&instead)),
                None if done.is_empty() => left_alone(&actions.repository, why),
                None => partly_done(&actions.repository, why),
            });
        }
        made.extend(Some(done).filter(|done| !done.is_empty() || !done.turns.is_empty()));
    }
    (made, warnings)
}

/// Removes the lock that a killed `commit` has left on the index of the project's own repository.
pub fn release_abandoned_lock(root: &Root) {
    if let Some(Err(error)) = Repository::at(root.path()).map(|repository| repository.remove_abandoned_lock()) {
        tracing::warn!("git's index may still be locked: {error}");
    }
}

fn partly_done(repository: &RelPath, why: io::Error) -> Warning {
    let message = format!(
        "Only a part of the change to git{} was made, because {why}.",
        crate::vcs::findings::in_repository(repository)
    );
    Warning { message, ..left_alone(repository, "") }
}

fn creation(actions: &GitActions) -> Option<&NewRepository> {
    actions.existence.as_ref()?.target.as_ref()
}

fn carry_out(store: &Store, root: &Root, actions: &GitActions, message: &str, done: &mut GitActions) -> io::Result<()> {
    let dir = &actions.repository;
    let removal = actions.existence.as_ref().and_then(|existence| existence.expected.as_ref());
    match (creation(actions), git_at(root, dir)) {
        (Some(new), _) => {
            let git = create(root, actions, new)?.within(TIME_LIMIT);
            done.existence =
                Move::between(None, Some(NewRepository { config: Some(git.config_hash()?), ..new.clone() }));
            import(store, &git, &actions.objects, &Cancellation::default())?;
            git.carry_out(actions, message, done)?;
        }
        (None, Some(git)) => git.carry_out(actions, message, done)?,
        // A crash came while the repository was being removed.
        (None, None) if removal.is_some() => *done = GitActions { existence: None, ..actions.clone() },
        (None, None) => return Err(io::Error::other("there is no git checkout there")),
    }
    if let Some(created) = removal {
        Git::remove(&root.join(dir))?;
        done.existence.clone_from(&actions.existence);
        let made = std::iter::once(dir.clone()).chain(dir.ancestors());
        for dir in made.take_while(|dir| created.new_directory.as_ref().is_some_and(|top| dir.is_within(top))) {
            // A directory that has other files stays.
            let _ = fs::remove_dir(root.join(&dir));
        }
    }
    done.turns.clone_from(&actions.turns);
    done.copies.clone_from(&actions.copies);
    Ok(())
}

fn create(root: &Root, actions: &GitActions, new: &NewRepository) -> io::Result<Git> {
    let mut dir = RelPath::root();
    // Each directory is opened without following links, so that no link leads the repository out of the project.
    for name in actions.repository.components() {
        let parent = root.join(&dir);
        dir = dir.join(name);
        if root.dir(&dir)?.is_none() {
            fs::create_dir(root.join(&dir))?;
            fs::set_permissions(root.join(&dir), parent.metadata()?.permissions())?;
        }
    }
    let branch =
        actions.head.as_ref().and_then(|head| head.expected.branch.clone()).unwrap_or_else(|| "refs/heads/main".into());
    Git::create(&root.join(&dir), new, &branch)
}
