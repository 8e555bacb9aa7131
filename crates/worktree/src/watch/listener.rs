//! Waits until something is saved in a project. A scan then finds out what.

use std::collections::HashSet;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::listing::Listing;
use crate::rules::patterns::is_transient;

const SAVES: WatchFlags = WatchFlags::CLOSE_WRITE
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

pub struct Listener {
    /// The inotify instance. `None` when the user has none left.
    events: Option<OwnedFd>,
    watches: HashSet<i32>,
    stopped: PipeReader,
}

/// Lets another thread wake a [`Listener`]. Dropping the handle ends the listener's wait with [`Wakeup::Stop`].
pub struct ListenerHandle {
    pipe: PipeWriter,
}

impl ListenerHandle {
    /// Ends the listener's present or next wait with [`Wakeup::Nothing`].
    pub fn wake(&self) {
        // If the pipe is full, the listener will wake anyway.
        let _ = rustix::io::write(&self.pipe, b".");
    }

    /// The released name of [`Self::wake`].
    #[doc(hidden)]
    pub fn nudge(&self) {
        self.wake();
    }
}

/// Why [`Listener::wait`] returned.
pub enum Wakeup {
    /// Something was saved.
    Change,
    /// The time was up, or [`ListenerHandle::wake`] was called.
    Nothing,
    /// The handle was dropped.
    Stop,
}

impl Listener {
    pub fn new() -> io::Result<(Self, ListenerHandle)> {
        let (stopped, pipe) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Ok((Self { events, watches: HashSet::new(), stopped }, ListenerHandle { pipe }))
    }

    /// Watches each tracked directory. Returns whether all of them were watched already.
    pub fn follow(&mut self, root: &Path, listing: &Listing) -> bool {
        let (mut dirs, mut waiting) = (Vec::new(), vec![(root.to_owned(), listing)]);
        while let Some((dir, listing)) = waiting.pop() {
            let tracked = listing.entries.iter().filter(|seen| !seen.private);
            waiting.extend(tracked.filter_map(|seen| Some((dir.join(seen.name.as_path()), seen.below.as_deref()?))));
            dirs.push(dir);
        }
        self.follow_only(&dirs)
    }

    /// As [`Self::follow`], for just these directories.
    pub fn follow_only(&mut self, dirs: &[PathBuf]) -> bool {
        let Some(events) = &self.events else { return dirs.is_empty() };
        let (mut watches, mut complete) = (HashSet::new(), true);
        for dir in dirs {
            complete &= inotify::add_watch(events, dir, SAVES).map(|watch| watches.insert(watch)).is_ok();
        }
        for &unwanted in self.watches.difference(&watches) {
            let _ = inotify::remove_watch(events, unwanted);
        }
        complete &= watches.is_subset(&self.watches);
        self.watches = watches;
        complete
    }

    /// Waits for a change, or at most `timeout`. An editor's swap file is written on a timer, and is no save.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Wakeup {
        let deadline = timeout.map(|timeout| std::time::Instant::now() + timeout);
        loop {
            let left = deadline
                .and_then(|deadline| deadline.saturating_duration_since(std::time::Instant::now()).try_into().ok());
            let mut ready = vec![PollFd::new(&self.stopped, PollFlags::IN)];
            ready.extend(self.events.iter().map(|events| PollFd::new(events, PollFlags::IN)));
            if rustix::io::retry_on_intr(|| poll(&mut ready, left.as_ref())) == Ok(0) {
                return Wakeup::Nothing;
            }
            let Some(events) = self.events.as_ref().filter(|_| ready[0].revents().is_empty()) else {
                return if rustix::io::read(&self.stopped, &mut [0; 4096]) == Ok(0) {
                    Wakeup::Stop
                } else {
                    Wakeup::Nothing
                };
            };
            let (mut buffer, mut saved) = ([std::mem::MaybeUninit::uninit(); 4096], false);
            let mut reader = inotify::Reader::new(events, &mut buffer);
            while let Ok(event) = reader.next() {
                saved |= event.file_name().is_none_or(|name| !is_transient(name.to_bytes()));
            }
            if saved {
                return Wakeup::Change;
            }
        }
    }
}
