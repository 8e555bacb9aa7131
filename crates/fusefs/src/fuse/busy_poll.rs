//! Keeps a serving thread awake between the requests of a busy program.
//!
//! Waking a sleeping thread on another core costs more than serving a request. So the thread that has just replied
//! polls for the next request a short while before it sleeps, as long as there is a core that nobody else wants.
//! Meanwhile the other threads wait here rather than in the kernel, which would wake one of them for every request.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// How long to poll for the next request.
const POLL_TIME: Duration = Duration::from_micros(60);
/// The longest that a request waits for another thread while the leader is stuck in one.
const TAKEOVER_DELAY: Duration = Duration::from_millis(2);
/// After this many requests in a row that were already waiting, there is work for more than one thread.
const BACKLOG: u32 = 8;

static LOAD: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/loadavg").ok());
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

#[derive(Default)]
pub struct BusyPoll {
    /// The FUSE connection, once it is mounted.
    pub device: OnceLock<OwnedFd>,
    leader: Mutex<Option<Leader>>,
    /// Wakes the waiting threads when there is no leader.
    no_leader: Condvar,
    /// Counts the leader's requests.
    served: AtomicU64,
}

/// The one thread that polls for requests.
struct Leader {
    thread: ThreadId,
    /// Counts the requests in a row that were already waiting when the leader looked.
    found_waiting: u32,
}

/// Held while a request is served. Dropping it, after the reply has been sent, waits for the next request.
pub struct Serving<'a>(&'a BusyPoll);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        self.0.wait_for_request();
    }
}

/// Whether no more threads can run than there are cores, counting this one.
fn is_core_to_spare() -> bool {
    let mut text = [0; 64];
    let len = LOAD.as_ref().and_then(|load| load.read_at(&mut text, 0).ok()).unwrap_or(0);
    let runnable = text[..len].split(|&b| b == b' ' || b == b'/').nth(3);
    runnable.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).is_some_and(|count: usize| count <= *CORES)
}

impl BusyPoll {
    pub fn serving(&self) -> Serving<'_> {
        Serving(self)
    }

    /// Lets the other threads take requests, before work that may be slow.
    pub fn give_up_lead(&self) {
        if self.leader.lock().take().is_some() {
            self.no_leader.notify_all();
        }
    }

    fn has_request(&self) -> bool {
        let ready = |device| poll(&mut [PollFd::new(device, PollFlags::IN)], Some(&Timespec::default())) != Ok(0);
        self.device.get().is_none_or(ready)
    }

    fn wait_for_request(&self) {
        let (me, mut leader) = (thread::current().id(), self.leader.lock());
        let own = leader.get_or_insert(Leader { thread: me, found_waiting: 0 });
        if own.thread != me {
            while leader.is_some() {
                let served = self.served.load(Relaxed);
                if !self.no_leader.wait_for(&mut leader, TAKEOVER_DELAY).timed_out() {
                    return;
                } else if self.served.load(Relaxed) == served {
                    *leader = None;
                }
            }
            return;
        }
        self.served.fetch_add(1, Relaxed);
        own.found_waiting = if self.has_request() { own.found_waiting + 1 } else { 0 };
        let found_waiting = own.found_waiting;
        drop(leader);
        if found_waiting > BACKLOG {
            self.give_up_lead();
        } else if found_waiting == 0 && is_core_to_spare() {
            let began = Instant::now();
            while !self.has_request() && began.elapsed() < POLL_TIME {}
        }
    }
}
