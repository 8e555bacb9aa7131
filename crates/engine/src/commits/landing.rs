//! Fits a turn's git work to the person's repository as it is now. Where that cannot be done, the turn's commits wait on a
//! ref of their own, and its files land all the same.

use std::collections::HashSet;
use std::io;

use neuron_git::{Copies, Git, State, short_name};
use neuron_model::{
    Bytes, Content, Entry, GitActions, GitChange, GitState, IndexEntry, KeptRepository, Move, RefMove, RefValue,
    Remedy, Turn, TurnId, Warning, is_remote_ref,
};

use super::capture::Asker;
use super::change::{Replicas, WAITING_REFS};
use super::objects::{ensure_objects, store_directory};
use super::prepared::{Extent, Prepared, left_alone};
use crate::vcs::replica::{Parts, replica};

fn obstacle<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

fn object_of(value: &Option<RefValue>) -> Option<&str> {
    value.as_ref()?.object()
}

pub fn prepare<'a>(
    asker: Asker<'_>,
    turn: &Turn,
    kept: impl Iterator<Item = &'a KeptRepository>,
    extent: Extent,
) -> Prepared {
    let mut prepared = Prepared::default();
    for kept in kept.filter(|kept| kept.work.state != GitState::Landed) {
        let mut instead = None;
        let actions = land(asker, turn, kept, extent, &mut instead).map(Some).unwrap_or_else(|why| {
            prepared.warnings.push(waiting_warning(&kept.work.repository, why, instead.as_ref()));
            instead
        });
        prepared.actions.extend(actions.filter(|actions| !actions.is_empty() || !actions.turns.is_empty()));
    }
    prepared
}

/// Says that a turn's git work does not land, and where `instead` leaves its commits.
pub(super) fn waiting_warning(
    repository: &neuron_model::RelPath,
    why: io::Error,
    instead: Option<&GitActions>,
) -> Warning {
    let mut warning = left_alone(repository, why).with_remedy(Remedy::AcceptCommits);
    if let Some((name, _)) = instead.and_then(|actions| actions.fallback.as_ref()) {
        warning.message += &format!(" The turn's commits wait on {name}.");
    }
    warning
}

/// What is left of `actions` if they cannot land: the remote-tracking refs, and the ref on which the commits wait.
pub(super) fn waiting_part(actions: &GitActions) -> GitActions {
    let mut part = GitActions { fallback: actions.fallback.clone(), ..actions.remote_part() };
    if let Some(waiting) = actions.fallback.as_ref().filter(|(_, moved)| moved.expected != moved.target) {
        part.refs.insert(0, waiting.clone());
        let waits =
            |(turn, state): &(TurnId, Move<GitState>)| (*turn, Move { target: GitState::Waiting, ..state.clone() });
        part.turns = actions.turns.iter().map(waits).collect();
    }
    part
}

