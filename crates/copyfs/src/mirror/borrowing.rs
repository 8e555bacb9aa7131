//! Lists the host's files that a mirror is to have a copy of, or a link to.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use neuron_model::{Bytes, RelPath};
use neuron_workspace::HostFiles;
use neuron_worktree::{FilesystemKind, Stamp};
use rayon::prelude::*;
use rustix::fs::{FileType, Mode, OFlags, open};
use rustix::io::Errno;

use crate::disk::files::is_dir;
use crate::disk::tree::{Tree, locate};
use crate::mirror::model::Source;

pub struct Borrower<'a> {
    pub host: &'a HostFiles,
    /// The host's directories that have mirrors of their own.
    pub mirrored: &'a [PathBuf],
    /// Directories are listed level by level. At the level that would pass this many entries, they are linked instead.
    pub most_entries: usize,
    /// Whether a share or a FUSE filesystem that is mounted below the top is linked, and not listed. Reading one may be slow,
    /// or fail at any time.
    pub links_shares: bool,
}

impl Borrower<'_> {
    /// What the host has at and below `top`. `None` if it has nothing to show.
    pub fn borrow(&self, top: &Path) -> Option<Tree<Source>> {
        let mut tree = Tree::leaf(source_of(self.host.stamp(top))?);
        let mut level = Vec::from_iter(is_listed(&tree.value).then(RelPath::root));
        let mut count = 0_usize;
        let own_kind = self.links_shares.then(|| filesystem_of(top)).flatten();
        let is_needed =
            |dir: &RelPath| dir.is_root() || self.mirrored.iter().any(|other| other.starts_with(locate(top, dir)));
        let is_share = |dir: &RelPath| {
            let is_other = |own| filesystem_of(&locate(top, dir)).is_some_and(|kind| kind != own && !kind.is_local());
            own_kind.is_some_and(is_other) && !is_needed(dir)
        };
        while !level.is_empty() {
            let (shares, others): (Vec<_>, Vec<_>) = level.into_par_iter().partition(is_share);
            let list = |dir: RelPath| (self.host.names(&locate(top, &dir)).ok(), dir);
            let listed: Vec<_> = others.into_par_iter().map(list).collect();
            count += listed.iter().map(|(names, _)| names.as_ref().map_or(0, Vec::len)).sum::<usize>();
            let inspect = |(names, dir): (Option<Vec<Bytes>>, RelPath)| {
                let found = match names {
                    None => Listed::Unreadable,
                    Some(_) if count > self.most_entries && !is_needed(&dir) => Listed::Linked,
                    Some(names) => self.entries(&locate(top, &dir), names),
                };
                (dir, found)
            };
            level = Vec::new();
            let inspected: Vec<_> = listed.into_par_iter().map(inspect).collect();
            for (dir, found) in inspected.into_iter().chain(shares.into_iter().map(|dir| (dir, Listed::Linked))) {
                let node = tree.at_mut(&dir)?;
                match found {
                    Listed::Unreadable => node.value = Source::Unreadable { is_dir: true },
                    Listed::Linked => node.value = Source::Linked(node.value.host_stamp()?),
                    Listed::Entries(entries) => {
                        let dirs = entries.iter().filter(|(_, entry)| is_listed(&entry.value));
                        level.extend(dirs.map(|(name, _)| dir.join(name)));
                        node.below = entries.into_iter().collect();
                    }
                }
            }
        }
        Some(tree)
    }

    fn entries(&self, dir: &Path, names: Vec<Bytes>) -> Listed {
        let opened = match open_directory(dir) {
            Ok(opened) => opened,
            Err(Errno::NOENT | Errno::NOTDIR) => return Listed::Entries(Vec::new()),
            Err(_) => return Listed::Unreadable,
        };
        let entry = |name: Bytes| {
            let path = dir.join(name.as_path());
            let source = if self.mirrored.iter().any(|other| other.as_os_str() == path.as_os_str()) {
                Source::MountPoint
            } else {
                source_of(self.host.stamp_at(opened.as_fd(), name.as_path(), &path))?
            };
            Some((name, Tree::leaf(source)))
        };
        Listed::Entries(names.into_iter().filter_map(entry).collect())
    }
}

fn open_directory(dir: &Path) -> rustix::io::Result<OwnedFd> {
    open(dir, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
}

fn filesystem_of(dir: &Path) -> Option<FilesystemKind> {
    open_directory(dir).ok().map(FilesystemKind::of)
}

fn source_of(found: rustix::io::Result<Option<Stamp>>) -> Option<Source> {
    found.map_or(Some(Source::Unreadable { is_dir: false }), |stamp| stamp.map(Source::Borrowed))
}

enum Listed {
    Entries(Vec<(Bytes, Tree<Source>)>),
    Unreadable,
    Linked,
}

fn is_listed(source: &Source) -> bool {
    matches!(source, Source::Borrowed(stamp) if is_dir(stamp))
}

fn copied_size(source: &Source) -> Option<u64> {
    match source {
        Source::Borrowed(stamp) if stamp.kind() == FileType::RegularFile => Some(stamp.size),
        _ => None,
    }
}

/// Has the largest files of `tree` linked, so that the copies of the rest take at most `most_bytes`. The line is drawn at
/// a power of two, so that it seldom moves between turns.
pub fn link_largest_files(tree: &mut Tree<Source>, most_bytes: u64) {
    let mut bytes_by_bits = [0_u64; 65];
    for size in tree.values().filter_map(copied_size) {
        let total = &mut bytes_by_bits[bits(size)];
        *total = total.saturating_add(size);
    }
    let mut total = 0_u64;
    let first_linked = bytes_by_bits.iter().position(|bytes| {
        total = total.saturating_add(*bytes);
        total > most_bytes
    });
    let Some(first_linked) = first_linked else { return };
    let mut waiting = vec![tree];
    while let Some(Tree { value, below }) = waiting.pop() {
        if let Some(stamp) = value.host_stamp()
            && copied_size(value).is_some_and(|size| bits(size) >= first_linked)
        {
            *value = Source::Linked(stamp);
        }
        waiting.extend(below.values_mut());
    }
}

fn bits(size: u64) -> usize {
    (u64::BITS - size.leading_zeros()) as usize
}

#[test]
fn what_passes_the_limits_is_linked_except_on_the_way_to_another_mirror() {
    let dir = tempfile::tempdir().unwrap();
    for (name, size) in [("small", 10), ("large", 1000), ("a/b/file", 1), ("a/c/project/file", 1)] {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, vec![0; size])).unwrap();
    }
    let (host, mirrored) = (&HostFiles::new(Vec::new()), &[dir.path().join("a/c/project")]);
    let mut tree = Borrower { host, mirrored, most_entries: 5, links_shares: true }.borrow(dir.path()).unwrap();
    link_largest_files(&mut tree, 100);
    let mut found = Vec::new();
    tree.for_each(&RelPath::root(), &mut |path, tree| match tree.value {
        Source::Linked(_) => found.push(format!("{path} is linked")),
        Source::MountPoint => found.push(format!("{path} is empty")),
        _ => {}
    });
    assert_eq!(found, ["a/b is linked", "a/c/project is empty", "large is linked"]);
}
