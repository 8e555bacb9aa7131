//! Hears that something was saved in a project. It does not say what: a scan finds that out.

use std::collections::HashSet;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::{Listing, is_transient};

const SAVES: WatchFlags = WatchFlags::CLOSE_WRITE
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

pub struct Listener {
    /// `None` when the user has no inotify instance left.
    events: Option<OwnedFd>,
    watches: HashSet<i32>,
    stopped: PipeReader,
}

/// Dropping it ends the listener's wait.
pub struct Stop {
    pipe: PipeWriter,
}

impl Stop {
    /// Has the listener's present or next wait end with [`Heard::Nothing`].
    pub fn nudge(&self) {
        // If the pipe is full, it has been nudged enough.
        let _ = rustix::io::write(&self.pipe, b".");
    }
}

pub enum Heard {
    Change,
    Nothing,
    Stop,
}

impl Listener {
    pub fn new() -> io::Result<(Self, Stop)> {
        let (stopped, pipe) = io::pipe()?;
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Ok((Self { events, watches: HashSet::new(), stopped }, Stop { pipe }))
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
        self.watches.difference(&watches).for_each(|&unwanted| _ = inotify::remove_watch(events, unwanted));
        complete &= watches.is_subset(&self.watches);
        self.watches = watches;
        complete
    }

    /// Waits for a change, or at most `patience`. An editor's swap file is written on a timer, and is no save.
    pub fn wait(&mut self, patience: Option<Duration>) -> Heard {
        let deadline = patience.map(|patience| std::time::Instant::now() + patience);
        loop {
            let left = deadline
                .and_then(|deadline| deadline.saturating_duration_since(std::time::Instant::now()).try_into().ok());
            let mut ready = vec![PollFd::new(&self.stopped, PollFlags::IN)];
            ready.extend(self.events.iter().map(|events| PollFd::new(events, PollFlags::IN)));
            if rustix::io::retry_on_intr(|| poll(&mut ready, left.as_ref())) == Ok(0) {
                return Heard::Nothing;
            }
            let Some(events) = self.events.as_ref().filter(|_| ready[0].revents().is_empty()) else {
                return if rustix::io::read(&self.stopped, &mut [0; 4096]) == Ok(0) {
                    Heard::Stop
                } else {
                    Heard::Nothing
                };
            };
            let (mut buffer, mut saved) = ([std::mem::MaybeUninit::uninit(); 4096], false);
            let mut reader = inotify::Reader::new(events, &mut buffer);
            while let Ok(event) = reader.next() {
                saved |= event.file_name().is_none_or(|name| !is_transient(name.to_bytes()));
            }
            if saved {
                return Heard::Change;
            }
        }
    }
}
