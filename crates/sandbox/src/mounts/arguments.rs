//! A command line for bubblewrap. Only options that bubblewrap 0.4.1 has may be used.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Arguments {
    pub words: Vec<OsString>,
    /// The descriptors that the words name. They must stay open until bubblewrap has started.
    pub descriptors: Vec<OwnedFd>,
    /// The paths at which bubblewrap makes or mounts something.
    pub destinations: Vec<PathBuf>,
}

impl Arguments {
    pub fn add<const N: usize>(&mut self, option: &str, values: [&Path; N]) {
        if option != "--chdir" {
            self.destinations.extend(values.last().map(PathBuf::from));
        }
        self.words.push(option.into());
        self.words.extend(values.map(OsString::from));
    }

    /// Shows an empty directory or file in the place of `path`, if that exists.
    pub fn hide(&mut self, path: &Path) {
        self.hide_as(path, path);
    }

    /// As [`Self::hide`], where the turn has `path` at `shown`.
    pub fn hide_as(&mut self, path: &Path, shown: &Path) {
        match path.metadata() {
            Ok(found) if found.is_dir() => self.add("--tmpfs", [shown]),
            Ok(_) => self.add("--ro-bind", [Path::new("/dev/null"), shown]),
            Err(_) => {}
        }
    }

    /// Covers `dir` with a directory that has the same entries, each read-only, and in which mount points can be made. The
    /// caller makes that directory read-only once it has them.
    pub fn rebuild(&mut self, dir: &Path) -> io::Result<()> {
        self.add("--tmpfs", [dir]);
        for entry in fs::read_dir(dir)? {
            let path = entry?.path();
            match fs::read_link(&path) {
                Ok(target) => self.add("--symlink", [&target, &path]),
                Err(_) => self.add("--ro-bind-try", [&path, &path]),
            }
        }
        Ok(())
    }

    /// Shows a read-only copy of `content` at `path`. The copy belongs to the user.
    pub fn add_read_only_copy(&mut self, content: &File, path: &Path) -> io::Result<()> {
        // A plain duplicate stays open across `exec`.
        let inherited = rustix::io::dup(content)?;
        self.add("--ro-bind-data", [Path::new(&inherited.as_raw_fd().to_string()), path]);
        self.descriptors.push(inherited);
        Ok(())
    }
}
