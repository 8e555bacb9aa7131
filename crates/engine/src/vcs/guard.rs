//! Keeps plans out of version-control metadata, and finds the changes that a repository's set-up makes risky.

use std::path::PathBuf;

use neuron_git::{Repository, submodules};
use neuron_model::api::Advice;
use neuron_model::{Content, Entry, Found, History, ProjectFiles, Reason, ReasonCode, RelPath, Result, TreeId, Turn};
use neuron_planner::{Delta, Outline, SENSITIVE};
use neuron_worktree::MetadataPaths;

use super::findings::Findings;
use super::ignored::no_longer_ignored;
use crate::base::Answer;
use crate::base::errors::usage;
use crate::projects::locked::Locked;

/// The metadata that the last scan found, and that of the checkouts above `paths`.
fn metadata_around<'a>(
    locked: &Locked<'_>,
    paths: impl Iterator<Item = &'a RelPath>,
) -> (MetadataPaths, Vec<(RelPath, Repository)>) {
    let mut metadata = locked.files.scanner.metadata().clone();
    let repositories = locked.root.repositories_above(paths);
    for (dir, repository) in &repositories {
        metadata.add(locked.root, dir, repository);
    }
    (metadata, repositories.into_iter().collect())
}

/// Refuses paths that the person named, if one is metadata.
pub fn refuse_metadata(locked: &Locked<'_>, paths: &[RelPath]) -> Answer<()> {
    let (metadata, _) = metadata_around(locked, paths.iter());
    match paths.iter().find(|path| metadata.contains(path)) {
        Some(path) => Err(usage(format!("'{path}' is version-control metadata, which is never written"))
            .advise(Advice::UseVersionControl)),
        None => Ok(()),
    }
}

/// The last step of every plan that is not a recovery. It drops what would write metadata, which the records of
/// earlier versions can hold as project files. It notes the git branches that the plan is for, and warns of what
/// the plan stops ignoring.
pub fn fit_to_version_control(locked: &Locked<'_>, outline: &mut Outline, history: &mut History) -> Result<()> {
    let sources = history.sources(&outline.actions);
    let (metadata, repositories) = metadata_around(locked, sources.iter().map(|action| &action.path));
    outline.actions.retain(|action| !metadata.contains(&action.path));
    outline.reasons.retain(|reason| !reason.path.as_ref().is_some_and(|path| metadata.contains(path)));
    history.git_branches = repositories
        .into_iter()
        .filter_map(|(dir, repository)| Some((dir, locked.heads.position(&repository).ok()?.branch)))
        .collect();
    let sources: Vec<_> = sources.into_iter().filter(|action| !metadata.contains(&action.path)).collect();
    history.warnings.extend(no_longer_ignored(locked, &sources, &metadata)?);
    Ok(())
}

/// Finds changes to the hooks, configuration files and programs that the turn's repositories are set up to use,
/// and to files that a sensitive name is a link to.
pub fn find_runnable_changes(
    locked: &Locked<'_>,
    turn: &Turn,
    deltas: &[Delta],
    present: &impl ProjectFiles,
    findings: &mut Findings,
) -> Result<()> {
    let mut runnable = sensitive_link_targets(locked, turn.base)?;
    for dir in turn.heads.iter().map(|head| &head.repository) {
        let workdir = locked.root.join(dir);
        let Some(repository) = Repository::of_checkout(&workdir) else { continue };
        match repository.runnable_paths(&workdir) {
            Ok(paths) => runnable.extend(paths),
            Err(fault) => findings.git_failed(dir, "which files it runs", fault),
        }
    }
    let inside = runnable.iter().filter_map(|path| path.strip_prefix(locked.root.path()).ok());
    let runnable: Vec<_> = inside.map(|path| RelPath::new(path).unwrap_or_else(|_| RelPath::root())).collect();
    for Delta { path, from, to } in deltas {
        let is_file = [from, to].iter().any(|side| matches!(side, Found::Leaf(leaf) if !leaf.is_dir()));
        if is_file && runnable.iter().any(|named| path.is_within(named)) && present.look(path)? != *to {
            findings.reasons.push(Reason::at(ReasonCode::Sensitive, path));
        }
    }
    Ok(())
}

/// Where the sensitive paths at the project's top really are, if `manifest` has a link on the way to one, at one, or
/// directly in one. `.claude/skills` is often a link to a directory that several agents share.
fn sensitive_link_targets(locked: &Locked<'_>, manifest: TreeId) -> Result<Vec<PathBuf>> {
    let (top, mut linked) = (locked.store().tree(manifest)?, Vec::new());
    let is_link = |entry: &Entry| matches!(entry, Entry::Symlink { .. });
    for path in SENSITIVE.iter().filter_map(|name| RelPath::new(*name).ok()) {
        let Some(first) = path.components().next().and_then(|name| top.get(name)) else { continue };
        let entry = locked.store().entry(manifest, &path)?;
        if is_link(first) || entry.as_ref().is_some_and(is_link) {
            linked.push(path);
        } else if let Some(dir) = entry.as_ref().and_then(Entry::tree) {
            let dir = locked.store().tree(dir)?;
            linked.extend(dir.entries().iter().filter(|(_, entry)| is_link(entry)).map(|(name, _)| path.join(name)));
        }
    }
    Ok(linked.iter().map(|path| locked.core.links.resolve(&locked.root.join(path))).collect())
}

/// The directories of the submodules of the turn's repositories.
pub fn submodule_dirs(locked: &Locked<'_>, turn: &Turn) -> Vec<RelPath> {
    let below = |dir: &RelPath| {
        let paths = submodules(&locked.root.join(dir)).into_iter();
        paths.filter_map(|path| RelPath::new(dir.as_path().join(path.as_path()).as_path()).ok()).collect::<Vec<_>>()
    };
    turn.heads.iter().flat_map(|head| below(&head.repository)).filter(|path| !path.is_root()).collect()
}
