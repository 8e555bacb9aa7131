//! Settles what a crash, a lost client or an I/O error left unfinished, before any command answers.

use std::sync::atomic::Ordering::SeqCst;

use neuron_apply::{open_intents, recover};
use neuron_model::Result;
use neuron_model::lifecycle::Event;

use crate::project::Locked;

impl Locked<'_> {
    pub fn settle(&mut self) -> Result<()> {
        // Still busy means that the last holder of the lock panicked.
        if !self.project.unsettled.load(SeqCst) && !self.project.busy.load(SeqCst) {
            return Ok(());
        }
        self.project.busy.store(true, SeqCst);
        // Cleared first, so that a lease that ends meanwhile is not missed.
        self.project.unsettled.store(false, SeqCst);
        let settled = self.settle_operations().and_then(|closed| Ok(self.settle_turns()? && closed));
        self.project.unsettled.fetch_or(!matches!(settled, Ok(true)), SeqCst);
        self.project.busy.store(false, SeqCst);
        settled.map(drop)
    }

    /// Returns whether nothing is left to try again.
    fn settle_operations(&self) -> Result<bool> {
        let mut all_closed = true;
        for intent in open_intents(self.store, self.book.project)? {
            let (book, mut operation) = (self.book, self.named(&intent.operation)?);
            let chronicle = |operation: &_, batch: &mut _| book.edit(batch, |edit| edit.chronicle(operation));
            all_closed &= recover(self.site(), &intent, &mut operation, &chronicle)?;
        }
        Ok(all_closed)
    }

    /// Makes a draft of each turn that nobody is running any more. One that cannot be captured, for lack of space
    /// perhaps, stays as it is and holds up only its own thread.
    pub fn settle_turns(&mut self) -> Result<bool> {
        let mut all_settled = true;
        self.settle_interludes()?;
        for mut turn in self.pending()? {
            if turn.phase.is_running() && !self.project.running.lock().contains_key(&turn.id) {
                if let Some(failure) = self.drive(&mut turn, Event::Interrupted, &[]).unwrap_or_else(Some) {
                    tracing::warn!("{} stays unfinished: {failure}", turn.id);
                    all_settled = false;
                }
                // Nobody has vouched that its writers are gone.
                self.working.views.remove(&turn.thread);
            }
        }
        Ok(all_settled)
    }
}
