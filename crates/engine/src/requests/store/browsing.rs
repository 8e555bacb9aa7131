//! Requests that give out stored content, and what a host needs to show that content in a directory.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use neuron_journal::{Journal, Stored, UNREGISTERED};
use neuron_model::api::*;
use neuron_model::{At, Bytes, Content, Entry, Leaf, ProjectId, Time, TreeId, Turn};
use neuron_store_db::{STORE, Store};

use crate::access::read;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::base::reservations::Resource;
use crate::base::write_tree::{Fidelity, write_tree};
use crate::engine::Engine;
use crate::projects::project::{Registration, is_at};
use crate::projects::readers::InUse;
use crate::projects::waiting::CANCELLATION_CHECK;
use crate::vcs::replica::{Parts, describe, replica};

pub fn cat(engine: &Engine, Cat { place, rev, path }: Cat, context: &Context) -> Answer<()> {
    let (project, journal) = read(&engine.core, &place)?;
    let path = project.paths.relative(&place, &path)?;
    let refuse = |code, why: &str| Err(ApiError::new(code, format!("{path} {why} in {rev}")).paths(vec![path.clone()]));
    let leaf = match journal.resolve(rev.parse()?)? {
        Stored::Paths(leaves) => leaves.into_iter().find(|(own, _)| *own == path).and_then(|(_, leaf)| leaf),
        Stored::Whole(tree) => match journal.store().entry(tree, &path)? {
            Some(Entry::Borrowed) => return refuse(ErrorCode::NotFound, "is ignored, so its content is not"),
            Some(Entry::Unreadable) => return refuse(ErrorCode::Io, "could not be read, so its content is not"),
            entry => entry.and_then(|entry| entry.leaf()),
        },
    };
    match leaf {
        Some(Leaf::File { blob, size, mode }) => {
            let _in_use = engine.core.readers.keep(vec![Entry::File { blob, size, mode }]);
            Ok(context.send_file(journal.store(), &path, blob)?)
        }
        Some(Leaf::Symlink { target }) => Ok(context.send(|out| out.write_all(&target))?),
        Some(Leaf::Dir { .. }) => refuse(ErrorCode::Usage, "is a directory"),
        None => refuse(ErrorCode::NotFound, "is not"),
    }
}

pub fn export(engine: &Engine, Export { place, rev, dir }: Export, context: &Context) -> Answer<()> {
    let revision = engine.history(&place)?.keep_revision(engine, &rev)?;
    let dir = engine.empty_directory(dir.as_path())?;
    Ok(write_tree(engine.store(), revision.tree, &dir, Fidelity::Exact, &|_| true, context.cancellation())?)
}

/// Sends the commits that a turn made, as a git bundle.
pub fn bundle(engine: &Engine, Bundle { place, turn, repository }: Bundle, context: &Context) -> Answer<()> {
    let (project, journal) = read(&engine.core, &place)?;
    let (store, cancellation) = (journal.store(), context.cancellation());
    let wanted = repository.map(|typed| project.paths.relative(&place, &typed)).transpose()?;
    let mut kept = journal.find_unexpired::<Turn>(&turn)?.git;
    kept.retain(|kept| wanted.as_ref().is_none_or(|dir| *dir == kept.work.repository));
    for kept in kept.iter_mut().filter(|kept| kept.undescribed_since.is_some()) {
        let write = |tree| replica(store, tree, kept.objects.as_ref(), Parts::Refs, cancellation);
        let frozen = kept.undescribed_since.as_ref().and_then(|head| head.metadata);
        let (at_end, at_start) = (write(kept.metadata)?, frozen.map(write).transpose()?);
        let dir = project.path().join(kept.work.repository.as_path());
        describe(&at_end, at_start.as_ref(), kept).at("list the turn's commits in", dir)?;
    }
    kept.retain(|kept| !kept.work.commits.is_empty());
    let chosen = match &kept[..] {
        [] => return Err(not_found(format!("{turn} made no git commits there"))),
        [only] => only,
        several => several.iter().find(|kept| kept.work.repository.is_root()).ok_or_else(|| {
            let error = usage(format!("{turn} made commits in several repositories")).advise(Advice::ChooseRepository);
            error.paths(several.iter().map(|kept| kept.work.repository.clone()).collect())
        })?,
    };
    let replica = replica(store, chosen.metadata, chosen.objects.as_ref(), Parts::Refs, cancellation)?;
    let mut bundle = replica.bundle(&chosen.work.refs, &chosen.known, Path::new("turn.bundle"))?;
    Ok(context.send(|out| std::io::copy(&mut bundle, out).map(drop))?)
}

