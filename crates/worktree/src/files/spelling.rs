//! Tells a path that exists from another spelling of it.
//!
//! A filesystem that ignores case opens `readme.md` when it is asked for `README.md`. Others also ignore a final dot, or
//! how an accent is encoded. Only a directory's listing has the real names, so a path counts as present only if each of
//! its names is listed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use neuron_model::{At, Bytes, RelPath, Result};
use parking_lot::Mutex;
use rustix::io::Errno;

use crate::files::filesystem::follows_posix;
use crate::files::root::{Root, list_dir, open_dir};

/// The names under which a lookup in one directory may be believed.
enum TrustedNames {
    /// The directory compares names byte for byte, or cannot be listed.
    Any,
    Only(HashSet<Bytes>),
}

impl TrustedNames {
    fn has(&self, name: &[u8]) -> bool {
        match self {
            Self::Any => true,
            Self::Only(names) => names.contains(name),
        }
    }
}

/// Answers whether paths are spelled as their directories list them. Each directory is listed at most once, so the
/// answers describe one moment.
pub struct Spellings<'a> {
    root: &'a Root,
    dirs: Mutex<HashMap<RelPath, Arc<TrustedNames>>>,
}

impl<'a> Spellings<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, dirs: Mutex::default() }
    }

    /// Whether a lookup of `path` can find only an entry that is spelled exactly so.
    pub fn is_exact(&self, path: &RelPath) -> Result<bool> {
        if path.is_root() {
            return Ok(true);
        }
        // Climb to the nearest directory that is known, then read the others on the way back down.
        let mut unknown = Vec::new();
        let mut above = None;
        for dir in path.ancestors().chain([RelPath::root()]) {
            above = self.dirs.lock().get(&dir).cloned();
            if above.is_some() {
                break;
            }
            unknown.push(dir);
        }
        let mut trusted = above.unwrap_or(Arc::new(TrustedNames::Any));
        for dir in unknown.into_iter().rev() {
            trusted =
                Arc::new(if trusted.has(dir.name()) { self.read(&dir)? } else { TrustedNames::Only(HashSet::new()) });
            self.dirs.lock().insert(dir, trusted.clone());
        }
        Ok(trusted.has(path.name()))
    }

    fn read(&self, dir: &RelPath) -> Result<TrustedNames> {
        let read = || {
            let opened = open_dir(self.root.dir(dir)?.ok_or(Errno::NOENT)?, b".")?;
            if follows_posix(&opened) {
                return Ok(TrustedNames::Any);
            }
            Ok(TrustedNames::Only(list_dir(opened)?.into_iter().map(|(name, _)| name).collect()))
        };
        match read() {
            // The lookup itself will say that the path is absent or unreadable.
            Err(Errno::NOENT | Errno::ACCESS) => Ok(TrustedNames::Any),
            read => read.at("list", self.root.join(dir)),
        }
    }
}

/// A form that two names share if they differ only in case.
pub fn fold_case(name: &[u8]) -> Vec<u8> {
    match str::from_utf8(name) {
        Ok(text) => text.to_lowercase().into_bytes(),
        Err(_) => name.to_ascii_lowercase(),
    }
}
