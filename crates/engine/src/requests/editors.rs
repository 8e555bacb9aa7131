//! Requests from and about editors.
//!
//! No request of an attached client waits for anything, because an operation may be waiting for that client's next answer.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use neuron_journal::{Binding, Durability};
use neuron_model::api::*;
use neuron_model::{Bytes, Result};

use crate::access::with_lock;
use crate::background::scheduler;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, usage};
use crate::base::reservations::Resource;
use crate::editors::attached::Editor;
use crate::editors::buffers::Owner;
use crate::editors::describe::describe;
use crate::engine::Engine;
use crate::projects::locked::Locked;
use crate::projects::project::Project;

pub fn bind(engine: &Engine, request: BindEditor, context: &Context) -> Answer<()> {
    let project = engine.core.find_or_create_project(&request.place)?;
    let unsaved: BTreeSet<_> = project.paths.those_inside(&request.place, &request.unsaved);
    // Once this is answered, no operation that began without it is still writing one of those files.
    let needs: Vec<_> = unsaved.iter().cloned().map(Resource::Path).collect();
    with_lock(&engine.core, &project, &needs, |_| {
        scheduler::ensure_running(&engine.core, &project)?;
        project.editors.report_unsaved(context.client, unsaved);
        Ok(())
    })
}

/// The project that the client has attached to, and where the client stands.
fn attachment(engine: &Engine, context: &Context) -> Answer<(Arc<Project>, Place)> {
    let mut projects = engine.core.projects.all().into_iter();
    let found = projects.find_map(|project| project.editors.place_of(context.client).map(|place| (project, place)));
    found.ok_or_else(|| invalid_state("this connection is not an attached editor's"))
}

pub fn attach(engine: &Engine, request: AttachEditor, context: &Context) -> Answer<AttachmentDoc> {
    let AttachEditor { place, editor, loaded, ui_socket } = request;
    if !(1..=255).contains(&editor.len()) || attachment(engine, context).is_ok() {
        return Err(usage("a connection attaches once, with a name of 1 to 255 bytes"));
    }
    let project = engine.core.find_or_create_project(&place)?;
    scheduler::ensure_running(&engine.core, &project)?;
    let owner = engine.core.journal(&project).binding()?.owner.as_ref() == Some(&editor);
    let loaded = project.paths.those_inside(&place, &loaded);
    project.editors.attach(context.client, Editor::new(editor, place, loaded, context.editor.clone(), ui_socket));
    let generation = format!("{}-{}", std::process::id(), context.client.0);
    Ok(AttachmentDoc { project: project.path().into(), generation, owner })
}

pub fn update(engine: &Engine, request: UpdateEditor, context: &Context) -> Answer<()> {
    let (project, place) = attachment(engine, context)?;
    project.editors.set_loaded(context.client, project.paths.those_inside(&place, &request.loaded));
    Ok(())
}

pub fn answer(engine: &Engine, request: AnswerEditor, context: &Context) -> Answer<()> {
    let (project, _) = attachment(engine, context)?;
    project.editors.take_answer(context.client, request.id, request.answer);
    Ok(())
}

fn save_binding(locked: &Locked<'_>, binding: &Binding) -> Result<()> {
    locked.journal.put(Durability::Synced, |edit| edit.put_binding(binding))?;
    locked.project.editors.announce_owner(binding.owner.as_deref());
    Ok(())
}

/// Replies whether the editor has the project now.
pub fn claim(engine: &Engine, request: ClaimProject, _: &Context) -> Answer<bool> {
    let ClaimProject { place, editor, force, private } = request;
    let project = engine.core.find_or_create_project(&place)?;
    // Hiding a directory above one of these would hide the project, or what every turn needs. A turn has temporary
    // directories of its own in any case.
    let needed = [
        Some(project.path()),
        place.home.as_ref().map(Bytes::as_path),
        Some(Path::new("/tmp")),
        Some(Path::new("/var/tmp")),
    ];
    let private = private.iter().map(|dir| place.absolute(dir));
    let private = private.filter(|dir| !needed.iter().flatten().any(|needed| needed.starts_with(dir)));
    with_lock(&engine.core, &project, &[Resource::Editors], |locked| {
        let mut binding = locked.journal.binding()?;
        binding.private.extend(private.map(|dir| dir.as_path().into()));
        let is_taken = binding.owner.as_ref().is_some_and(|owner| project.editors.client_named(owner).is_some());
        if force || !is_taken {
            binding.owner = Some(editor.clone());
        }
        save_binding(locked, &binding)?;
        Ok(binding.owner == Some(editor))
    })
}

/// Replies whether the editor, or without a name any editor, had the project.
pub fn release(engine: &Engine, request: ReleaseProject, _: &Context) -> Answer<bool> {
    let project = engine.core.find_project(&request.place)?;
    with_lock(&engine.core, &project, &[Resource::Editors], |locked| {
        let mut binding = locked.journal.binding()?;
        let had_it = binding.owner.take_if(|owner| request.editor.is_none_or(|editor| editor == *owner)).is_some();
        if had_it {
            // The turns that were waiting for the editor can go on now.
            scheduler::ensure_running(&engine.core, &project)?;
            save_binding(locked, &binding)?;
        }
        Ok(had_it)
    })
}

pub fn read(engine: &Engine, request: ReadEditor, _: &Context) -> Answer<EditorDoc> {
    let project = engine.core.find_project(&request.place)?;
    let owner = Owner::find(engine.core.journal(&project), &project.editors)?;
    Ok(describe(&project.editors, &owner, &project.paths, &request.place))
}

pub fn find_ui_socket(engine: &Engine, request: FindUiSocket, _: &Context) -> Answer<Option<Bytes>> {
    let project = engine.core.find_project(&request.place)?;
    Ok(match Owner::find(engine.core.journal(&project), &project.editors)? {
        Owner::Connected { client, .. } => project.editors.ui_socket_of(client),
        Owner::Nobody | Owner::Lost { .. } => None,
    })
}