/// The actions that make the turn's work land. If it cannot, `instead` has what is to be done then.
fn land(
    asker: Asker<'_>,
    turn: &Turn,
    kept: &KeptRepository,
    extent: Extent,
    instead: &mut Option<GitActions>,
) -> io::Result<GitActions> {
    let (store, workdir) = (asker.journal.store(), asker.root.join(&kept.work.repository));
    let (GitChange { mut actions, is_unfinished }, own_commits) = match &kept.change {
        Some(change) => (change.clone(), kept.own_commits.clone()),
        None if kept.since.is_none() && kept.objects.is_some() => {
            return obstacle("the turn's record does not say how they were before");
        }
        None => Replicas::of(store, kept, Parts::All, asker.cancellation)?.change(store, turn, kept)?,
    };
    actions.turns = vec![(turn.id, Move { expected: kept.work.state, target: GitState::Landed })];
    actions.copies = own_commits.iter().filter(|commit| !kept.own_commits.contains(commit)).cloned().collect();
    let refuse_unless_whole = || match extent {
        _ if is_unfinished => obstacle("the turn left a merge or a rebase unfinished"),
        Extent::Part => obstacle("only a part of the turn is accepted"),
        Extent::Whole => Ok(()),
    };
    let own = own_commits.into_iter().collect();
    if actions.existence.is_some() {
        refuse_unless_whole()?;
        if workdir.join(".git").symlink_metadata().is_ok() {
            return obstacle("you have made a repository there too");
        }
        return sign_in_new_repository(asker, kept, actions, own);
    }

    let Some(git) = Git::at(&workdir, asker.cancellation) else { return obstacle("there is no git checkout there") };
    ensure_objects(store, &git, &actions, asker.cancellation)?;
    let state = git.state()?;
    actions.fallback = waiting_ref(turn.id, &actions, &state);
    actions.refs.retain(|moved| {
        state.refs.get(&moved.0) != moved.1.target.as_ref() && (!is_remote_ref(&moved.0) || state.allows(moved))
    });
    *instead = Some(waiting_part(&actions));
    refuse_unless_whole()?;
    if state.is_mid_operation && (actions.local_refs().next().is_some() || actions.head.is_some()) {
        return obstacle("a merge or a rebase is under way");
    }

    let mut fitter = Fitter { git: &git, state: &state, own, copies: Copies::new() };
    fitter.fit_refs(&mut actions)?;
    if let Some(why) = state.obstacle(&actions) {
        return obstacle(why);
    }
    fit_index(asker, kept, &git, &mut actions)?;
    if git.repository.signs_commits()? {
        let landed = state.refs.iter().filter(|(name, _)| !name.starts_with(WAITING_REFS.as_bytes()));
        let known = landed.filter_map(|(_, value)| value.object()).chain(state.position.commit.as_deref());
        fitter.sign(&mut actions, known.collect())?;
    }
    if let Some((name, Move { expected: waiting @ Some(_), .. })) = actions.fallback.clone() {
        actions.refs.push((name, Move { expected: waiting, target: None }));
        actions.refs.sort_by(|a, b| a.0.cmp(&b.0));
    }
    Ok(actions)
}

/// The move that makes a ref of the turn's own name its newest commit. `None` if it has brought no commit.
fn waiting_ref(turn: TurnId, actions: &GitActions, state: &State) -> Option<RefMove> {
    let head = actions.head.as_ref().filter(|head| head.expected.commit != head.target.commit);
    let stash = actions
        .stashes
        .as_ref()
        .and_then(|stashes| stashes.target.first().filter(|top| !stashes.expected.contains(top)));
    let tip = (head.and_then(|head| head.target.commit.as_deref()))
        .or_else(|| actions.local_refs().find_map(|(_, moved)| object_of(&moved.target)))
        .or(stash.map(|stash| &*stash.commit))?;
    let target = RefValue::Object(tip.into());
    // The linked worktrees of a repository share its refs, and each numbers its own turns.
    let mut names = (1..).map(|number| {
        Bytes::from(&*if number == 1 {
            format!("{WAITING_REFS}{turn}")
        } else {
            format!("{WAITING_REFS}{turn}-{number}")
        })
    });
    let name = names.find(|name| state.refs.get(name).is_none_or(|now| *now == target))?;
    let expected = state.refs.get(&name).cloned();
    Some((name, Move { expected, target: Some(target) }))
}

/// The repository does not exist yet, so its commits are signed in a replica, whose objects are then stored.
fn sign_in_new_repository(
    asker: Asker<'_>,
    kept: &KeptRepository,
    mut actions: GitActions,
    own: HashSet<String>,
) -> io::Result<GitActions> {
    let store = asker.journal.store();
    if own.is_empty() || !neuron_git::signs_commits_by_default()? {
        return Ok(actions);
    }
    let replica = replica(store, kept.metadata, None, Parts::All, asker.cancellation)?;
    let state = State::default();
    Fitter { git: replica.git(), state: &state, own, copies: Copies::new() }.sign(&mut actions, Vec::new())?;
    let objects =
        Entry::Dir { tree: store_directory(store, &replica.git().repository.common_dir.join("objects"))?, mode: 0o700 };
    let metadata = store.tree(kept.metadata)?;
    let rest = metadata.entries().iter().filter(|(name, _)| **name != *b"objects").cloned();
    actions.objects = vec![store.put_tree(rest.chain([("objects".into(), objects)]).collect())?];
    Ok(actions)
}

