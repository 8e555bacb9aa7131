//! Version control's part of a capture: keeps the refs and objects that a turn wrote, and finds the review reasons that
//! only its workspace can show.

use std::path::Path;

use neuron_git::{OWN_DIR, OWN_REFS, REFS, Repository};
use neuron_model::{
    Bytes, Content, Entry, GitWork, Head, KeptRepository, ReasonCode, RelPath, Result, TreeId, Turn, Warning,
    WarningCode,
};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_workspace::Workspace;

use super::branches::find_switched_branches;
use super::discards::find_discarded_work;
use super::findings::{Findings, about_repository, is_found_by_capture};
use super::replica::{describe, replica};
use crate::projects::locked::Locked;

/// Sets the turn's git work and its reasons. `made` lists the directories in which the turn made a repository.
pub fn capture_git_work(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    turn: &mut Turn,
    made: &[RelPath],
    deltas: &[Delta],
) -> Result<()> {
    let mut findings = Findings::default();
    turn.git = keep_repositories(locked, workspace, turn, made, &mut findings)?;
    find_discarded_work(locked, workspace, &turn.heads, deltas, &mut findings)?;
    if deltas.is_empty() {
        findings.reasons.clear();
    } else if let Some(earlier) = locked.journal.continued_by(turn)? {
        inherit_findings(locked, &earlier, turn, &mut findings)?;
    }
    turn.reasons = findings.reasons;
    turn.warnings.extend(findings.warnings);
    Ok(())
}

/// A turn that continues another begins with fresh metadata, in which the other's use of git has left no trace.
fn inherit_findings(locked: &Locked<'_>, earlier: &Turn, turn: &Turn, findings: &mut Findings) -> Result<()> {
    find_switched_branches(locked, earlier, findings);
    for reason in earlier.reasons.iter().filter(|reason| is_found_by_capture(reason.code)) {
        let still_applies = match &reason.path {
            Some(path) if reason.code == ReasonCode::DiscardsWork => {
                locked.store().entry(turn.result, path)? == locked.store().entry(earlier.result, path)?
            }
            _ => true,
        };
        if still_applies {
            findings.reasons.push(reason.clone());
        }
    }
    let failures = earlier.warnings.iter().filter(|warning| warning.code == WarningCode::GitFailed);
    findings.warnings.extend(failures.cloned());
    Ok(())
}

/// The repositories in which the turn moved a ref, or in which git could not tell whether it did.
fn keep_repositories(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    turn: &Turn,
    made: &[RelPath],
    findings: &mut Findings,
) -> Result<Vec<KeptRepository>> {
    // Each repository's state at the start, and the person's object directory unless the turn made the repository.
    let mut repositories = Vec::new();
    for head in &turn.heads {
        if let Some(repository) = Repository::of_checkout(&locked.root.join(&head.repository)) {
            let objects = Bytes::from(repository.common_dir.join("objects").as_path());
            repositories.push((head.clone(), repository, Some(objects)));
        }
    }
    for dir in made {
        let head = Head { repository: dir.clone(), branch: None, commit: None, metadata: None, failure: None };
        let git_dir = locked.root.join(dir).join(".git");
        repositories.push((head, Repository { git_dir: git_dir.clone(), common_dir: git_dir }, None));
    }

    let mut all_kept = Vec::new();
    for (head, repository, objects) in repositories {
        let Some(metadata) = keep_metadata(locked.store(), workspace, &repository)? else { continue };
        let dir = head.repository.clone();
        let at_end = replica(locked.store(), metadata, objects.as_ref(), locked.cancellation())?;
        if objects.is_some() && head.failure.is_none() && at_end.position().is_ok_and(|now| now.branch != head.branch) {
            findings.reasons.push(about_repository(ReasonCode::HeadChanged, &dir));
        }
        let work = GitWork { repository: dir.clone(), refs: Vec::new(), commits: Vec::new() };
        let mut kept = KeptRepository { metadata, objects, known: Vec::new(), work, undescribed_since: Some(head) };
        if let Err(error) = describe(locked.store(), &at_end, &mut kept, locked.cancellation())? {
            findings.git_failed(&dir, "which commits the turn made", error);
            let message = "The turn's commits are kept. `neuron-store export TURN --bundle FILE` asks git again.";
            findings.warnings.push(Warning {
                code: WarningCode::GitFailed,
                message: message.into(),
                paths: Vec::new(),
            });
        }
        if kept.undescribed_since.is_some() || !kept.work.refs.is_empty() {
            all_kept.push(kept);
        }
    }
    Ok(all_kept)
}

/// Stores a repository's refs and new objects. `None` if the turn wrote no ref, or left no repository.
fn keep_metadata(store: &Store, workspace: &dyn Workspace, repository: &Repository) -> Result<Option<TreeId>> {
    let Repository { git_dir, common_dir } = repository;
    if !workspace.wrote_any(common_dir, &REFS)? && !workspace.wrote_any(git_dir, &OWN_REFS)? {
        return Ok(None);
    }
    let store_named = |dir: &Path, names: &[&str]| {
        workspace.store_entries(dir, &|name| names.iter().any(|wanted| wanted.as_bytes() == name))
    };
    let Some(shared) = store_named(common_dir, &[&REFS[..], &["config", "objects"]].concat())? else { return Ok(None) };
    let tree = store.tree(shared)?;
    if tree.get(b"HEAD").is_none() {
        return Ok(None);
    }
    if git_dir == common_dir {
        return Ok(Some(shared));
    }
    // A linked worktree has a HEAD of its own.
    let own = store_named(git_dir, &OWN_REFS)?.map(|tree| (OWN_DIR.into(), Entry::Dir { tree, mode: 0o700 }));
    store.put_tree(tree.entries().iter().cloned().chain(own).collect()).map(Some)
}
