//! Wakes whoever waits for something to happen. Those who are woken find out for themselves what it was.

use std::sync::Arc;
use std::time::{Duration, Instant};

use neuron_worktree::ListenerHandle;
use parking_lot::{Condvar, Mutex};

/// Tells of changes in any project.
pub struct Notifier {
    changes: Mutex<u64>,
    changed: Condvar,
    tell_host: Box<dyn Fn() + Send + Sync>,
}

impl Notifier {
    pub fn new(tell_host: impl Fn() + Send + Sync + 'static) -> Self {
        Self { changes: Mutex::new(0), changed: Condvar::new(), tell_host: Box::new(tell_host) }
    }

    pub fn notify(&self) {
        *self.changes.lock() += 1;
        self.changed.notify_all();
        (self.tell_host)();
    }

    /// Calls `look` now and after each change, until it finds something or `timeout` has passed.
    pub fn wait_for<T>(&self, timeout: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let deadline = Instant::now() + timeout;
        loop {
            let seen = *self.changes.lock();
            if let Some(found) = look() {
                return Some(found);
            }
            let waited = self.changed.wait_while_until(&mut self.changes.lock(), |changes| *changes == seen, deadline);
            if waited.timed_out() || Instant::now() > deadline {
                return None;
            }
        }
    }
}

/// Tells of changes in one project, to its scheduler as well.
pub struct ProjectNotifier {
    everybody: Arc<Notifier>,
    scheduler: Mutex<Option<ListenerHandle>>,
}

impl ProjectNotifier {
    pub fn new(everybody: Arc<Notifier>) -> Self {
        Self { everybody, scheduler: Mutex::default() }
    }

    pub fn notify(&self) {
        if let Some(scheduler) = &*self.scheduler.lock() {
            scheduler.wake();
        }
        self.everybody.notify();
    }

    /// As [`Notifier::wait_for`].
    pub fn wait_for<T>(&self, timeout: Duration, look: impl FnMut() -> Option<T>) -> Option<T> {
        self.everybody.wait_for(timeout, look)
    }

    /// Returns once `is_done` says so. That is asked now and after each change.
    pub fn wait_until(&self, is_done: impl Fn() -> bool) {
        while self.wait_for(Duration::from_secs(3600), || is_done().then_some(())).is_none() {}
    }

    /// Has `start` start the project's scheduler, unless there is one.
    pub fn ensure_scheduler<E>(&self, start: impl FnOnce() -> Result<ListenerHandle, E>) -> Result<(), E> {
        let mut scheduler = self.scheduler.lock();
        if scheduler.is_none() {
            *scheduler = Some(start()?);
        }
        Ok(())
    }

    pub fn stop_scheduler(&self) {
        self.scheduler.lock().take();
    }
}
