//! What git has not committed, as the items of a review.
//!
//! `git status` runs the repository's filters, and may take long. So no git runs here under the project's lock.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use neuron_git::{CommitReader, Repository, uncommitted_until};
use neuron_model::{Action, At, Cancellation, Content, Leaf, ProjectFiles, RelPath};
use neuron_store_db::Trust;
use neuron_worktree::Live;
use rustix::fs::FileType;

use crate::base::Answer;
use crate::base::errors::invalid_state;
use crate::projects::core::Core;
use crate::projects::project::Project;
use crate::projects::readers::InUse;

fn repository(project: &Project) -> Answer<Repository> {
    Repository::at(project.path())
        .ok_or_else(|| invalid_state("the project is no git repository, so it has no uncommitted changes"))
}

/// `None` before the first commit.
pub fn head_commit(project: &Project) -> Answer<Option<String>> {
    Ok(repository(project)?.position().at("ask git about", project.path())?.commit)
}

/// The changes from HEAD to the saved files, sorted, and what keeps their content in the store.
pub fn uncommitted(core: &Core, project: &Project, cancellation: &Cancellation) -> Answer<(Vec<Action>, InUse)> {
    let (store, root) = (core.store(), core.open_root(project)?);
    let git_dir = &repository(project)?.git_dir;
    let listed =
        uncommitted_until(git_dir, root.path(), root.left_out(), cancellation).at("ask git about", root.path())?;
    // A path that left the index and not the disk is listed twice. A nested repository's path ends in a slash.
    let mut modes_in_head = BTreeMap::new();
    for (path, mode) in listed.into_iter().filter_map(|(path, mode)| Some((RelPath::new(path).ok()?, mode))) {
        *modes_in_head.entry(path).or_insert(0) |= mode;
    }

    let _no_sweep = store.pause_sweeps();
    let paths: Vec<_> = modes_in_head.keys().map(RelPath::as_bytes).collect();
    let keep =
        |size, content: &mut dyn io::Read| Ok(store.put_stream(content, size, Path::new("HEAD"), Trust::Index)?);
    let committed = match head_commit(project)? {
        Some(commit) => CommitReader { git_dir, commit: &commit, cancellation }
            .contents(&paths, keep)
            .at("ask git about", root.path())?,
        None => vec![None; paths.len()],
    };
    let limits = core.settings().unwrap_or_default().limits.rules();
    let live = Live::with_limits(&root, store, limits).cancelled_by(cancellation.clone());
    live.prefetch(modes_in_head.keys())?;

    let mut actions = Vec::new();
    for ((path, &mode), committed) in modes_in_head.iter().zip(committed) {
        let target = live.look(path)?.leaf().filter(|leaf| !leaf.is_dir());
        let expected = match (FileType::from_raw_mode(mode), committed) {
            (FileType::RegularFile, Some((blob, size))) => {
                // Git knows only whether a file is executable.
                let own = target.as_ref().map(Leaf::mode).filter(|own| own & 0o100 == mode & 0o100);
                Some(Leaf::File { blob, size, mode: own.unwrap_or(mode & 0o777) })
            }
            (FileType::Symlink, Some((blob, size))) => {
                Some(Leaf::Symlink { target: store.read(blob, 0, size as usize)?.into() })
            }
            _ => None,
        };
        if expected != target {
            actions.push(Action { path: path.clone(), expected, target });
        }
    }
    let sides = actions.iter().flat_map(|action| action.expected.iter().chain(&action.target));
    let in_use = core.readers.keep(sides.filter_map(Leaf::entry).collect());
    Ok((actions, in_use))
}
