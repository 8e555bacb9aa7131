//! Moves a thread's workspace to what a turn, an interlude or a check is to see.

use std::path::{Path, PathBuf};

use neuron_git::{Repository, signs_commits_by_default};
use neuron_journal::Thread;
use neuron_model::api::{Begin, SecretPaths, TurnDoc, WorkspaceDoc};
use neuron_model::{Bytes, HomeAccess, Policy, RelPath, ScratchUndo, TmpAccess, Turn, WorkspaceKind};
use neuron_workspace::{Base, Processes};
use neuron_worktree::{HiddenPaths, Scan};

use crate::base::Answer;
use crate::commits::showing::{forget_dropped_worktrees, show_git};
use crate::policy::ignored_files::read_at_start;
use crate::projects::locked::Locked;
use crate::secrets::git::mark_in_indexes;
use crate::secrets::outside::hidden_outside;
use crate::secrets::project::scratch_to_drop;
use crate::turns::scratch_drops::{ScratchPlaces, release_kept_files};
use crate::workspaces::HiddenFiles;

/// What a client says of the machine outside the project.
#[derive(Clone, Copy)]
pub struct Outside<'a> {
    pub caches: &'a [Bytes],
    pub hidden: &'a [Bytes],
    pub home: Option<&'a Bytes>,
    pub secrets: &'a SecretPaths,
}

impl<'a> Outside<'a> {
    pub fn of(request: &'a Begin) -> Self {
        Self {
            caches: &request.caches,
            hidden: &request.hidden,
            home: request.home.as_ref(),
            secrets: &request.secrets,
        }
    }

    /// The directories to borrow: the caches, and those that the policy adds.
    fn borrowed(&self, locked: &Locked<'_>, policy: &Policy) -> Vec<PathBuf> {
        let mut dirs = to_paths(self.caches);
        if policy.home == HomeAccess::Scratch {
            dirs.extend(to_paths(self.home).into_iter().filter(|home| home.parent().is_some()));
        }
        if policy.tmp == TmpAccess::Scratch {
            dirs.push(locked.core.links.resolve(Path::new("/tmp")));
        }
        dirs.sort();
        dirs.dedup();
        dirs
    }
}

/// A configuration that cannot be read has stopped the snapshot already.
fn signs_commits(root: &Path) -> bool {
    Repository::at(root).map_or_else(signs_commits_by_default, |repository| repository.signs_commits()).unwrap_or(false)
}

fn to_paths<'a>(list: impl IntoIterator<Item = &'a Bytes>) -> Vec<PathBuf> {
    list.into_iter().map(|path| path.as_path().to_owned()).collect()
}

