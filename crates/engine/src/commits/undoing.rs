//! Takes back, or makes again, what operations did in git. Each operation's part is moved only if the repository is still as
//! that operation left it. Otherwise its files move alone, with a warning.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use neuron_git::{Git, Index, State};
use neuron_model::{Bytes, GitActions, IndexEntry, Move, NewRepository, RelPath, Stash, Warning};

use super::capture::Asker;
use super::objects::ensure_objects;
use super::prepared::{Prepared, left_alone};

/// A repository as it will be after some steps.
#[derive(Clone, Default)]
struct Outcome {
    exists: bool,
    state: State,
    stashes: Vec<Stash>,
    /// The entries that steps have changed.
    index: BTreeMap<Bytes, Option<IndexEntry>>,
}

pub fn prepare(asker: Asker<'_>, steps: &[GitActions]) -> Prepared {
    let mut prepared = Prepared::default();
    for dir in steps.iter().map(|step| &step.repository).collect::<BTreeSet<_>>() {
        let own: Vec<_> = steps.iter().filter(|step| step.repository == *dir).collect();
        match combine(asker, dir, &own, &mut prepared.warnings) {
            Ok(actions) if actions.is_empty() && actions.turns.is_empty() => {}
            Ok(actions) => prepared.actions.push(actions),
            Err(why) => prepared.warnings.push(left_alone(dir, why)),
        }
    }
    prepared.warnings.dedup();
    prepared
}

fn combine(
    asker: Asker<'_>,
    dir: &RelPath,
    steps: &[&GitActions],
    warnings: &mut Vec<Warning>,
) -> io::Result<GitActions> {
    let git = Git::at(&asker.root.join(dir), asker.cancellation);
    let (mut now, mut index) = (Outcome::default(), Index::default());
    if let Some(git) = &git {
        let state = git.state()?;
        now = Outcome { exists: true, stashes: git.stashes(&state.refs)?, state, index: BTreeMap::new() };
        if steps.iter().any(|step| !step.index.is_empty()) {
            index = git.index()?;
        }
    }
    let (mut after, mut total) = (now.clone(), GitActions { repository: dir.clone(), ..GitActions::default() });
    let mut created: Option<NewRepository> = None;
    for step in steps {
        if let Some(why) = after.obstacle(step, git.as_ref())? {
            warnings.push(left_alone(dir, why));
            continue;
        }
        if let Some(existence) = &step.existence {
            created = existence.target.clone().or(existence.expected.clone());
            if !now.exists {
                now.state.position = step.head.as_ref().map(|head| head.expected.clone()).unwrap_or_default();
            }
        }
        after.take(step, &index);
        total.head = total.head.take().or(step.head.clone());
        total.objects.extend(&step.objects);
        total.turns.extend(step.turns.iter().cloned());
    }

    let existence = |outcome: &Outcome| created.clone().filter(|_| outcome.exists);
    total.existence = Move::between(existence(&now), existence(&after));
    total.head =
        total.head.map(|_| Move { expected: now.state.position.clone(), target: after.state.position.clone() });
    let (before, refs) = (&now.state.refs, &after.state.refs);
    let names: BTreeSet<_> = before.keys().chain(refs.keys()).collect();
    let moved = |name: &Bytes| Some((name.clone(), Move::between(before.get(name).cloned(), refs.get(name).cloned())?));
    total.refs = names.into_iter().filter_map(moved).collect();
    total.stashes = Move::between(now.stashes, after.stashes);
    total.index = after
        .index
        .into_iter()
        .filter_map(|(path, target)| Move::between(index.entry(&path), target).map(|moved| (path, moved)))
        .collect();
    if let Some(git) = &git {
        ensure_objects(asker.journal.store(), git, &total, asker.cancellation)?;
    }
    Ok(total)
}

impl Outcome {
    fn obstacle(&self, step: &GitActions, git: Option<&Git>) -> io::Result<Option<String>> {
        let why = match (&step.existence, self.exists) {
            (Some(Move { expected: None, .. }), false) => return Ok(None),
            (Some(Move { expected: None, .. }), true) => "there is a repository there already",
            (_, false) => "there is no git checkout there",
            (Some(Move { expected: Some(created), .. }), true)
                if self.state.refs.keys().any(|name| {
                    step.refs.iter().all(|(own, _)| own != name) && **name != *neuron_git::STASH.as_bytes()
                }) || git.map(|git| git.has_persons_work(created)).transpose()?.unwrap_or(false) =>
            {
                "you have worked in the repository since it was created"
            }
            _ => return Ok(self.state.obstacle(step)),
        };
        Ok(Some(why.into()))
    }

    /// `index` is the repository's index now.
    fn take(&mut self, step: &GitActions, index: &Index) {
        if let Some(existence) = &step.existence {
            self.exists = existence.target.is_some();
        }
        for moved @ (name, Move { target, .. }) in &step.refs {
            if self.state.allows(moved) {
                self.state.refs.remove(name);
                self.state.refs.extend(target.clone().map(|target| (name.clone(), target)));
            }
        }
        if let Some(head) = &step.head {
            self.state.position = head.target.clone();
        }
        if let Some(stashes) = &step.stashes {
            self.stashes = stashes.applied_to(&self.stashes);
        }
        for (path, moved) in &step.index {
            let entry = self.index.entry(path.clone()).or_insert_with(|| index.entry(path));
            if *entry == moved.expected {
                entry.clone_from(&moved.target);
            }
        }
    }
}
