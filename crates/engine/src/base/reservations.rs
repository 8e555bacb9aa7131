//! What a request keeps to itself while it waits for an editor or for git, with the project's lock released.
//!
//! Only a request that needs one of the same resources waits for it. Reservations are made and ended under the project's
//! lock, and nobody waits for one while holding another, so they cannot deadlock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use neuron_gc::Reference;
use neuron_model::{Bytes, Leaf, OpId, Operation, RelPath, ThreadName, Time};
use neuron_worktree::fold_case;
use parking_lot::{Condvar, Mutex};

use super::context::ClientId;
use super::locks::overlap;

/// Something that only one request may change at a time.
#[derive(Clone, PartialEq)]
pub enum Resource {
    /// A thread's turns, branches and undo stack.
    Thread(ThreadName),
    /// A path of the project, with all that lies above and below it.
    Path(RelPath),
    /// The project's editors, which do the tasks of one request at a time.
    Editors,
    /// The refs and indexes of the project's repositories.
    Git,
    /// Everything in the project. This is waited for, and never reserved.
    Project,
}

/// What the holder of a reservation is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    Editor(ClientId),
    /// The git runs with which an operation moves refs and the index.
    GitStep,
    /// Anything else.
    Answer,
}

/// A reservation, as those who wait for it see it.
#[derive(Clone, Copy, PartialEq)]
pub struct Holder {
    /// This comes from the same sequence as the ids of clients.
    number: u64,
    pub awaited: Awaited,
    /// When the present wait began.
    pub since: Instant,
}

impl Holder {
    /// Whether the client connected after the reservation was made.
    pub fn is_older_than(&self, client: ClientId) -> bool {
        self.number < client.0
    }
}

#[derive(Default)]
pub struct Reservations {
    entries: Mutex<Vec<Entry>>,
    changed: Condvar,
}

struct Entry {
    holder: Holder,
    project: PathBuf,
    /// The resources other than paths.
    resources: Vec<Resource>,
    /// The paths, as [`comparable`] gives them.
    paths: BTreeSet<PathBuf>,
    /// The operation that the holder has begun, and that has no outcome yet, with the time of its start.
    operation: Option<(OpId, Time)>,
    /// The files that the editor has been asked to save, each with what it was before.
    saved_over: Vec<(PathBuf, Option<Leaf>)>,
    /// The content that no record leads to yet, and that must not be collected.
    content: Vec<Reference>,
}

/// Dropping this ends the reservation, and does nothing else.
pub struct Reservation<'a> {
    reservations: &'a Reservations,
    number: u64,
}

/// The path is absolute because one project may lie in another, and in lower case because a filesystem may ignore case.
fn comparable(project: &Path, path: &RelPath) -> PathBuf {
    let absolute = project.join(path.as_path());
    Bytes::from(fold_case(absolute.as_os_str().as_encoded_bytes())).as_path().to_owned()
}

impl Entry {
    fn has(&self, project: &Path, resource: &Resource) -> bool {
        match resource {
            Resource::Thread(_) | Resource::Editors => self.project == project && self.resources.contains(resource),
            Resource::Git => overlap(&self.project, project) && self.resources.contains(resource),
            Resource::Project => overlap(&self.project, project),
            Resource::Path(path) => {
                let path = comparable(project, path);
                // Paths sort by component, so all that lie below a path follow it directly.
                let next = self.paths.range(path.clone()..).next();
                next.is_some_and(|next| next.starts_with(&path))
                    || path.ancestors().any(|above| self.paths.contains(above))
            }
        }
    }
}

impl Reservations {
    /// The caller holds the project's lock, and has found that nobody else has any of `resources`.
    pub fn reserve(&self, number: u64, project: &Path, resources: &[Resource], awaited: Awaited) -> Reservation<'_> {
        let (mut paths, mut others) = (BTreeSet::new(), Vec::new());
        for resource in resources {
            match resource {
                Resource::Path(path) => drop(paths.insert(comparable(project, path))),
                other => others.push(other.clone()),
            }
        }
        self.entries.lock().push(Entry {
            holder: Holder { number, awaited, since: Instant::now() },
            project: project.to_owned(),
            resources: others,
            paths,
            operation: None,
            saved_over: Vec::new(),
            content: Vec::new(),
        });
        Reservation { reservations: self, number }
    }

    /// Whoever has reserved one of `resources`.
    pub fn holder_of(&self, project: &Path, resources: &[Resource]) -> Option<Holder> {
        let entries = self.entries.lock();
        let has_any = |entry: &&Entry| resources.iter().any(|resource| entry.has(project, resource));
        entries.iter().find(has_any).map(|entry| entry.holder)
    }

    pub fn is_reserved(&self, project: &Path, resource: Resource) -> bool {
        self.holder_of(project, &[resource]).is_some()
    }

    /// Returns once the reservation has ended, its holder waits for something else, or `timeout` has passed.
    pub fn wait_for(&self, holder: Holder, timeout: Duration) {
        let is_unchanged = |entries: &mut Vec<Entry>| entries.iter().any(|entry| entry.holder == holder);
        self.changed.wait_while_for(&mut self.entries.lock(), is_unchanged, timeout);
    }

    /// The operation that is waiting for the project's editor, and so needs no recovery, with the time of its start.
    pub fn operation_under_way(&self, project: &Path) -> Option<(OpId, Time)> {
        self.entries.lock().iter().filter(|entry| entry.project == project).find_map(|entry| entry.operation)
    }

    /// The project's files that an editor is saving for an unfinished operation, each with what it was before.
    pub fn saved_over(&self, project: &Path) -> Vec<(RelPath, Option<Leaf>)> {
        let entries = self.entries.lock();
        let in_project = |(path, leaf): &(PathBuf, Option<Leaf>)| {
            Some((RelPath::new(path.strip_prefix(project).ok()?).ok()?, leaf.clone()))
        };
        entries.iter().flat_map(|entry| &entry.saved_over).filter_map(in_project).collect()
    }

    /// The content that the project's reservations keep from being collected.
    pub fn content(&self, project: &Path) -> Vec<Reference> {
        let entries = self.entries.lock();
        entries.iter().filter(|entry| entry.project == project).flat_map(|entry| entry.content.clone()).collect()
    }
}

impl Reservation<'_> {
    fn update(&self, change: impl FnOnce(&mut Entry)) {
        let mut entries = self.reservations.entries.lock();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.holder.number == self.number) {
            change(entry);
        }
    }

    /// Says that the holder begins another wait.
    pub fn note_wait(&self, awaited: Awaited) {
        self.update(|entry| entry.holder = Holder { number: self.number, awaited, since: Instant::now() });
        self.reservations.changed.notify_all();
    }

    /// See [`Reservations::operation_under_way`].
    pub fn note_operation(&self, operation: &Operation) {
        self.update(|entry| entry.operation = Some((operation.id, operation.started)));
    }

    /// See [`Reservations::saved_over`].
    pub fn note_save(&self, path: &RelPath, before: Option<Leaf>) {
        self.update(|entry| entry.saved_over.push((entry.project.join(path.as_path()), before)));
    }

    /// Keeps `content` from being collected.
    pub fn keep(&self, content: impl IntoIterator<Item = Reference>) {
        self.update(|entry| entry.content.extend(content));
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.reservations.entries.lock().retain(|entry| entry.holder.number != self.number);
        self.reservations.changed.notify_all();
    }
}
