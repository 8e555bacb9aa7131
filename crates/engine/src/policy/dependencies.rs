//! Dependency directories, such as `node_modules`: ignored code that nobody reviews and that runs outside later.
//!
//! Such a directory lands only with a reason: the turn has changed a file that governs it, or the project has no such
//! directory yet. It lands whole or not at all, in the turn's own operation. It never holds or blocks the sources: where it
//! cannot be written, they move alone, and a warning says what to install.

use std::collections::BTreeSet;

use neuron_model::{
    Content, DependencyDir, Entry, Found, History, Leaf, Policy, RelPath, Result, Turn, Warning, WarningCode,
};
use neuron_planner::{Delta, OnDivergence, Outline, diff, edit_tree, reconcile};
use neuron_workspace::{Included, Workspace};
use neuron_worktree::Live;

use super::ecosystems::{ECOSYSTEMS, governs, install_command};
use super::scratch::stays_scratch;
use crate::projects::locked::Locked;

const SET_ID_BITS: u32 = 0o6000;

/// The highest directory at or above `path` that has one of the `names`.
fn named_dir_above<'a>(path: &RelPath, names: impl Iterator<Item = &'a str> + Clone) -> Option<RelPath> {
    let mut dir = RelPath::root();
    for component in path.components() {
        dir = dir.join(component);
        if names.clone().any(|name| name.as_bytes() == component) {
            return Some(dir);
        }
    }
    None
}

/// The dependency directory that the scratch at `path` is part of. Where a directory of such a name also holds tracked
/// files, as `vendor` may, only its ignored part counts.
fn dependency_dir(locked: &Locked<'_>, turn: &Turn, policy: &Policy, path: &RelPath) -> Result<Option<RelPath>> {
    let Some(dir) = named_dir_above(path, policy.dependencies.iter().map(String::as_str)) else { return Ok(None) };
    for manifest in [turn.base, turn.result] {
        if let Some(tree) = locked.store().entry(manifest, &dir)?.as_ref().and_then(Entry::tree)
            && locked.store().tree(tree)?.entries().iter().any(|(_, entry)| *entry != Entry::Borrowed)
        {
            return Ok(Some(path.clone()));
        }
    }
    Ok(Some(dir))
}

/// Stores the dependency directories that have a reason to land with the turn, whose changes are `deltas`. They leave the
/// turn's scratch.
pub fn capture(locked: &Locked<'_>, workspace: &dyn Workspace, turn: &mut Turn, deltas: &[Delta]) -> Result<()> {
    let inherited: Vec<_> = std::mem::take(&mut turn.proposal.dependencies).into_iter().map(|dir| dir.path).collect();
    let policy = &turn.origin.policy;
    if policy.dependencies.is_empty() {
        return Ok(());
    }
    let mut dirs = BTreeSet::new();
    for path in workspace.scratch_paths() {
        dirs.extend(dependency_dir(locked, turn, policy, &path)?);
    }
    let mut changed_by_person = Vec::new();
    for path in dirs {
        let governing = deltas.iter().map(|delta| &delta.path).filter(|file| governs(file, &path));
        let governed_by: Vec<_> = governing.cloned().collect();
        let is_written = inherited.contains(&path) || turn.scratch.iter().any(|own| own.is_within(&path));
        let is_new = is_written && locked.root.stamp(&path).is_none();
        // `--include` may have made the directory's files ordinary changes.
        let is_among_changes = deltas.iter().any(|delta| delta.path.is_within(&path));
        if is_among_changes || (governed_by.is_empty() && !is_new) {
            continue;
        }
        let mut items = workspace.included(std::slice::from_ref(&path), locked.cancellation())?;
        items.retain(|item| item.path.is_within(&path));
        if items.iter().any(|item| item.before == Found::Opaque || item.after == Found::Opaque) {
            changed_by_person.push(path);
        } else if items.iter().any(|item| item.before != item.after) && !is_single_file(&items, &path, policy) {
            let (before, after): (Vec<_>, Vec<_>) = items
                .into_iter()
                .map(|Included { path, before, after }| ((path.clone(), before), (path, without_set_id(after))))
                .unzip();
            let (before, after) = (edit_tree(locked.store(), None, &before)?, edit_tree(locked.store(), None, &after)?);
            turn.scratch.retain(|own| !own.is_within(&path));
            turn.proposal.dependencies.push(DependencyDir { path, before, after, governed_by });
        }
    }
    turn.warnings.extend(stays_scratch(changed_by_person));
    Ok(())
}

/// Whether the turn has put a file or a link where a dependency directory would be.
fn is_single_file(items: &[Included], dir: &RelPath, policy: &Policy) -> bool {
    let is_named = policy.dependencies.iter().any(|name| name.as_bytes() == dir.name());
    is_named && items.iter().any(|item| item.path == *dir && matches!(&item.after, Found::Leaf(leaf) if !leaf.is_dir()))
}

