//! Tells a scan which paths it need not look at.
//!
//! Invariant: every directory of the last listing is either watched, since before it was listed, or is marked dirty.
//! The kernel queues an event before the call that caused it returns, so emptying the queue is a barrier: a save that
//! was complete before [`Watcher::begin_pass`] is in what that returns.
//!
//! A write that raises no event, through a live mapping or a hard link made from outside, is missed. No safety check
//! rests on a scan, so such a write is merged with or blocks, and is never overwritten.

use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::{MaybeUninit, take};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libmount::mountinfo::Parser;
use neuron_model::RelPath;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::files::filesystem::FilesystemKind;
use crate::metadata::paths::starts_git_rules;
use crate::watch::dirty::{Dirty, DirtyPaths};

const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::ONLYDIR);

/// Events gather this long between two readings, so that a build does not wake us for each.
const GATHER: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// How many watches all of this process's watchers have together.
static WATCHES: AtomicUsize = AtomicUsize::new(0);

pub struct Watcher {
    shared: Arc<Shared>,
    /// Dropping this pipe ends the reading thread.
    _reading: PipeWriter,
}

struct Shared {
    events: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each watch's directory, and the pass that last listed it whole.
    dirs: HashMap<i32, (RelPath, u64)>,
    pass: u64,
    /// How many more directories this pass may watch.
    room: usize,
    /// How many watches there were after the last whole walk. Those of directories that have moved away stay until the
    /// next.
    needed: usize,
    dirty: DirtyPaths,
    /// Whether an event has come since the pass began.
    saw_event: bool,
    mounts: Vec<u8>,
}

impl Watcher {
    /// A watcher for which every path is dirty.
    pub fn new() -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let state = Mutex::new(State { dirty: DirtyPaths::everything(), ..State::default() });
        let shared = Arc::new(Shared { events, state });
        let (stopped, _reading) = io::pipe()?;
        let reader = shared.clone();
        std::thread::Builder::new().name("watcher".into()).spawn(move || reader.keep_reading(&stopped))?;
        Ok(Self { shared, _reading })
    }

    pub fn mark_dirty(&self, path: &RelPath, how_dirty: Dirty) {
        self.shared.state.lock().dirty.add(path, how_dirty);
    }

    /// Begins a pass over `root`, and returns the paths that the pass must look at.
    pub fn begin_pass(&self, root: &Path) -> DirtyPaths {
        let mounts = mounts_below(root);
        let state = &mut *self.shared.state.lock();
        self.shared.read(state);
        let mut dirty = take(&mut state.dirty);
        dirty.everything |= mounts.as_ref() != Some(&state.mounts) || state.dirs.len() > 2 * state.needed + 1000;
        // Editors and build tools need watches too, and the user's allowance is shared.
        let allowance = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
        let share = allowance.ok().and_then(|text| text.trim().parse::<usize>().ok()).unwrap_or(8192) / 2;
        let reused = if dirty.everything { state.dirs.len() } else { 0 };
        state.room = (share + reused).saturating_sub(WATCHES.load(Relaxed));
        state.pass += 1;
        state.saw_event = false;
        state.mounts = mounts.unwrap_or_default();
        dirty
    }

    /// Watches a directory that is about to be listed whole. One that cannot be watched is walked by every pass.
    pub fn watch(&self, dir: BorrowedFd<'_>, path: &RelPath) {
        let is_local = FilesystemKind::of(dir).is_local();
        let state = &mut *self.shared.state.lock();
        let add = || inotify::add_watch(&self.shared.events, format!("/proc/self/fd/{}", dir.as_raw_fd()), CHANGES);
        let Some(Ok(watch)) = (is_local && state.room > 0).then(add) else {
            return state.dirty.add(path, Dirty::Stamp);
        };
        state.room -= 1;
        match state.dirs.insert(watch, (path.clone(), state.pass)) {
            None => {
                WATCHES.fetch_add(1, Relaxed);
            }
            // The directory has moved, or is mounted in both places. Events will name only this one.
            Some((other, _)) if other != *path => state.dirty.add(&other, Dirty::Stamp),
            Some(_) => {}
        }
    }

    /// Ends the pass that was given `dirty`, and returns whether anything happened during it.
    pub fn end_pass(&self, dirty: &DirtyPaths) -> bool {
        let state = &mut *self.shared.state.lock();
        self.shared.read(state);
        if dirty.everything {
            for (watch, _) in state.dirs.extract_if(|_, (_, pass)| *pass != state.pass) {
                let _ = inotify::remove_watch(&self.shared.events, watch);
                WATCHES.fetch_sub(1, Relaxed);
            }
            state.needed = state.dirs.len();
        }
        state.saw_event
    }
}

impl Shared {
    fn keep_reading(&self, stopped: &PipeReader) {
        loop {
            let _ = poll(&mut [PollFd::new(stopped, PollFlags::IN), PollFd::new(&self.events, PollFlags::IN)], None);
            if poll(&mut [PollFd::new(stopped, PollFlags::IN)], Some(&GATHER)) == Ok(1) {
                return;
            }
            self.read(&mut self.state.lock());
        }
    }

    fn read(&self, state: &mut State) {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        // Writers that outpace us must not hold up a scan. The queue is shorter than this unless it was made longer.
        for _ in 0..1 << 17 {
            match reader.next() {
                Ok(event) => state.note(event.wd(), event.events(), event.file_name().map(|name| name.to_bytes())),
                Err(rustix::io::Errno::AGAIN) => return,
                Err(_) => break,
            }
        }
        state.note_lost_events();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        WATCHES.fetch_sub(self.state.get_mut().dirs.len(), Relaxed);
    }
}

impl State {
    fn note_lost_events(&mut self) {
        self.dirty.everything = true;
        self.saw_event = true;
    }

    fn note(&mut self, watch: i32, what: ReadFlags, name: Option<&[u8]>) {
        if what.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
            self.note_lost_events();
        }
        let Some((dir, _)) = self.dirs.get(&watch) else { return };
        self.saw_event = true;
        match name.filter(|name| !starts_git_rules(name)) {
            Some(name) if what.intersects(ReadFlags::MODIFY | ReadFlags::CLOSE_WRITE) => {
                self.dirty.add(&dir.join(name), Dirty::Content)
            }
            Some(name) => self.dirty.add(&dir.join(name), Dirty::Stamp),
            // The event is about the directory itself, or about its repository, whose index affects every path in it.
            None => self.dirty.add(dir, Dirty::Stamp),
        }
        if what.contains(ReadFlags::IGNORED) {
            self.dirs.remove(&watch);
            WATCHES.fetch_sub(1, Relaxed);
        }
    }
}

/// The mount table's lines about places below `root`. Mounting raises no event.
fn mounts_below(root: &Path) -> Option<Vec<u8>> {
    let table = std::fs::read("/proc/self/mountinfo").ok()?;
    let is_below = |line: &&[u8]| match Parser::new(line).next() {
        Some(Ok(mount)) => Path::new(&mount.mount_point).parent().is_some_and(|parent| parent.starts_with(root)),
        // A line that cannot be parsed may be about any place.
        Some(Err(_)) | None => true,
    };
    Some(table.split(|&b| b == b'\n').filter(is_below).flatten().copied().collect())
}