/// The history of a directory, which need not be a project yet.
pub struct ProjectHistory {
    store: Arc<Store>,
    path: PathBuf,
    project: OnceLock<ProjectId>,
}

/// A revision whose content is not collected for as long as this lives.
pub struct KeptRevision {
    pub tree: TreeId,
    pub time: Time,
    _in_use: InUse,
}

impl ProjectHistory {
    /// The project's directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The project's records. They are empty until the directory has become a project.
    pub fn journal(&self) -> Journal<'_> {
        if self.project.get().is_none() {
            let is_ours = |found: &Registration| found.path.as_path() == self.path && is_at(&self.path, found.identity);
            if let Some(found) = self.store.newest::<Registration>(STORE).flatten().find(is_ours) {
                self.project.get_or_init(|| found.id);
            }
        }
        Journal::new(&self.store, self.project.get().copied().unwrap_or(UNREGISTERED))
    }

    pub fn keep_revision(&self, engine: &Engine, rev: &str) -> Answer<KeptRevision> {
        let (rev, journal) = (rev.parse()?, self.journal());
        // A tree may be stored here outside the project's lock, where a sweep would not wait for it.
        let _no_sweep = self.store.pause_sweeps();
        let tree = journal.tree(&journal.resolve(rev)?)?;
        Ok(KeptRevision {
            tree,
            time: journal.time_of(rev)?,
            _in_use: engine.core.readers.keep(vec![Entry::Dir { tree, mode: 0 }]),
        })
    }
}

impl Engine {
    /// The history of the project that `place` is in.
    pub fn history(&self, place: &Place) -> Answer<ProjectHistory> {
        let (project, _) = read(&self.core, place)?;
        let id = if project.is_registered() { OnceLock::from(project.id) } else { OnceLock::new() };
        Ok(ProjectHistory { store: self.store().clone(), path: project.path().to_owned(), project: id })
    }

    /// The absolute `path` with its links followed, without a system call on any of the host's mounts.
    pub fn resolve_links(&self, path: &Path) -> PathBuf {
        self.core.links.resolve(path)
    }

    /// Returns `dir` with its links followed. Refuses it if it is not empty, or is private.
    fn empty_directory(&self, dir: &Path) -> Answer<PathBuf> {
        let dir = self.resolve_links(dir);
        let refuse =
            |why: &str| Err(usage(format!("{} {why}", Bytes::from(dir.as_path()))).advise(Advice::NameEmptyDirectory));
        if !dir.is_absolute() || self.core.private_dirs().iter().any(|private| dir.starts_with(private)) {
            return refuse("is in the store or in one of its mounts");
        }
        match std::fs::read_dir(&dir).map(|mut entries| entries.next().is_none()) {
            Ok(true) => Ok(dir),
            Ok(false) => refuse("is not empty"),
            Err(error) => refuse(&format!("cannot be used: {error}")),
        }
    }

    /// Has `mount` mount a filesystem on the empty directory `dir`, which the host counts as private from then on.
    /// `shown` is the directory of the project whose history the filesystem shows.
    pub fn mount_on(&self, dir: &Path, shown: &Path, mount: impl FnOnce(&Path) -> std::io::Result<()>) -> Answer<()> {
        let (dir, projects) = (self.empty_directory(dir)?, self.core.projects.all());
        if dir == shown || projects.iter().any(|project| project.path() == dir && project.is_still_there()) {
            return Err(usage("that is a project's own directory").advise(Advice::NameEmptyDirectory));
        }
        // No scan or operation that has not heard of the mount may be under way above it.
        let lock = self.core.locks.lock(&dir);
        while let Some(holder) = self.core.reservations.holder_of(&dir, &[Resource::Project]) {
            lock.released(|| self.core.reservations.wait_for(holder, CANCELLATION_CHECK));
        }
        mount(&dir).map_err(crate::workspaces::cannot_mount)?;
        for project in self.core.projects.all().iter().filter(|project| dir.starts_with(project.path())) {
            project.files(&lock).workspaces.leave_out(&dir);
        }
        Ok(())
    }
}