/// Moves the workspace of the turn's thread to `scan`, and says where its files are. This carries out what `thread` says
/// of its scratch, and notes there what else was dropped. The caller then saves `thread`, and calls
/// [`hide_objects`](crate::secrets::git::hide_objects) before any process runs.
pub fn open_workspace(
    locked: &mut Locked<'_>,
    turn: &Turn,
    thread: &mut Thread,
    scan: &Scan,
    outside: Outside<'_>,
) -> Answer<WorkspaceDoc> {
    let (root, activity, policy) = (locked.project.path(), &locked.project.activity, &turn.origin.policy);
    activity.reset_capture_cancellation(&turn.thread);
    let processes = if activity.session_in(&turn.thread).is_some() { Processes::Stopped } else { Processes::None };
    let of_editors = to_paths(&locked.journal.binding()?.private);
    if processes == Processes::None {
        locked.core.relays.forget_contacts(locked.project.id, &turn.thread);
    }
    let secrets = hidden_outside(policy, outside.secrets, root, &locked.core.links);
    let left_out = [locked.core.private_dirs(), to_paths(outside.hidden), of_editors.clone(), secrets.clone()].concat();
    // A cache in the project is shown with the project, and one in a directory that is left out is not shown at all.
    let mut caches = outside.borrowed(locked, policy);
    caches.retain(|cache| !cache.starts_with(root) && !left_out.iter().any(|dir| cache.starts_with(dir)));

    let undos = locked.journal.scratch_to_take_back(thread)?;
    let mut unwanted: Vec<_> =
        thread.unwanted.iter().chain(undos.iter().flat_map(|undo| &undo.lost)).cloned().collect();
    let expected = undos.iter().flat_map(ScratchUndo::cleared).chain(&thread.published).cloned().collect::<Vec<_>>();
    let workspaces = &mut locked.files.workspaces;
    let mut before = ScratchPlaces::default();
    if let Some(workspace) = workspaces.existing(&turn.thread)? {
        release_kept_files(locked.journal, &turn.thread, &*workspace)?;
        before = ScratchPlaces::of(&*workspace);
    }
    let kind = workspaces.choose_kind(&turn.thread, policy.workspace, processes)?;
    if kind == WorkspaceKind::Copy {
        // Only a view can take single turns out of its scratch. A copy drops what they wrote whole.
        unwanted.extend(undos.iter().flat_map(ScratchUndo::paths).cloned());
    }
    let hidden = HiddenPaths::of(policy);
    unwanted.extend(scratch_to_drop(&hidden, thread, &before.in_project));
    forget_dropped_worktrees(thread, &before.in_project, &unwanted);
    let (scan, paths) = hidden.take_out_of(locked.store(), scan)?;
    let scan =
        &mark_in_indexes(locked.store(), locked.root, &hidden, show_git(locked, turn, &thread.worktrees, &scan)?)?;
    let workspaces = &mut locked.files.workspaces;
    let base = Base { root, scan, caches: &caches, left_out, hidden: hidden.clone(), unwanted: &unwanted };
    let directories = workspaces.begin(&turn.thread, base, undos, processes, |other| activity.is_using(other))?;
    let ScratchPlaces { in_project: after, outside } = ScratchPlaces::of(&*workspaces.get(&turn.thread)?);
    thread.dropped_outside.extend(before.outside.into_iter().filter(|dir| !outside.contains(dir)));
    let overlaps =
        |path: &RelPath, others: &[RelPath]| others.iter().any(|other| path.is_within(other) || other.is_within(path));
    thread.dropped.extend(before.in_project.into_iter().filter(|path| {
        let remains = after.binary_search(path).is_ok() || overlaps(path, &after);
        !remains && !overlaps(path, &unwanted) && !expected.iter().any(|known| path.is_within(known))
    }));
    thread.unwanted.clear();
    thread.rejected.clear();
    thread.published.clear();

    let bytes = |path: &Path| Bytes::from(path);
    // Asked again, since beginning may have made a private directory.
    let private =
        locked.core.private_dirs().into_iter().chain(of_editors.into_iter().filter(|dir| !dir.starts_with(root)));
    let description = WorkspaceDoc {
        turn: TurnDoc { workspace: kind, ..turn.clone().into() },
        project: root.into(),
        view: bytes(&directories.project),
        borrowed: directories.outside.iter().map(|(real, shown)| (bytes(real), bytes(shown))).collect(),
        originals: directories.originals.iter().map(|(real, path)| (bytes(real), bytes(path))).collect(),
        private: private.map(|dir| bytes(&dir)).collect(),
        unreadable: scan.listing.unreadable(),
        prompt: None,
        policy: policy.clone(),
        signs_outside: policy.commits && signs_commits(root),
        hidden: secrets.iter().map(|path| bytes(path)).collect(),
    };
    let files_at_start = read_at_start(locked.root, &scan.listing, policy);
    let hidden =
        HiddenFiles { hidden, paths, repositories: scan.repositories.iter().map(|(dir, _)| dir.clone()).collect() };
    locked.files.workspaces.note_start(&turn.thread, description.clone(), files_at_start, hidden);
    Ok(description)
}
