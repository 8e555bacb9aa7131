//! Version control's part of a capture: keeps the refs and objects that a turn wrote, and finds the review reasons that
//! only its workspace can show.

use std::path::Path;

use neuron_git::{OWN_DIR, OWN_REFS, REFS, Repository};
use neuron_model::{
    Bytes, Cancellation, Content, Entry, GitWork, Head, KeptRepository, ReasonCode, RelPath, Remedy, Result, TreeId,
    Turn, Warning, WarningCode,
};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_workspace::Workspace;

use super::branches::find_switched_branches;
use super::deletions::{DeletedFiles, deleted_files};
use super::discards::{ChangedFiles, changed_files};
use super::findings::{Findings, about_repository, is_found_by_capture};
use super::replica::{describe, replica};
use crate::projects::locked::Locked;

/// All that git is to be asked about one turn. Asking needs neither the workspace nor the project's lock.
pub struct GitQuestions<'a> {
    written: Vec<WrittenRepository>,
    changed: Vec<ChangedFiles<'a>>,
    deleted: Vec<DeletedFiles<'a>>,
}

/// A repository in which the turn wrote a ref.
struct WrittenRepository {
    at_start: Head,
    /// The repository's refs and new objects at the end of the turn.
    metadata: TreeId,
    /// The person's object directory, unless the turn made the repository.
    objects: Option<Bytes>,
}

#[derive(Default)]
pub struct GitAnswers {
    /// The repositories in which the turn moved a ref, or in which git could not tell whether it did.
    kept: Vec<KeptRepository>,
    findings: Findings,
}

impl<'a> GitQuestions<'a> {
    /// Stores the metadata that git will need. `made` lists the directories in which the turn made a repository.
    pub fn gather(
        locked: &Locked<'_>,
        workspace: &dyn Workspace,
        turn: &Turn,
        made: &[RelPath],
        deltas: &'a [Delta],
    ) -> Result<Self> {
        Ok(Self {
            written: written_repositories(locked, workspace, &turn.heads, made)?,
            changed: changed_files(locked, workspace, &turn.heads, deltas)?,
            deleted: deleted_files(locked, turn, deltas)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.changed.is_empty() && self.deleted.is_empty()
    }

    /// The trees that [`Self::gather`] has stored.
    pub fn trees(&self) -> impl Iterator<Item = TreeId> {
        let metadata = self.written.iter().map(|repository| repository.metadata);
        metadata.chain(self.changed.iter().filter_map(ChangedFiles::index_tree))
    }

    pub fn ask(&self, store: &Store, cancellation: &Cancellation) -> Result<GitAnswers> {
        let mut answers = GitAnswers::default();
        for repository in &self.written {
            describe_written(store, repository, cancellation, &mut answers)?;
        }
        for files in &self.changed {
            files.find_discarded_work(store, cancellation, &mut answers.findings)?;
        }
        for files in &self.deleted {
            files.find_what_git_lacks(store, cancellation, &mut answers.findings)?;
        }
        Ok(answers)
    }
}

/// Sets the turn's git work and its reasons.
pub fn record_answers(locked: &Locked<'_>, turn: &mut Turn, deltas: &[Delta], answers: GitAnswers) -> Result<()> {
    let GitAnswers { kept, mut findings } = answers;
    turn.git = kept;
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

fn written_repositories(
    locked: &Locked<'_>,
    workspace: &dyn Workspace,
    heads: &[Head],
    made: &[RelPath],
) -> Result<Vec<WrittenRepository>> {
    // Each repository's state at the start, and the person's object directory unless the turn made the repository.
    let mut repositories = Vec::new();
    for head in heads {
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

    let mut written = Vec::new();
    for (at_start, repository, objects) in repositories {
        if let Some(metadata) = keep_metadata(locked.store(), workspace, &repository)? {
            written.push(WrittenRepository { at_start, metadata, objects });
        }
    }
    Ok(written)
}

fn describe_written(
    store: &Store,
    repository: &WrittenRepository,
    cancellation: &Cancellation,
    answers: &mut GitAnswers,
) -> Result<()> {
    let WrittenRepository { at_start: head, metadata, objects } = repository;
    let (dir, findings) = (&head.repository, &mut answers.findings);
    let at_end = replica(store, *metadata, objects.as_ref(), cancellation)?;
    if objects.is_some() && head.failure.is_none() && at_end.position().is_ok_and(|now| now.branch != head.branch) {
        findings.reasons.push(about_repository(ReasonCode::HeadChanged, dir));
    }
    let mut kept = KeptRepository {
        metadata: *metadata,
        objects: objects.clone(),
        known: Vec::new(),
        work: GitWork { repository: dir.clone(), refs: Vec::new(), commits: Vec::new() },
        undescribed_since: Some(head.clone()),
    };
    if let Err(error) = describe(store, &at_end, &mut kept, cancellation)? {
        findings.git_failed(dir, "which commits the turn made", error);
        let warning = Warning::new(WarningCode::GitFailed, "The turn's commits are kept.", Vec::new());
        findings.warnings.push(warning.with_remedy(Remedy::ExportBundle));
    }
    if kept.undescribed_since.is_some() || !kept.work.refs.is_empty() {
        answers.kept.push(kept);
    }
    Ok(())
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
