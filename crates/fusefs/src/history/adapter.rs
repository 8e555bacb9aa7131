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

use super::{History, Item};
use crate::adapter::{FROZEN, answer};
use crate::view::fault_errno;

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
            Item::Shelf => (FileType::Directory, 0o555, 0),
            Item::Stored(Entry::Dir { mode, .. }, _) => (FileType::Directory, *mode, 0),
            Item::Stored(Entry::File { mode, size, .. }, _) => (FileType::RegularFile, *mode, *size),
            Item::Stored(Entry::Symlink { target }, _) => (FileType::Symlink, 0o777, target.len() as u64),
            Item::Stored(Entry::Borrowed | Entry::Unreadable, _) => (FileType::RegularFile, 0, 0),
        };
        let time = if let Item::Stored(_, time) = item { (*time).into() } else { self.mounted };
        let (ino, blocks, perm, (uid, gid)) = (INodeNo(id), size.div_ceil(512), mode as u16, self.owner);
        #[rustfmt::skip]
        return FileAttr { ino, size, blocks, atime: time, mtime: time, ctime: time, crtime: time, kind, perm, nlink: 1, uid, gid, rdev: 0, blksize: 128 << 10, flags: 0 };
    }

    fn hand_out(&self, ino: INodeNo, cached: FopenFlags, reply: ReplyOpen) {
        answer!(reply, self.history.open(ino.0), (handle, changes) => reply.opened(FileHandle(handle), if changes { FopenFlags::empty() } else { cached }));
    }

    fn take_back(&self, handle: FileHandle, reply: ReplyEmpty) {
        self.history.nodes.lock().open.remove(&handle.0);
        reply.ok();
    }
}

#[rustfmt::skip] // The signatures are fuser's, and one line for each argument would bury the bodies.
impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        let wanted = InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_PARALLEL_DIROPS | InitFlags::FUSE_CACHE_SYMLINKS;
        let _ = (config.add_capabilities(wanted & config.capabilities()), config.set_max_background(256));
        Ok(())
    }

    fn lookup(&self, _: &Request, dir: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = Bytes::from(name.as_bytes());
        answer!(reply, self.history.find(dir.0, &name), (item, on_shelf) => {
            // Node 0 is an absence. On a shelf it may end at any moment; a name that goes is announced.
            let lifetime = if on_shelf && item.is_none() { &Duration::ZERO } else { &FROZEN };
            let id = item.as_ref().map_or(0, |item| self.history.nodes.lock().lend(dir.0, &name, item));
            reply.entry(lifetime, &self.attr(id, &item.unwrap_or(Item::Shelf)), Generation(0));
        });
    }

    fn forget(&self, _: &Request, ino: INodeNo, count: u64) {
        self.history.nodes.lock().forget(ino.0, count);
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        answer!(reply, self.history.describe(ino.0), (item, _) => reply.attr(&FROZEN, &self.attr(ino.0, &item)));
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
        self.hand_out(ino, FopenFlags::FOPEN_KEEP_CACHE, reply);
    }

    fn opendir(&self, _: &Request, ino: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.hand_out(ino, FopenFlags::FOPEN_KEEP_CACHE | FopenFlags::FOPEN_CACHE_DIR, reply);
    }

    fn release(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, _: Option<LockOwner>, _: bool, reply: ReplyEmpty) {
        self.take_back(handle, reply);
    }

    fn releasedir(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        self.take_back(handle, reply);
    }

    fn read(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, len: u32, _: OpenFlags, _: Option<LockOwner>, reply: ReplyData) {
        let Ok((Item::Stored(Entry::File { blob, .. }, _), _)) = self.history.describe(ino.0) else { return reply.error(Errno::EINVAL) };
        answer!(reply, self.history.store.read(blob, offset, len as usize).map_err(fault_errno), bytes => reply.data(&bytes));
    }

    fn readdirplus(&self, _: &Request, dir: INodeNo, handle: FileHandle, offset: u64, mut reply: ReplyDirectoryPlus) {
        let mut nodes = self.history.nodes.lock();
        let Some((own, listing)) = nodes.open.get(&handle.0).cloned() else { return reply.error(Errno::EBADF) };
        let (dots, parent) = ([".", ".."].map(|name| (Bytes::from(name), own.clone())), nodes.get(dir.0).map_or(dir.0, |node| node.parent));
        for (at, (name, item)) in dots.iter().chain(listing.iter()).enumerate().skip(offset as usize) {
            // The kernel takes no reference to the dots.
            let id = [dir.0, parent].get(at).copied().unwrap_or_else(|| nodes.lend(dir.0, name, item));
            if reply.add(INodeNo(id), at as u64 + 1, name.as_os_str(), &FROZEN, &self.attr(id, item), Generation(0)) {
                nodes.forget(id, u64::from(at >= dots.len()));
                break;
            }
        }
        drop(nodes);
        reply.ok();
    }
}
