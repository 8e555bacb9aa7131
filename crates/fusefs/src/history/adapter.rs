//! The FUSE callbacks of a history mount. Unlike a view it takes open requests, because what is open is pinned.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fuser::{
    Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatx,
    ReplyXattr, Request, StatxMask,
};
use neuron_model::{Bytes, Content, Entry};

use crate::fuse::replies::{FROZEN_TTL, answer};
use crate::history::filesystem::{History, Named};
use crate::history::nodes::Item;
use crate::view::errors::fault_errno;

pub struct Adapter {
    history: Arc<History>,
    owner: (u32, u32),
    mounted: SystemTime,
}

impl Adapter {
    pub fn new(history: Arc<History>) -> Self {
        Self {
            history,
            owner: (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()),
            mounted: SystemTime::now(),
        }
    }

    fn attr(&self, id: u64, item: &Item) -> FileAttr {
        let (kind, mode, size) = match item {
            Item::VirtualDir => (FileType::Directory, 0o555, 0),
            Item::Stored(Entry::Dir { mode, .. }, _) => (FileType::Directory, *mode, 0),
            Item::Stored(Entry::File { mode, size, .. }, _) => (FileType::RegularFile, *mode, *size),
            Item::Stored(Entry::Symlink { target }, _) => (FileType::Symlink, 0o777, target.len() as u64),
            Item::Stored(Entry::Borrowed | Entry::Unreadable, _) => (FileType::RegularFile, 0, 0),
        };
        let time = if let Item::Stored(_, time) = item { (*time).into() } else { self.mounted };
        let (ino, blocks, perm, (uid, gid)) = (INodeNo(id), size.div_ceil(512), mode as u16, self.owner);
        FileAttr {
            ino,
            size,
            blocks,
            atime: time,
            mtime: time,
            ctime: time,
            crtime: time,
            kind,
            perm,
            nlink: 1,
            uid,
            gid,
            rdev: 0,
            blksize: 128 << 10,
            flags: 0,
        }
    }

    /// `cached` has the flags that let the kernel cache stored content.
    fn open_handle(&self, ino: INodeNo, cached: FopenFlags, reply: ReplyOpen) {
        answer!(reply, self.history.open(ino.0), (handle, item) => {
            reply.opened(FileHandle(handle), if item == Item::VirtualDir { FopenFlags::empty() } else { cached });
        });
    }

    fn release_handle(&self, handle: FileHandle, reply: ReplyEmpty) {
        self.history.nodes.lock().open.remove(&handle.0);
        reply.ok();
    }
}

#[rustfmt::skip] // The signatures are fuser's, and one line for each argument would bury the bodies.
impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        let wanted = InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_PARALLEL_DIROPS | InitFlags::FUSE_CACHE_SYMLINKS;
        // Each of these only tunes, so a kernel that refuses one still works.
        let _ = config.add_capabilities(wanted & config.capabilities());
        let _ = config.set_max_background(256);
        Ok(())
    }

    fn lookup(&self, _: &Request, dir: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = Bytes::from(name.as_bytes());
        // Node 0 is an absence.
        let absence = self.attr(0, &Item::VirtualDir);
        answer!(reply, self.history.find(dir.0, &name), named => match named {
            // `HistoryMount::refresh` tells the kernel of a name that goes.
            Named::Item(item) => {
                let id = self.history.nodes.lock().count_lookup(dir.0, &name, &item);
                reply.entry(&FROZEN_TTL, &self.attr(id, &item), Generation(0));
            }
            Named::Nothing => reply.entry(&FROZEN_TTL, &absence, Generation(0)),
            Named::NothingYet => reply.entry(&Duration::ZERO, &absence, Generation(0)),
        });
    }

    fn forget(&self, _: &Request, ino: INodeNo, count: u64) {
        self.history.nodes.lock().forget(ino.0, count);
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        answer!(reply, self.history.describe(ino.0), (item, _) => reply.attr(&FROZEN_TTL, &self.attr(ino.0, &item)));
    }

    fn statx(&self, _: &Request, _: INodeNo, _: Option<FileHandle>, _: u32, _: StatxMask, reply: ReplyStatx) {
        reply.error(Errno::ENOSYS);
    }

    fn getxattr(&self, _: &Request, _: INodeNo, _: &OsStr, _: u32, reply: ReplyXattr) {
        reply.error(Errno::ENOSYS);
    }

    fn flush(&self, _: &Request, _: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        reply.error(Errno::ENOSYS);
    }

    fn readlink(&self, _: &Request, ino: INodeNo, reply: ReplyData) {
        match self.history.describe(ino.0) {
            Ok((Item::Stored(Entry::Symlink { target }, _), _)) => reply.data(&target),
            _ => reply.error(Errno::EINVAL),
        }
    }

    fn open(&self, _: &Request, ino: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        self.open_handle(ino, FopenFlags::FOPEN_KEEP_CACHE, reply);
    }

    fn opendir(&self, _: &Request, ino: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.open_handle(ino, FopenFlags::FOPEN_KEEP_CACHE | FopenFlags::FOPEN_CACHE_DIR, reply);
    }

    fn release(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, _: Option<LockOwner>, _: bool, reply: ReplyEmpty) {
        self.release_handle(handle, reply);
    }

    fn releasedir(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        self.release_handle(handle, reply);
    }

    fn read(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, len: u32, _: OpenFlags, _: Option<LockOwner>, reply: ReplyData) {
        let Ok((Item::Stored(Entry::File { blob, .. }, _), _)) = self.history.describe(ino.0) else { return reply.error(Errno::EINVAL) };
        answer!(reply, self.history.store.read(blob, offset, len as usize).map_err(fault_errno), bytes => reply.data(&bytes));
    }

    fn readdirplus(&self, _: &Request, dir: INodeNo, handle: FileHandle, offset: u64, mut reply: ReplyDirectoryPlus) {
        let mut nodes = self.history.nodes.lock();
        let Some((own, listing)) = nodes.open.get(&handle.0).cloned() else { return reply.error(Errno::EBADF) };
        let dots = [".", ".."].map(|name| (Bytes::from(name), own.clone()));
        let parent = nodes.get(dir.0).map_or(dir.0, |node| node.parent);
        for (at, (name, item)) in dots.iter().chain(listing.iter()).enumerate().skip(offset as usize) {
            // The kernel takes no reference to the dots.
            let id = [dir.0, parent].get(at).copied().unwrap_or_else(|| nodes.count_lookup(dir.0, name, item));
            if reply.add(INodeNo(id), at as u64 + 1, name.as_os_str(), &FROZEN_TTL, &self.attr(id, item), Generation(0)) {
                // The reply is full, so the kernel does not get this entry.
                if at >= dots.len() {
                    nodes.forget(id, 1);
                }
                break;
            }
        }
        drop(nodes);
        reply.ok();
    }
}
