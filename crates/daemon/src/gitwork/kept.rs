//! Keeps the refs and objects that a turn wrote, and describes the commits among them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use neuron_fusefs::View;
use neuron_model::{
    Bytes, Content, Entry, GitWork, Head, KeptRepository, ReasonCode, RefChange, RelPath, Result, TreeId, Turn,
    Warning, WarningCode,
};
use neuron_store_db::Store;
use neuron_worktree::git::Repository;

use super::replica::{OWN_DIR, OWN_REFS, REFS, Replica};
use super::{Findings, about_repository};
use crate::project::Locked;

impl Locked<'_> {
    /// The repositories in which the turn moved a ref, or in which git could not tell whether it did.
    pub(super) fn keep_repositories(
        &self,
        view: &View,
        turn: &Turn,
        made: &[RelPath],
        findings: &mut Findings,
    ) -> Result<Vec<KeptRepository>> {
        let mut repositories = Vec::new();
        for head in &turn.heads {
            if let Some(repository) = Repository::of_checkout(&self.root.join(&head.repository)) {
                let objects = Bytes::from(repository.common_dir.join("objects").as_path());
                repositories.push((head.clone(), repository, Some(objects)));
            }
        }
        for dir in made {
            let head = Head { repository: dir.clone(), branch: None, commit: None, metadata: None, failure: None };
            let git_dir = self.root.join(dir).join(".git");
            repositories.push((head, Repository { git_dir: git_dir.clone(), common_dir: git_dir }, None));
        }

        let mut all_kept = Vec::new();
        for (head, repository, objects) in repositories {
            let Some(metadata) = self.keep_metadata(view, &repository)? else { continue };
            let (dir, is_new) = (head.repository.clone(), objects.is_none());
            let replica = Replica::new(self.store, metadata, objects.as_ref(), &self.cancellation)?;
            if !is_new && head.failure.is_none() && replica.position().is_ok_and(|now| now.branch != head.branch) {
                findings.reasons.push(about_repository(ReasonCode::HeadChanged, &dir));
            }
            let work = GitWork { repository: dir.clone(), refs: Vec::new(), commits: Vec::new() };
            let mut kept = KeptRepository { metadata, objects, known: Vec::new(), work, undescribed_since: Some(head) };
            if let Err(error) = describe(self.store, &replica, &mut kept)? {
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

    /// `None` if the turn wrote no ref, or left no repository.
    fn keep_metadata(&self, view: &View, Repository { git_dir, common_dir }: &Repository) -> Result<Option<TreeId>> {
        let wrote = |dir: &Path, names: &[&str]| view.wrote_any(dir, names);
        if !wrote(common_dir, &REFS)? && !wrote(git_dir, &OWN_REFS)? {
            return Ok(None);
        }
        let Some(shared) = view.keep(common_dir, &[&REFS[..], &["config", "objects"]].concat(), None)? else {
            return Ok(None);
        };
        let tree = self.store.tree(shared)?;
        if tree.get(b"HEAD").is_none() {
            return Ok(None);
        }
        if git_dir == common_dir {
            return Ok(Some(shared));
        }
        // A linked worktree has a HEAD of its own.
        let own = view.keep(git_dir, &OWN_REFS, None)?.map(|tree| (OWN_DIR.into(), Entry::Dir { tree, mode: 0o700 }));
        self.store.put_tree(tree.entries().iter().cloned().chain(own).collect()).map(Some)
    }
}

/// Fills in the refs and commits of `kept`, unless that has been done. `replica` is made from its metadata.
///
/// The outer error is the store's. The inner one is git's, and leaves `kept` as it was.
pub(super) fn describe(store: &Store, replica: &Replica, kept: &mut KeptRepository) -> Result<io::Result<()>> {
    let Some(start) = &kept.undescribed_since else { return Ok(Ok(())) };
    let frozen = start
        .metadata
        .map(|tree| Replica::new(store, tree, kept.objects.as_ref(), &replica.cancellation))
        .transpose()?;
    Ok(compare(start, frozen.as_ref(), replica).map(|(known, work)| {
        (kept.known, kept.work, kept.undescribed_since) = (known, work, None);
    }))
}

/// The commits that refs named at the start, and what the turn did.
fn compare(start: &Head, frozen: Option<&Replica>, replica: &Replica) -> io::Result<(Vec<String>, GitWork)> {
    let mut before = match frozen {
        Some(frozen) => frozen.refs()?,
        None => BTreeMap::new(),
    };
    before.extend(start.commit.clone().map(|commit| ("HEAD".into(), commit)));
    let mut after = replica.refs()?;
    after.extend(replica.position()?.commit.map(|commit| ("HEAD".into(), commit)));

    let moved = after.into_iter().filter(|(name, target)| before.get(name) != Some(target));
    let refs: Vec<_> =
        moved.map(|(name, after)| RefChange { before: before.get(&name).cloned(), name, after }).collect();
    let mut known: Vec<_> = before.into_values().collect();
    known.sort();
    known.dedup();
    let commits = if refs.is_empty() { Vec::new() } else { replica.new_commits(&refs, &known)? };
    Ok((known, GitWork { repository: start.repository.clone(), refs, commits }))
}
