//! A person's save, played one system call at a time between the steps of an operation.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    InPlace,
    Append,
    ByRename,
    /// Opens at once, and writes a few steps later.
    Slowly,
    /// Opens at once, and writes only when the command has returned.
    HeldOpen,
    /// The `open` has found the file, and stalls before it takes effect: leases cannot see it yet.
    Stalled,
}

pub const WAYS: [Way; 6] = [Way::InPlace, Way::Append, Way::ByRename, Way::Slowly, Way::HeldOpen, Way::Stalled];

pub struct Save {
    pub path: PathBuf,
    pub way: Way,
    pub words: &'static str,
    /// The point at which it begins.
    pub at: usize,
    /// The file that the path led to. A real `open` that a lease holds up keeps to that file, whatever is renamed.
    found: Option<File>,
    open: Option<File>,
    /// The point at which it ended.
    pub done: Option<usize>,
}

impl Save {
    pub fn new(path: PathBuf, way: Way, words: &'static str, at: usize) -> Self {
        Self { path, way, words, at, found: None, open: None, done: None }
    }

    /// Goes as far as it can. `paused` says that the operation is waiting, which lets a stalled `open` go on.
    pub fn advance(&mut self, point: usize, paused: bool) {
        if point < self.at || self.done.is_some() {
            return;
        }
        if self.way == Way::ByRename {
            let copy = self.path.parent().unwrap().with_file_name("copy");
            fs::write(&copy, self.words).and_then(|()| fs::rename(copy, &self.path)).unwrap();
            self.done = Some(point);
            return;
        }
        let mut options = File::options();
        // Not blocking, since this thread is the operation's too. It breaks the lease all the same.
        options
            .custom_flags(libc::O_NONBLOCK)
            .write(true)
            .append(self.way != Way::InPlace)
            .truncate(self.way == Way::InPlace);
        if self.found.is_none() && self.open.is_none() {
            match File::options().read(true).custom_flags(libc::O_PATH).open(&self.path) {
                Ok(found) => self.found = Some(found),
                Err(_) => {
                    fs::create_dir_all(self.path.parent().unwrap()).unwrap();
                    self.open = Some(options.create(true).open(&self.path).unwrap());
                }
            }
        }
        if let Some(found) = self.found.as_ref().filter(|_| self.open.is_none() && (self.way != Way::Stalled || paused))
        {
            match options.open(format!("/proc/self/fd/{}", found.as_raw_fd())) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                opened => self.open = Some(opened.unwrap()),
            }
        }
        let delay = match self.way {
            Way::Slowly => 9,
            Way::HeldOpen => usize::MAX,
            _ => 0,
        };
        if let Some(mut file) = self.open.take_if(|_| point >= self.at.saturating_add(delay)) {
            file.write_all(self.words.as_bytes()).unwrap();
            self.done = Some(point);
        }
    }
}