struct Fitter<'a> {
    git: &'a Git,
    state: &'a State,
    /// The commits that may be rewritten: those that the turn made, and their copies.
    own: HashSet<String>,
    copies: Copies,
}

impl Fitter<'_> {
    /// Puts the turn's commits on top of those that the person has made meanwhile, and has HEAD expected where it is now.
    fn fit_refs(&mut self, actions: &mut GitActions) -> io::Result<()> {
        let now = &self.state.position.clone();
        let persons_commit =
            actions.head.as_ref().filter(|head| head.expected.branch == now.branch && head.expected != *now).cloned();
        for (name, moved) in actions.refs.iter_mut().filter(|(name, _)| name.starts_with(b"refs/heads/")) {
            let at_present = self.state.refs.get(name).cloned();
            // A branch that the turn began at HEAD goes on from the person's commits too.
            let branched_off = persons_commit
                .as_ref()
                .filter(|head| head.target.branch.as_ref() == Some(name) && moved.expected.is_none());
            let (base, onto) = match branched_off {
                Some(head) if at_present.is_none() => (head.expected.commit.as_deref(), now.commit.as_deref()),
                _ if at_present == moved.expected => continue,
                _ => (object_of(&moved.expected), object_of(&at_present)),
            };
            let tip = self.replay(&short_name(name), [base, object_of(&moved.target), onto])?;
            *moved = Move { expected: at_present, target: Some(RefValue::Object(tip)) };
        }
        self.follow_copies(actions.refs.iter_mut().filter(|(name, _)| name.starts_with(b"refs/tags/")))?;
        actions.refs.retain(|(_, moved)| moved.expected != moved.target);

        self.fit_head(actions)?;
        self.note_copies(actions);
        Ok(())
    }

    fn fit_head(&mut self, actions: &mut GitActions) -> io::Result<()> {
        let now = &self.state.position.clone();
        let Some(head) = actions.head.as_mut().filter(|head| head.expected != *now) else { return Ok(()) };
        let moved = actions.refs.iter().find(|(name, _)| Some(name) == head.target.branch.as_ref());
        head.target.commit = match moved {
            _ if head.target == *now => now.commit.clone(),
            _ if head.expected.branch != now.branch => return obstacle("you have switched branch"),
            Some((_, moved)) => object_of(&moved.target).map(Into::into),
            None if head.target.branch != now.branch => {
                return obstacle("you have committed on the branch that the turn left");
            }
            None if now.branch.is_some() => now.commit.clone(),
            None => Some(self.replay("HEAD", [&head.expected, &head.target, now].map(|side| side.commit.as_deref()))?),
        };
        head.expected = now.clone();
        Ok(())
    }

    /// Replays the commits from `base` to `tip` on `onto`, and returns the new tip.
    fn replay(&mut self, name: &str, commits: [Option<&str>; 3]) -> io::Result<String> {
        let both_moved = || obstacle(format!("you and the turn have both moved {name}"));
        let [Some(base), Some(tip), Some(onto)] = commits else { return both_moved() };
        if !self.git.commits(&[base], &[tip])?.is_empty() {
            return both_moved();
        }
        if self.git.commits(&[onto], &[tip])?.is_empty() && self.git.commits(&[base], &[onto])?.is_empty() {
            return Ok(tip.into());
        }
        let mut line = Vec::new();
        for (commit, parents) in self.git.commits(&[tip], &[base, onto])? {
            match <[String; 1]>::try_from(parents) {
                Ok([parent]) if self.own.contains(&commit) => line.push((commit, parent)),
                _ => return both_moved(),
            }
        }
        match self.git.replay(&line, onto, &mut self.copies)? {
            Some(tip) => Ok(tip),
            None => obstacle(format!("the turn's commits conflict with yours on {name}")),
        }
    }

    fn follow_copies<'a>(&self, refs: impl Iterator<Item = &'a mut RefMove>) -> io::Result<()> {
        for (_, moved) in refs.filter(|_| !self.copies.is_empty()) {
            if let Some(RefValue::Object(object)) = &mut moved.target {
                *object = self.git.follow_copies(object, &self.copies)?;
            }
        }
        Ok(())
    }

    /// A commit that was left out as empty has the person's as its copy, which is not the thread's own.
    fn note_copies(&mut self, actions: &mut GitActions) {
        let is_persons = |commit: &String| {
            self.state.refs.values().any(|value| value.object() == Some(commit))
                || self.state.position.commit.as_ref() == Some(commit)
        };
        let mut copies: Vec<_> = self.copies.values().filter(|commit| !is_persons(commit)).cloned().collect();
        copies.sort();
        self.own.extend(copies.iter().cloned());
        actions.copies.extend(copies);
    }

    /// Signs the turn's commits, but for those that it has pushed: their copies would differ from what the remote has.
    fn sign(&mut self, actions: &mut GitActions, known: Vec<&str>) -> io::Result<()> {
        self.own.extend(self.copies.values().cloned());
        let pushed = actions
            .refs
            .iter()
            .filter(|(name, _)| is_remote_ref(name))
            .filter_map(|(_, moved)| object_of(&moved.target));
        let tips = actions.local_refs().filter_map(|(_, moved)| object_of(&moved.target));
        let tips: Vec<_> = tips.chain(actions.head.iter().filter_map(|head| head.target.commit.as_deref())).collect();
        let mut commits = self.git.commits(&tips, &known.into_iter().chain(pushed).collect::<Vec<_>>())?;
        commits.retain(|(commit, _)| self.own.contains(commit));
        self.copies =
            self.git.sign(&commits).or_else(|error| obstacle(format!("the commits could not be signed: {error}")))?;
        self.follow_copies(actions.refs.iter_mut().filter(|(name, _)| !is_remote_ref(name)))?;
        if let Some(commit) = actions.head.as_mut().and_then(|head| head.target.commit.as_mut())
            && let Some(copy) = self.copies.get(commit)
        {
            commit.clone_from(copy);
        }
        self.note_copies(actions);
        Ok(())
    }
}

