//! Erases a secret from a project's history, and keeps that history usable.
//!
//! Each file that has the secret is stored again with asterisks in its place, and so is each tree above it. All records then
//! change to the new hashes in one batch. The old content is needed by nothing afterwards, and the caller's sweep removes
//! it. If the process is killed at any step, running the purge again completes it.

mod commits;
mod contents;
mod records;

use std::collections::HashSet;

use neuron_gc::Reference;
use neuron_model::api::{Advice, TextPurgeDoc};
use neuron_model::{BlobId, Bytes, Result};
use neuron_planner::Secret;

use self::contents::{Findings, Replacements};
use self::records::{Rewriter, needed_content};
use crate::base::Answer;
use crate::base::errors::usage;
use crate::projects::locked::Locked;
use crate::turns::scratch_drops::{ScratchPlaces, note_lost_scratch};

/// The caller keeps sweeps off meanwhile, and sweeps afterwards unless this is a dry run.
pub fn purge_text(locked: &mut Locked<'_>, secret: &Secret, dry_run: bool) -> Answer<TextPurgeDoc> {
    let with_commits = commits::trees_with_secret(locked, secret)?;
    let (journal, store, cancellation) = (locked.journal, locked.store(), locked.cancellation().clone());
    let mut references = needed_content(journal)?;
    let (latest, outside) = locked.files.scanner.latest(store);
    references.extend(latest.iter().flat_map(|listing| listing.private_entries()).map(Reference::Other));
    references.extend(latest.iter().chain(&outside).map(|listing| Reference::tree(listing.tree)));
    let findings = Findings::search(store, secret, &references, &cancellation)?;
    if findings.is_in_a_name || journal.thread_names()?.iter().any(|name| secret.is_in(name.as_str().as_bytes())) {
        return Err(usage("the text is in the name of a file or a thread, which cannot be erased by itself")
            .advise(Advice::ForgetProject));
    }
    let (other_projects, shared) = in_other_projects(locked, secret)?;

    let replacements = Replacements::store(store, secret, &findings, &with_commits, &references)?;
    let rewritten = Rewriter { secret, replacements: &replacements, with_commits: &with_commits }.rewrite(journal)?;
    let report = TextPurgeDoc {
        versions: findings.blobs.len() as u64,
        texts: rewritten.texts,
        dropped_commits: rewritten.dropped_commits,
        other_projects,
        dry_run,
    };
    if !dry_run && locked.project.is_registered() {
        store.commit(rewritten.batch)?;
        drop_all_scratch(locked)?;
        // The latest scan has the targets of links, and not only their hashes.
        if findings.is_in_a_link {
            locked.files.scanner.forget(store)?;
        }
        // The latest scan still names the files that the project has, or had until now.
        store.purge(findings.blobs.difference(&shared).copied())?;
    }
    Ok(report)
}

/// The other projects whose stored files have the secret, and those files. Their history is left as it is.
fn in_other_projects(locked: &Locked<'_>, secret: &Secret) -> Result<(Vec<Bytes>, HashSet<BlobId>)> {
    let (mut paths, mut blobs) = (Vec::new(), HashSet::new());
    for project in locked.core.projects.all().iter().filter(|other| other.id != locked.project.id) {
        let references = needed_content(locked.core.journal(project))?;
        let found = Findings::search(locked.store(), secret, &references, locked.cancellation())?.blobs;
        if !found.is_empty() {
            paths.push(project.path().into());
            blobs.extend(found);
        }
    }
    Ok((paths, blobs))
}

/// Any ignored file that a turn wrote may have the secret, perhaps compressed or compiled.
fn drop_all_scratch(locked: &mut Locked<'_>) -> Result<()> {
    for thread in locked.files.workspaces.threads()? {
        let lost = locked.files.workspaces.inspect(&thread, |workspace| Ok(ScratchPlaces::of(workspace)))?;
        locked.files.workspaces.erase(&thread)?;
        note_lost_scratch(locked.journal, &thread, lost)?;
    }
    Ok(())
}
