//! The buffers as one merge or plan saw them. Each is read once, so planning and writing agree.
//!
//! An editor answers at once or declines, so the project's lock is never held while a person is waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use neuron_model::api::{Buffer, EditorAnswer, EditorTask};
use neuron_model::{RelPath, Result};
use neuron_planner::buffer_bytes;

use super::link::PROMPTLY;
use crate::Answer;
use crate::lease::ConnectionId;
use crate::project::{Locked, Project};
use crate::service::Service;

/// How long a command waits for the person to leave a mode, and for an editor that seems gone.
const FOR_PERSON: Duration = Duration::from_secs(10);
const FOR_RECONNECT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Sight {
    seen: HashMap<RelPath, Seen>,
    /// It is read once too: the project's editor, and its connection if it has one.
    owner: Option<Option<(String, Option<ConnectionId>)>>,
    /// The editor could make no edit now.
    pub is_engaged: bool,
    is_silent: bool,
    /// Set when a request failed only for now: how long it is worth waiting for news.
    patience: Option<Duration>,
}

#[derive(Clone)]
pub enum Seen {
    Unloaded,
    Loaded(Arc<Buffer>),
    /// It is loaded in an editor that does not have the project, or cannot say what is in it.
    Barred,
}

/// What the buffer would be saved as, if the editor gave its lines.
pub fn text_of(buffer: &Buffer) -> Option<Vec<u8>> {
    buffer.lines.as_ref().map(|lines| buffer_bytes(&lines.0, buffer.format))
}

impl Locked<'_> {
    /// Forgets what was seen, before another merge.
    pub fn look_afresh(&self) {
        *self.sight.lock() = Sight::default();
    }

    /// The editor that has the project, and its connection if it has one.
    pub(super) fn owner(&self) -> Result<Option<(String, Option<ConnectionId>)>> {
        let mut sight = self.sight.lock();
        if sight.owner.is_none() {
            let (owner, desk) = (self.binding()?.owner, self.project.desk.lock());
            sight.owner = Some(owner.map(|name| (name.clone(), desk.attached.named(&name))));
        }
        Ok(sight.owner.clone().flatten())
    }

    /// Nobody knows what such an editor has loaded since.
    pub(super) fn has_lost_editor(&self) -> Result<bool> {
        let is_lost = matches!(self.owner()?, Some((_, None)));
        if is_lost {
            self.sight.lock().patience = Some(FOR_RECONNECT);
        }
        Ok(is_lost)
    }

    /// Says that what is refused now is worth asking for again.
    pub(super) fn expect_person(&self) {
        self.sight.lock().patience = Some(FOR_PERSON);
    }

    pub(super) fn seen(&self, path: &RelPath) -> Result<Seen> {
        if let Some(seen) = self.sight.lock().seen.get(path) {
            return Ok(seen.clone());
        }
        let desk = self.project.desk.lock();
        let holders = desk.attached.links.iter().filter(|(_, link)| link.loaded.contains(path));
        let holders: Vec<_> = holders.map(|(connection, _)| *connection).collect();
        drop(desk);
        let seen = match holders[..] {
            [] => return Ok(Seen::Unloaded),
            [only] if self.owner()?.is_some_and(|(_, owner)| owner == Some(only)) => self.read_buffer(only, path),
            _ => Seen::Barred,
        };
        self.sight.lock().seen.insert(path.clone(), seen.clone());
        Ok(seen)
    }

    fn read_buffer(&self, connection: ConnectionId, path: &RelPath) -> Seen {
        let mut sight = self.sight.lock();
        let ask =
            || self.service.ask_editor(self.project, connection, EditorTask::Read { path: path.clone() }, PROMPTLY);
        match (!sight.is_silent).then(ask).flatten() {
            Some(EditorAnswer::Read { buffer: None, .. }) => Seen::Unloaded,
            Some(EditorAnswer::Read { buffer: Some(buffer), ready }) => {
                sight.is_engaged |= !ready;
                Seen::Loaded(Arc::new(buffer))
            }
            answer => {
                let patience = if answer.is_some() { FOR_PERSON } else { FOR_RECONNECT };
                (sight.is_silent, sight.patience) = (true, sight.patience.or(Some(patience)));
                Seen::Barred
            }
        }
    }

    /// The buffer, if it has unsaved text.
    pub fn dirty(&self, path: &RelPath) -> Result<Option<Arc<Buffer>>> {
        Ok(if let Seen::Loaded(buffer) = self.seen(path)? {
            Some(buffer).filter(|buffer| buffer.modified)
        } else {
            None
        })
    }

    /// Those of `items` whose files have unsaved text, or may have. There the disk does not show what is left to do.
    pub fn only_dirty<T>(&self, items: impl Iterator<Item = T>, path: impl Fn(&T) -> &RelPath) -> Result<Vec<T>> {
        let (is_lost, mut dirty) = (matches!(self.owner()?, Some((_, None))), Vec::new());
        for item in items {
            let may_be = match self.seen(path(&item))? {
                Seen::Unloaded => is_lost,
                Seen::Loaded(buffer) => buffer.modified,
                Seen::Barred => true,
            };
            dirty.extend(may_be.then_some(item));
        }
        Ok(dirty)
    }
}

impl Service {
    /// Runs `work` under the project's lock. While only the editor keeps it from writing, it is run again whenever there
    /// is news, for some seconds.
    pub fn patiently<T>(&self, project: &Project, work: impl Fn(&mut Locked<'_>) -> Answer<T>) -> Answer<T> {
        let start = Instant::now();
        loop {
            let mut locked = self.lock(project)?;
            let news = project.desk.lock().attached.news;
            let outcome = work(&mut locked);
            let left = locked.sight.lock().patience.and_then(|patience| patience.checked_sub(start.elapsed()));
            drop(locked);
            let has_news = || Ok(project.desk.lock().attached.news != news);
            if !left.map_or(Ok(false), |left| self.bell.wait(left, has_news))? {
                return outcome;
            }
        }
    }
}