/// Keeps what the person has staged. Where both have changed an entry, the two versions are merged.
fn fit_index(asker: Asker<'_>, kept: &KeptRepository, git: &Git, actions: &mut GitActions) -> io::Result<()> {
    if actions.index.is_empty() {
        return Ok(());
    }
    let now = git.index()?;
    if now.has_conflicts() {
        return obstacle("your index has conflicts");
    }
    if actions.index.iter().all(|(path, moved)| moved.allows(&now.entry(path))) {
        actions.index.retain(|(path, moved)| now.entry(path) != moved.target);
        return Ok(());
    }
    let Some(since) = kept.since else { return obstacle("you have staged files there") };
    let start = replica(asker.journal.store(), since, kept.objects.as_ref(), Parts::All, asker.cancellation)?;
    let Some(mut merged) = git.merge_index(&start.git().repository.index_file(), &actions.index)? else {
        return obstacle("what you have staged conflicts with the turn");
    };
    for (path, Move { expected, target }) in &mut merged {
        *expected = now.entry(path);
        let turns = actions
            .index
            .binary_search_by(|(own, _)| own.cmp(path))
            .ok()
            .and_then(|at| actions.index[at].1.target.as_ref());
        // A tree has no flags.
        if let Some((target, like)) = target.as_mut().zip(expected.as_ref().or(turns)) {
            *target = IndexEntry {
                skip_worktree: like.skip_worktree,
                assume_unchanged: like.assume_unchanged,
                ..target.clone()
            };
        }
    }
    actions.index = merged;
    Ok(())
}
