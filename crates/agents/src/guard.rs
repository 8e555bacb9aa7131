//! Protects an agent's state directories during one run.
//!
//! The directories are really writable, so that logins and conversations are used in place. What would run outside the
//! boundary later is mounted read-only. A symbolic link cannot be, nor can a name that must not exist: those are
//! restored whenever [`Guard::inspect`] is called.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use neuron_model::{At, Bytes, Result};

use crate::placeholder;
use crate::rename::rename_if_free;
use crate::state::{Name, State};

/// The mounts that an agent's state needs. Dropping the guard removes the placeholders that it made.
#[derive(Default)]
pub struct Guard {
    pub writable: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Files to show in read-only directories, without writing them there.
    pub files: Vec<(PathBuf, String)>,
    /// The text of the agent's settings.
    pub settings: String,
    /// The part of `settings` that is in files which no earlier turn can have made.
    pub persons_settings: String,
    /// Each mount point's inode.
    mounted: Vec<(PathBuf, u64)>,
    /// The names that no mount can protect, each with the target of its link, or `None` if the name must not exist.
    watched: Vec<(PathBuf, Option<PathBuf>)>,
    /// Each state directory, with its placeholders. Every run holds a shared lock on the directory, and the last to
    /// leave removes the placeholders: removing one would unmount it in the other runs.
    locks: Vec<(File, Vec<PathBuf>)>,
}

/// Whether `text` has a path that leads through `entry`.
fn mentions(text: &str, entry: &Path) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let tail = format!("{}/{}", name(entry.parent().unwrap_or(entry)), name(entry));
    text.split(&tail).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c)))
}

impl Guard {
    /// Makes the directory if the agent has never run.
    pub fn make(dir: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir).at("create", dir)
    }

    /// Guards the canonical directory `dir`, which `state` describes.
    pub fn add(&mut self, dir: &Path, state: &State) -> Result<()> {
        let lock = File::open(dir).at("lock", dir)?;
        let place = |name: &Name| dir.join(name.path.as_path());
        if lock.try_lock().is_ok() {
            // Earlier versions made placeholders for some of these names, and may have left one behind.
            for name in &state.never_made {
                placeholder::remove(&place(name));
            }
        }
        lock.lock_shared().at("lock", dir)?;
        let suffix = |name: &Name| name.path.as_bytes().strip_prefix(b"*").map(<[u8]>::to_vec);
        let named = || state.read_only.iter().filter(|name| suffix(name).is_none());
        // The map is sorted, so each directory is made before what is in it.
        let mut needed: BTreeMap<_, _> = named().chain(&state.hidden).map(|name| (place(name), name.is_dir)).collect();
        let parents =
            named().chain(&state.hidden).flat_map(|name| name.path.ancestors()).filter(|path| !path.is_root());
        let parents: Vec<_> =
            parents.map(|path| dir.join(path.as_path())).filter(|path| !needed.contains_key(path)).collect();
        needed.extend(parents.iter().map(|path| (path.clone(), true)));
        self.locks.push((lock, needed.keys().rev().cloned().collect()));
        for (path, &is_dir) in &needed {
            placeholder::make(path, is_dir).at("create", path)?;
        }
        self.writable.push(dir.to_owned());
        // A mount point cannot be renamed, and with it what lies below.
        for parent in parents {
            let real = self.mount_point(parent).filter(|real| real.starts_with(dir));
            self.writable.extend(real);
        }

        let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let entries: Vec<PathBuf> = entries.at("list", dir)?;
        let matches = |entry: &&PathBuf| {
            state.read_only.iter().filter_map(suffix).any(|end| entry.as_os_str().as_encoded_bytes().ends_with(&end))
        };
        let mut guarded: Vec<_> = named().map(place).chain(entries.iter().filter(matches).cloned()).collect();
        for file in guarded.iter().filter(|path| path.extension().is_some_and(|end| end == "json" || end == "toml")) {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
            self.settings += &text;
            if named().any(|name| place(name) == *file) {
                self.persons_settings += &(text + "\n");
            }
        }
        // The settings may name further files that run, such as the script of a hook or a status line.
        let is_state = |entry: &PathBuf| state.writable.iter().chain(&state.hidden).any(|name| place(name) == *entry);
        guarded.extend(entries.iter().filter(|entry| mentions(&self.settings, entry) && !is_state(entry)).cloned());
        for path in state.never_made.iter().map(place) {
            if entries.contains(&path) { guarded.push(path) } else { self.watched.push((path, None)) }
        }
        guarded.sort();
        guarded.dedup();
        for path in guarded {
            // What a link leads to elsewhere is read-only with the rest of the machine.
            let real = self.mount_point(path).filter(|real| real.starts_with(dir));
            self.read_only.extend(real);
        }
        for path in state.hidden.iter().map(place) {
            let real = self.mount_point(path);
            self.hidden.extend(real);
        }
        for (path, text) in &state.files {
            if let Some((parent, below)) = named().find_map(|name| Some((place(name), path.below(&name.path)?)))
                && let Ok(parent) = parent.canonicalize()
            {
                self.files.push((parent.join(Bytes::from(below).as_path()), text.clone()));
            }
        }
        self.files.extend(state.private_files.iter().map(|(path, text)| (dir.join(path.as_path()), text.clone())));
        Ok(())
    }

    fn mount_point(&mut self, path: PathBuf) -> Option<PathBuf> {
        match fs::read_link(&path) {
            Ok(target) => self.watched.push((path.clone(), Some(target))),
            Err(_) => self.mounted.push((path.clone(), path.metadata().ok()?.ino())),
        }
        path.canonicalize().ok()
    }

    /// A read-only path that somebody outside has replaced, which ends its mount.
    pub fn breach(&self) -> Option<&Path> {
        let is_replaced = |(path, ino): &&(PathBuf, u64)| !path.symlink_metadata().is_ok_and(|now| now.ino() == *ino);
        self.mounted.iter().find(is_replaced).map(|(path, _)| path.as_path())
    }

    /// Restores the watched names, and returns a sentence about each that had changed. Nothing is deleted.
    pub fn inspect(&self) -> Vec<String> {
        let is_changed = |(path, target): &&(PathBuf, Option<PathBuf>)| match target {
            Some(target) => !fs::read_link(path).is_ok_and(|now| now == *target),
            None => path.symlink_metadata().is_ok(),
        };
        let restore = |(path, target): &(PathBuf, Option<PathBuf>)| {
            let mut names = (1..100).map(|number| path.with_added_extension(format!("set-aside-{number}")));
            let aside = names.find(|aside| rename_if_free(path, aside).is_ok());
            if let Some(target) = target {
                let _ = symlink(target, path);
            }
            let shown = |path: &Path| Bytes::from(path).to_string();
            let outcome = if is_changed(&&(path.clone(), target.clone())) { "could not be" } else { "has been" };
            let kept = aside.map(|aside| format!(" What was there is now {}.", shown(&aside))).unwrap_or_default();
            format!("{} was changed during this run, and {outcome} put back as it was.{kept}", shown(path))
        };
        self.watched.iter().filter(is_changed).map(restore).collect()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        for (lock, paths) in &self.locks {
            if lock.unlock().is_ok() && lock.try_lock().is_ok() {
                for path in paths {
                    placeholder::remove(path);
                }
            }
        }
    }
}