/// Nobody reviews a dependency, so none may bring a set-id program.
fn without_set_id(found: Found) -> Found {
    match found {
        Found::Leaf(Leaf::File { blob, size, mode }) => {
            Found::Leaf(Leaf::File { blob, size, mode: mode & !SET_ID_BITS })
        }
        other => other,
    }
}

/// Adds the turn's dependency directories to its plan, but for those that are `excluded` or whose reason to land is.
pub fn add_to_plan(
    locked: &Locked<'_>,
    turn: &Turn,
    live: &Live<'_>,
    excluded: &[RelPath],
    (outline, history): (&mut Outline, &mut History),
) -> Result<()> {
    let is_excluded = |path: &RelPath| excluded.iter().any(|scope| path.is_within(scope));
    for DependencyDir { path, before, after, governed_by } in &turn.proposal.dependencies {
        if is_excluded(path) || (!governed_by.is_empty() && governed_by.iter().all(is_excluded)) {
            continue;
        }
        let mut deltas = diff(locked.store(), *before, *after)?;
        deltas.retain(|delta| delta.path.is_within(path));
        live.prefetch(deltas.iter().map(|delta| &delta.path))?;
        let own = reconcile(locked.store(), live, &deltas, OnDivergence::Exact)?;
        outline.actions.extend(own.actions);
        outline.reasons.extend(own.reasons);
        history.dependencies.push(path.clone());
    }
    if !history.dependencies.is_empty() {
        // Both the sources and a dependency directory may make the directory that holds them. The sort is stable, so the
        // sources' action stays.
        outline.actions.sort_by(|a, b| a.path.cmp(&b.path));
        outline.actions.dedup_by(|later, earlier| later.path == earlier.path);
    }
    Ok(())
}

/// Takes out of a plan each dependency directory in which anything is in the way. Returns those directories.
pub fn drop_blocked(outline: &mut Outline, history: &mut History) -> Vec<RelPath> {
    let is_in = |path: &Option<RelPath>, dir: &RelPath| path.as_ref().is_some_and(|path| path.is_within(dir));
    let is_blocked = |dir: &mut RelPath| outline.reasons.iter().any(|reason| is_in(&reason.path, dir));
    let blocked: Vec<_> = history.dependencies.extract_if(.., is_blocked).collect();
    for dir in &blocked {
        outline.actions.retain(|action| !action.path.is_within(dir));
        outline.reasons.retain(|reason| !is_in(&reason.path, dir));
        history.unsaved.retain(|path| !path.is_within(dir));
    }
    history.warnings.extend(stays_scratch(blocked.clone()));
    blocked
}

/// The dependency directories that a turn has written, whether or not they land and whatever its policy.
pub fn written_by(turn: &Turn) -> Vec<RelPath> {
    let usual = ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.dirs).copied();
    let names = usual.chain(turn.origin.policy.dependencies.iter().map(String::as_str));
    let in_scratch = turn.scratch.iter().filter_map(|path| named_dir_above(path, names.clone()));
    in_scratch.chain(turn.proposal.dependencies.iter().map(|dir| dir.path.clone())).collect()
}

/// Warns of each dependency directory that the plan leaves behind the files that govern it. Those are the `concerned`
/// directories, and the existing ones beside a lockfile that the plan changes.
pub fn warn_of_installs(locked: &Locked<'_>, concerned: Vec<RelPath>, outline: &Outline, history: &mut History) {
    let sources: Vec<_> = outline.actions.iter().filter(|action| !history.is_dependency(&action.path)).collect();
    let mut dirs = BTreeSet::from_iter(concerned);
    for ecosystem in &ECOSYSTEMS {
        for lockfile in sources.iter().filter(|action| ecosystem.has_lockfile(action.path.name())) {
            let beside = ecosystem.dirs.iter().map(|name| lockfile.path.parent().join(name.as_bytes()));
            dirs.extend(beside.filter(|dir| matches!(locked.root.dir(dir), Ok(Some(_)))));
        }
    }
    let will_exist = |path: &RelPath| match sources.binary_search_by(|action| action.path.cmp(path)) {
        Ok(at) => sources[at].target.is_some(),
        Err(_) => locked.root.stamp(path).is_some(),
    };
    for dir in dirs {
        let is_written = history.dependencies.iter().any(|own| own.is_within(&dir) || dir.is_within(own))
            || sources.iter().any(|action| action.path.is_within(&dir));
        let governing = sources.iter().map(|action| &action.path).filter(|file| governs(file, &dir));
        let paths: Vec<_> = governing.cloned().collect();
        if is_written || paths.is_empty() {
            continue;
        }
        let remedy = match install_command(&dir, will_exist) {
            Some((command, place)) if place.is_root() => format!("run `{command}`"),
            Some((command, place)) => format!("run `{command}` in {place}"),
            None => "install it again".into(),
        };
        let message = format!("{dir} does not change with the files below. Once they have changed, {remedy}.");
        history.warnings.push(Warning::new(WarningCode::InstallNeeded, message, paths));
    }
}
