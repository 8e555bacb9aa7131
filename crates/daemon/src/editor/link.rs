//! The connections of a project's editors, and asking them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use neuron_model::api::{
    AnswerEditor, ApiError, AttachEditor, AttachmentDoc, EditorAnswer, EditorRequest, EditorTask, ErrorCode, Place,
    UpdateEditor,
};
use neuron_model::{Bytes, RelPath, Time};
use tokio::sync::mpsc;

use crate::Answer;
use crate::book::Book;
use crate::dispatch::Call;
use crate::lease::{ConnectionId, Held, Lease};
use crate::project::Project;
use crate::service::Service;

/// How long an editor has to begin a task. It declines one that it cannot do at once.
pub const PROMPTLY: Duration = Duration::from_secs(1);

pub type Outbox = mpsc::UnboundedSender<EditorRequest>;

pub struct Link {
    pub name: String,
    pub loaded: HashSet<RelPath>,
    place: Place,
    outbox: Outbox,
    /// For each request that somebody is waiting for.
    answers: HashMap<u64, Option<EditorAnswer>>,
}

#[derive(Default)]
pub struct Editors {
    pub links: HashMap<ConnectionId, Link>,
    /// Grows whenever something that an editor had in the way may have gone.
    pub news: u64,
}

impl Editors {
    pub fn named(&self, name: &str) -> Option<ConnectionId> {
        self.links.iter().find(|(_, link)| link.name == name).map(|(connection, _)| *connection)
    }
}

impl Link {
    /// For a task that wants no answer.
    pub fn tell(&self, task: EditorTask) {
        let _ = self.outbox.send(EditorRequest { id: 0, expires: 0, task });
    }
}

/// An editor has other files open too.
pub fn inside(project: &Project, place: &Place, paths: &[Bytes]) -> HashSet<RelPath> {
    paths.iter().filter_map(|path| project.relative(place, path).ok()).collect()
}

impl Service {
    /// None of an attached connection's requests takes the project's lock, whose holder may be waiting for it.
    pub fn attach_editor(
        self: &Arc<Self>,
        AttachEditor { place, editor, loaded }: AttachEditor,
        call: &mut Call,
    ) -> Answer<AttachmentDoc> {
        if !(1..=255).contains(&editor.len()) || self.attached(call).is_ok() {
            return Err(ApiError::new(ErrorCode::Usage, "a connection attaches once, with a name of 1 to 255 bytes"));
        }
        let project = self.locate(&place, true)?;
        self.attend(&project)?;
        let owner = Book { store: &self.store, project: project.id }.binding()?.owner.as_ref() == Some(&editor);
        let (loaded, outbox) = (inside(&project, &place, &loaded), call.outbox.clone());
        let mut desk = project.desk.lock();
        desk.attached.links.retain(|_, link| link.name != editor);
        desk.attached
            .links
            .insert(call.connection, Link { name: editor, loaded, place, outbox, answers: HashMap::new() });
        drop(desk);
        self.editor_stirred(&project);
        call.lease = Some(Lease { project: project.clone(), held: Held::Editor });
        let generation = format!("{}-{}", std::process::id(), call.connection);
        Ok(AttachmentDoc { project: project.path.as_path().into(), generation, owner })
    }

    fn attached(&self, call: &Call) -> Answer<(Arc<Project>, Place)> {
        let place =
            |project: &Project| project.desk.lock().attached.links.get(&call.connection).map(|link| link.place.clone());
        let found = self.all_projects().into_iter().find_map(|project| place(&project).map(|place| (project, place)));
        found.ok_or_else(|| ApiError::new(ErrorCode::InvalidState, "this connection is not an attached editor's"))
    }

    pub fn update_editor(&self, UpdateEditor { loaded }: UpdateEditor, call: &Call) -> Answer<()> {
        let (project, place) = self.attached(call)?;
        let loaded = inside(&project, &place, &loaded);
        project.desk.lock().attached.links.entry(call.connection).and_modify(|link| link.loaded = loaded);
        self.editor_stirred(&project);
        Ok(())
    }

    pub fn answer_editor(&self, AnswerEditor { id, answer }: AnswerEditor, call: &Call) -> Answer<()> {
        let project = self.attached(call)?.0;
        let mut desk = project.desk.lock();
        match desk.attached.links.get_mut(&call.connection).and_then(|link| link.answers.get_mut(&id)) {
            Some(awaited) => *awaited = Some(answer),
            // It is late, and shows that the editor is back.
            None => desk.attached.news += 1,
        }
        drop(desk);
        project.nudge();
        self.bell.ring();
        Ok(())
    }

    pub fn editor_stirred(&self, project: &Project) {
        project.desk.lock().attached.news += 1;
        project.nudge();
        self.bell.ring();
    }

    /// `None` if there is no answer within `patience`, or the connection ends.
    pub fn ask_editor(
        &self,
        project: &Project,
        connection: ConnectionId,
        task: EditorTask,
        patience: Duration,
    ) -> Option<EditorAnswer> {
        let id = self.serial.fetch_add(1, Relaxed);
        let expires = Time::from(SystemTime::now()).plus(PROMPTLY).0 / 1_000_000;
        let mut desk = project.desk.lock();
        let link = desk.attached.links.get_mut(&connection)?;
        link.outbox.send(EditorRequest { id, expires, task }).ok()?;
        link.answers.insert(id, None);
        drop(desk);
        let mut answer = None;
        let _ = self.bell.wait(patience, || {
            let mut desk = project.desk.lock();
            let Some(link) = desk.attached.links.get_mut(&connection) else { return Ok(true) };
            answer = link.answers.get_mut(&id).and_then(Option::take);
            Ok(answer.is_some())
        });
        let late = project.desk.lock().attached.links.get_mut(&connection).and_then(|link| link.answers.remove(&id));
        answer.or(late.flatten())
    }
}
