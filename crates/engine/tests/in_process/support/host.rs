//! A host that lets the test play each provider, and that wakes the test when anything happens.

use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use neuron_engine::{Answer, Host, Job, Launch};
use parking_lot::{Condvar, Mutex};

/// Only so that a test which would hang fails instead.
const PATIENCE: Duration = Duration::from_secs(60);

/// A provider that the engine has asked for.
pub struct Launched {
    pub ticket: String,
    /// The provider ends with what is sent here.
    pub exit: Sender<Answer<()>>,
}

#[derive(Default)]
pub struct TestHost {
    launched: Mutex<VecDeque<Launched>>,
    changes: Mutex<u64>,
    changed: Condvar,
}

impl TestHost {
    /// Calls `look` now and after each change, until it finds something.
    pub fn until<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let seen = *self.changes.lock();
            if let Some(found) = look() {
                return found;
            }
            self.changed.wait_while_until(&mut self.changes.lock(), |changes| *changes == seen, deadline);
            assert!(Instant::now() < deadline, "waited in vain");
        }
    }

    pub fn take_launched(&self) -> Option<Launched> {
        self.launched.lock().pop_front()
    }
}

impl Host for TestHost {
    fn run_provider(&self, launch: &Launch, job: &Job) -> Answer<()> {
        let (exit, exited) = channel();
        let killed = exit.clone();
        job.on_cancel(move |_| drop(killed.send(Ok(()))));
        self.launched.lock().push_back(Launched { ticket: launch.ticket.clone(), exit });
        self.wake_clients();
        exited.recv_timeout(PATIENCE).unwrap_or(Ok(()))
    }

    fn wake_clients(&self) {
        *self.changes.lock() += 1;
        self.changed.notify_all();
    }
}
