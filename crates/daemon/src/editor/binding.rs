//! Which editor has a project. That is written down, since an editor's buffers outlast its connection and the daemon.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use neuron_model::api::{ClaimProject, EditorTask, ReleaseProject};
use neuron_model::{Bytes, Result};
use neuron_store_db::{Record, Table};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::book::{Book, Durability};
use crate::project::Locked;
use crate::service::Service;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub owner: Option<String>,
    /// Where editors keep unsaved text. It is still there after they leave, so turns never see these again.
    pub private: BTreeSet<Bytes>,
}

impl Record for Binding {
    const TABLE: Table = Table::Bindings;
    type Key = str;
}

impl Book<'_> {
    pub fn binding(&self) -> Result<Binding> {
        self.get("").map(Option::unwrap_or_default)
    }
}

impl Locked<'_> {
    fn rebind(&self, binding: &Binding) -> Result<()> {
        self.write(Durability::Synced, |edit| {
            edit.put("", binding);
            Ok(())
        })?;
        for link in self.project.desk.lock().attached.links.values() {
            link.tell(EditorTask::Role { owner: binding.owner.as_ref() == Some(&link.name) });
        }
        self.service.editor_stirred(self.project);
        Ok(())
    }
}

impl Service {
    pub fn claim_project(&self, ClaimProject { place, editor, force, private }: ClaimProject) -> Answer<bool> {
        let project = self.locate(&place, true)?;
        let locked = self.lock(&project)?;
        let mut binding = locked.binding()?;
        // Hiding one of these would hide the project, or all that a turn needs.
        let needed = [Some(project.path.as_path()), place.home.as_ref().map(Bytes::as_path)];
        let private = private.iter().map(|dir| place.absolute(dir));
        // A turn has these to itself in any case.
        let private =
            private.filter(|dir| !["/tmp", "/var/tmp"].iter().any(|shared| Path::new(shared).starts_with(dir)));
        let private = private.filter(|dir| !needed.iter().flatten().any(|needed| needed.starts_with(dir)));
        binding.private.extend(private.map(|dir| dir.as_path().into()));

        let is_taken = binding.owner.as_ref().is_some_and(|owner| project.desk.lock().attached.named(owner).is_some());
        if force || !is_taken {
            binding.owner = Some(editor.clone());
        }
        locked.rebind(&binding)?;
        Ok(binding.owner == Some(editor))
    }

    pub fn release_project(self: &Arc<Self>, ReleaseProject { place, editor }: ReleaseProject) -> Answer<bool> {
        let project = self.locate(&place, false)?;
        let locked = self.lock(&project)?;
        let mut binding = locked.binding()?;
        let had_it = binding.owner.take_if(|owner| editor.is_none_or(|editor| editor == *owner)).is_some();
        if had_it {
            // For the turns that were waiting for it.
            self.attend(&project)?;
            locked.rebind(&binding)?;
        }
        Ok(had_it)
    }
}
