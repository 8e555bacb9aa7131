//! Stops a run's command when the person cancels its turn from somewhere else.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use neuron_client::Connection;
use neuron_model::ThreadName;
use neuron_model::api::AwaitCancel;
use neuron_sandbox::Timer;

use crate::context::Context;

/// When a sandbox's command is ended: at its time limit, or as soon as it is cancelled.
pub struct Deadline {
    pub timer: Timer,
    is_cancelled: AtomicBool,
}

impl Deadline {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { timer: Timer::new()?, is_cancelled: AtomicBool::new(false) })
    }

    /// Has the command ended after `delay`, or never. A cancellation stands.
    pub fn set(&self, delay: Option<Duration>) {
        if !self.is_cancelled() {
            self.timer.set(delay);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        self.timer.set(Some(Duration::ZERO));
    }

    /// Listens for `cancel` until this process ends. If that fails, the daemon takes the turn away by itself.
    pub fn follow_cancellation(self: &Arc<Self>, context: &Context, thread: ThreadName) {
        let (deadline, layout, place) = (self.clone(), context.layout.clone(), context.place());
        let _ = std::thread::Builder::new().spawn(move || {
            if Connection::find(&layout)
                .is_some_and(|(mut daemon, _)| daemon.call(AwaitCancel { place, thread }).is_ok())
            {
                deadline.cancel();
            }
        });
    }
}
