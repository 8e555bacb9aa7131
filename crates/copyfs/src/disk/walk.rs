//! Reads the stamp of every path in a mirror, on all cores.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use neuron_model::{At, Bytes, RelPath, Result};
use neuron_worktree::{MAX_DEPTH, Stamp, list_dir, open_dir};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, CWD, accessat};
use rustix::io::Errno;

use crate::disk::files::{is_dir, stamp_at, unlock};
use crate::disk::tree::{Tree, locate};

/// A directory's entries are shared out among the cores in pieces of at least this many.
const SMALLEST_PIECE: usize = 8;

/// What a walk does with a directory that its owner may not list or enter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    /// Leaves the directory alone.
    Skip,
    /// Gives the owner all access. The walk's stamp is from before that.
    Unlock,
}

pub struct Walk {
    pub stamps: Tree<Stamp>,
    /// The directories that were skipped or unlocked.
    pub denied: Vec<RelPath>,
}

struct Walker<'a> {
    top: &'a Path,
    when_denied: Denied,
    denied: Mutex<Vec<RelPath>>,
}

/// `known` has the stamps of an earlier moment. A directory that still has its stamp is not listed again.
///
/// Fails if `top` is missing, because that must not look like the deletion of every file.
pub fn walk<T: AsRef<Stamp> + Sync>(top: &Path, known: Option<&Tree<T>>, when_denied: Denied) -> Result<Walk> {
    let (name, walker) = (Bytes::from(top), Walker { top, when_denied, denied: Mutex::default() });
    let stamp = stamp_at(CWD, &name).and_then(|stamp| stamp.filter(is_dir).ok_or(Errno::NOENT)).at("inspect", top)?;
    let stamps = walker.directory((CWD, &name), &RelPath::root(), stamp, known)?;
    Ok(Walk { stamps, denied: walker.denied.into_inner() })
}

impl Walker<'_> {
    fn directory<T: AsRef<Stamp> + Sync>(
        &self,
        (parent, name): (BorrowedFd<'_>, &[u8]),
        path: &RelPath,
        stamp: Stamp,
        known: Option<&Tree<T>>,
    ) -> Result<Tree<Stamp>> {
        // What lies deeper is scratch, and is only ever removed whole.
        if path.components().count() > MAX_DEPTH {
            return Ok(Tree::leaf(stamp));
        }
        let is_denied = stamp.mode & 0o500 != 0o500
            && accessat(parent, name, Access::READ_OK | Access::EXEC_OK, AtFlags::empty()).is_err();
        if is_denied {
            self.denied.lock().push(path.clone());
        }
        let opened = match self.when_denied {
            Denied::Skip if is_denied => return Ok(Tree::leaf(stamp)),
            Denied::Unlock if is_denied => unlock(parent, name, &stamp),
            _ => open_dir(parent, name),
        };
        let dir = match opened {
            // A running turn has removed or replaced it.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(Tree::leaf(stamp)),
            opened => opened.at("open", locate(self.top, path))?,
        };
        let names: Vec<Bytes> = match known.filter(|known| *known.value.as_ref() == stamp) {
            Some(unchanged) => unchanged.below.keys().cloned().collect(),
            None => match list_dir(&dir) {
                Err(Errno::NOENT) => Vec::new(),
                listed => listed.at("list", locate(self.top, path))?.into_iter().map(|(name, _)| name).collect(),
            },
        };
        let entry = |name: Bytes| {
            let tree = match stamp_at(&dir, &name) {
                Err(errno) => Err(errno).at("inspect", locate(self.top, &path.join(&name))),
                Ok(None) => return None,
                Ok(Some(stamp)) if is_dir(&stamp) => {
                    let known = known.and_then(|known| known.below.get(&name));
                    self.directory((dir.as_fd(), &name), &path.join(&name), stamp, known)
                }
                Ok(Some(stamp)) => Ok(Tree::leaf(stamp)),
            };
            Some(tree.map(|tree| (name, tree)))
        };
        let below: Vec<_> =
            names.into_par_iter().with_min_len(SMALLEST_PIECE).filter_map(entry).collect::<Result<_>>()?;
        Ok(Tree { value: stamp, below: below.into_iter().collect() })
    }
}
