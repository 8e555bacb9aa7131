//! Requests about the ignored files that a thread's turns wrote.

use neuron_fusefs::View;
use neuron_model::api::{ClearScratch, ListScratch, ScratchDoc, ScratchEntry};
use neuron_model::{RelPath, ThreadName};

use crate::Answer;
use crate::project::{Locked, NO_PROJECT};
use crate::service::Service;

impl Locked<'_> {
    fn scratch(&mut self, thread: &ThreadName) -> Answer<ScratchDoc> {
        if !View::threads(self.store, self.project.id)?.contains(thread) {
            return Ok(ScratchDoc::default());
        }
        let (view, unwanted) = (self.view(thread)?, self.thread(thread)?.unwanted);
        let wanted =
            |(path, _): &(RelPath, u64)| !unwanted.iter().any(|gone| path.is_within(gone) || gone.is_within(path));
        Ok(ScratchDoc {
            scratch: view
                .scratch()
                .into_iter()
                .filter(wanted)
                .map(|(path, bytes)| ScratchEntry { path: path.into(), bytes })
                .collect(),
            caches: view.cache_scratch().into_iter().map(|(path, bytes)| ScratchEntry { path, bytes }).collect(),
        })
    }
}

impl Service {
    pub fn list_scratch(&self, request: ListScratch) -> Answer<ScratchDoc> {
        self.with_lock(&request.place, |locked| locked.scratch(&request.thread))
    }

    pub fn clear_scratch(&self, ClearScratch { place, thread, paths }: ClearScratch) -> Answer<ScratchDoc> {
        self.with_lock(&place, |locked| {
            let paths =
                if paths.is_empty() { vec![RelPath::root()] } else { locked.project.all_relative(&place, &paths)? };
            if locked.project.id != NO_PROJECT {
                locked.idle_view(&thread)?;
                // Unmounting spares us telling the kernel what went.
                locked.working.views.remove(&thread);
                locked.view(&thread)?.clear_scratch(&paths)?;
            }
            locked.scratch(&thread)
        })
    }
}
