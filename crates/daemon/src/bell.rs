//! Wakes whoever waits for something to happen in any project. They look for themselves at what it was.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use crate::Answer;

#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    rung: Condvar,
    connections: watch::Sender<()>,
}

impl Bell {
    pub fn ring(&self) {
        *self.rings.lock() += 1;
        self.rung.notify_all();
        self.connections.send_replace(());
    }

    pub fn listen(&self) -> watch::Receiver<()> {
        self.connections.subscribe()
    }

    /// Returns whether `holds` came true in time.
    pub fn wait(&self, patience: Duration, mut holds: impl FnMut() -> Answer<bool>) -> Answer<bool> {
        let deadline = Instant::now() + patience;
        loop {
            let seen = *self.rings.lock();
            if holds()? {
                return Ok(true);
            }
            let timed_out =
                self.rung.wait_while_until(&mut self.rings.lock(), |rings| *rings == seen, deadline).timed_out();
            if timed_out || Instant::now() > deadline {
                return Ok(false);
            }
        }
    }
}
