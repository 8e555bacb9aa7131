//! The FUSE callbacks: each converts its arguments, calls the view, and replies.
//!
//! A request costs far more than anything done here, so the settings aim at having few. Files and directories are
//! opened without asking, listings carry attributes, and the kernel remembers names, and their absence, until a
//! rebase says otherwise. Locks are the kernel's own. There is no writeback cache: every write reaches the view at
//! once, so a full disk is reported to the writer and a crash loses only what no checkpoint has seen.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fuser::{
    BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Forget, Generation, INodeNo,
    InitFlags, KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData,
    ReplyDirectory, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyLseek, ReplyOpen, ReplyStatfs, ReplyStatx,
    ReplyWrite, ReplyXattr, Request, StatxMask, TimeOrNow, WriteFlags,
};
use rustix::fs::{FallocateFlags, XattrFlags};
use rustix::io::Result;

use crate::fuse::busy_poll::BusyPoll;
use crate::fuse::replies::{FROZEN_TTL, answer};
use crate::fuse::writeback::{PROGRESS_ATTRIBUTE, Writeback, numbered_node};
use crate::graph::borrowed::BORROWED_TTL;
use crate::graph::node::{NodeId, Status};
use crate::view::attributes::{Change, When};
use crate::view::checkpoint::Durability;
use crate::view::errors::fault_errno;
use crate::view::namespace::{Lookup, Lookups, NAME_MAX, New, Rename};
use crate::view::reading::Seek;
use crate::view::state::View;

/// From this length on, copying a write takes longer than waking another thread for the next request.
const LONG_WRITE: usize = 128 << 10;

pub struct Adapter {
    pub view: Arc<View>,
    /// Everything in a view is the user's own.
    pub uid: u32,
    pub supported: InitFlags,
    pub busy_poll: Arc<BusyPoll>,
    pub writeback: Writeback,
}

fn node(ino: INodeNo) -> NodeId {
    NodeId(ino.0)
}

/// How long the kernel may cache a name or a node's attributes.
fn ttl(status: Status) -> &'static Duration {
    if status.borrowed { &BORROWED_TTL } else { &FROZEN_TTL }
}

impl Adapter {
    fn attr(&self, Status { id, attr, links, filled, .. }: Status) -> FileAttr {
        use rustix::fs::FileType as Kind;
        let kind = match attr.kind() {
            Kind::Directory => FileType::Directory,
            Kind::Symlink => FileType::Symlink,
            Kind::Fifo => FileType::NamedPipe,
            Kind::Socket => FileType::Socket,
            _ => FileType::RegularFile,
        };
        FileAttr {
            ino: INodeNo(id.0),
            size: attr.size,
            blocks: filled.div_ceil(512),
            atime: attr.atime.into(),
            mtime: attr.mtime.into(),
            ctime: attr.ctime.into(),
            crtime: SystemTime::UNIX_EPOCH,
            kind,
            perm: attr.permissions() as u16,
            nlink: links,
            uid: self.uid,
            gid: attr.gid,
            rdev: 0,
            // Programs size their buffers by this, and each write is a request.
            blksize: 64 << 10,
            flags: 0,
        }
    }

    fn entry(&self, result: Result<Status>, reply: ReplyEntry) {
        answer!(reply, result, status => reply.entry(ttl(status), &self.attr(status), Generation(0)));
    }

    fn attributes(&self, result: Result<Status>, reply: ReplyAttr) {
        answer!(reply, result, status => reply.attr(ttl(status), &self.attr(status)));
    }

    /// `ENOSYS` ends such requests for good, on a kernel that can do without them.
    fn decline_open(&self, needs: InitFlags, flags: FopenFlags, reply: ReplyOpen) {
        if self.supported.contains(needs) { reply.error(Errno::ENOSYS) } else { reply.opened(FileHandle(0), flags) }
    }

    fn sync(&self, reply: ReplyEmpty) {
        self.busy_poll.give_up_lead();
        answer!(reply, self.view.write_checkpoint(Durability::Synced).map_err(fault_errno), () => reply.ok());
    }
}

/// Replies with an extended attribute's bytes, or with their length if the caller gave no room.
fn sized(bytes: &[u8], room: u32, reply: ReplyXattr) {
    match room {
        0 => reply.size(bytes.len() as u32),
        _ if bytes.len() > room as usize => reply.error(Errno::ERANGE),
        _ => reply.data(bytes),
    }
}

#[rustfmt::skip] // The signatures are fuser's, and one line for each argument would bury the bodies.
impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        let wanted = InitFlags::FUSE_DO_READDIRPLUS | InitFlags::FUSE_NO_OPEN_SUPPORT | InitFlags::FUSE_NO_OPENDIR_SUPPORT
            | InitFlags::FUSE_PARALLEL_DIROPS | InitFlags::FUSE_CACHE_SYMLINKS | InitFlags::FUSE_HANDLE_KILLPRIV_V2;
        self.supported = wanted & config.capabilities();
        // Each of these only tunes, so a kernel that refuses one still works.
        let _ = config.add_capabilities(self.supported);
        let _ = config.set_max_write(1 << 20);
        let _ = config.set_max_background(256);
        Ok(())
    }

    fn lookup(&self, _: &Request, dir: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let _serving = self.busy_poll.serving();
        if let Some(id) = numbered_node(node(dir), name.as_bytes()) {
            // No rebase tells the kernel to forget such a name, so the kernel must ask each time.
            return answer!(reply, self.view.lookup_file(id), status => {
                reply.entry(&Duration::ZERO, &self.attr(status), Generation(0));
            });
        }
        // Node 0 is an absence that the kernel may remember.
        let absence = |borrowed| self.view.status(NodeId::ROOT).map(|root| Status { id: NodeId(0), borrowed, ..root });
        let status = self.view.resolve(node(dir), name.as_bytes()).and_then(|lookup| match lookup {
            Lookup::Found(status) => Ok(status),
            Lookup::Absent | Lookup::AbsentOnHost => absence(matches!(lookup, Lookup::AbsentOnHost)),
        });
        self.entry(status, reply);
    }

    fn forget(&self, _: &Request, ino: INodeNo, count: u64) {
        let _serving = self.busy_poll.serving();
        self.view.forget(node(ino), count);
    }

    fn batch_forget(&self, _: &Request, nodes: &[Forget]) {
        let _serving = self.busy_poll.serving();
        for one in nodes {
            self.view.forget(node(one.ino()), one.nlookup());
        }
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let _serving = self.busy_poll.serving();
        self.attributes(self.view.status(node(ino)), reply);
    }

    fn statx(&self, _: &Request, _: INodeNo, _: Option<FileHandle>, _: u32, _: StatxMask, reply: ReplyStatx) {
        reply.error(Errno::ENOSYS);
    }

    fn setattr(
        &self, _: &Request, ino: INodeNo, mode: Option<u32>, uid: Option<u32>, gid: Option<u32>, size: Option<u64>,
        atime: Option<TimeOrNow>, mtime: Option<TimeOrNow>, _: Option<SystemTime>, _: Option<FileHandle>,
        _: Option<SystemTime>, _: Option<SystemTime>, _: Option<SystemTime>, _: Option<BsdFileFlags>, drop_set_id: bool,
        reply: ReplyAttr,
    ) {
        let _serving = self.busy_poll.serving();
        if uid.is_some_and(|uid| uid != self.uid) {
            return reply.error(Errno::EPERM);
        }
        let when = |time| if let TimeOrNow::SpecificTime(time) = time { When::At(time.into()) } else { When::Now };
        let change = Change { mode, gid, size, atime: atime.map(when), mtime: mtime.map(when), drop_set_id };
        self.attributes(self.view.change_attributes(node(ino), change), reply);
    }

    fn readlink(&self, _: &Request, ino: INodeNo, reply: ReplyData) {
        let _serving = self.busy_poll.serving();
        answer!(reply, self.view.link_target(node(ino)), target => reply.data(&target));
    }

    fn mknod(&self, _: &Request, dir: INodeNo, name: &OsStr, mode: u32, _: u32, _: u32, _: Owner, reply: ReplyEntry) {
        let _serving = self.busy_poll.serving();
        self.entry(self.view.make(node(dir), name.as_bytes(), New::Mode(mode)), reply);
    }

    fn mkdir(&self, _: &Request, dir: INodeNo, name: &OsStr, mode: u32, _: u32, _: Owner, reply: ReplyEntry) {
        let _serving = self.busy_poll.serving();
        let mode = mode | rustix::fs::FileType::Directory.as_raw_mode();
        self.entry(self.view.make(node(dir), name.as_bytes(), New::Mode(mode)), reply);
    }

    fn symlink(&self, _: &Request, dir: INodeNo, name: &OsStr, target: &Path, _: Owner, reply: ReplyEntry) {
        let _serving = self.busy_poll.serving();
        self.entry(self.view.make(node(dir), name.as_bytes(), New::Symlink(target.as_os_str().as_bytes())), reply);
    }

    /// The kernel falls back on `mknod`, which leaves no handle to release.
    fn create(&self, _: &Request, _: INodeNo, _: &OsStr, _: u32, _: u32, _: i32, _: bool, _: Owner, reply: ReplyCreate) {
        reply.error(Errno::ENOSYS);
    }

    fn tmpfile(&self, _: &Request, dir: INodeNo, mode: u32, _: u32, _: i32, _: bool, _: Owner, reply: ReplyCreate) {
        // The kernel takes the one link away itself.
        answer!(reply, self.view.make_nameless(node(dir), mode), status => {
            reply.created(&FROZEN_TTL, &self.attr(Status { links: 1, ..status }), Generation(0), FileHandle(0), FopenFlags::empty());
        });
    }

    fn link(&self, _: &Request, ino: INodeNo, dir: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let _serving = self.busy_poll.serving();
        self.entry(self.view.link(node(ino), node(dir), name.as_bytes()), reply);
    }

    fn unlink(&self, _: &Request, dir: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let _serving = self.busy_poll.serving();
        answer!(reply, self.view.unlink(node(dir), name.as_bytes()), () => reply.ok());
    }

    fn rmdir(&self, _: &Request, dir: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let _serving = self.busy_poll.serving();
        answer!(reply, self.view.remove_dir(node(dir), name.as_bytes()), () => reply.ok());
    }

    fn rename(
        &self, _: &Request, dir: INodeNo, name: &OsStr, to_dir: INodeNo, to_name: &OsStr, flags: RenameFlags,
        _: Option<Owner>, reply: ReplyEmpty,
    ) {
        let _serving = self.busy_poll.serving();
        let how = match flags {
            RenameFlags::RENAME_NOREPLACE => Rename::NoReplace,
            RenameFlags::RENAME_EXCHANGE => Rename::Exchange,
            _ if flags.is_empty() => Rename::Replace,
            _ => return reply.error(Errno::EINVAL),
        };
        answer!(reply, self.view.rename((node(dir), name.as_bytes()), (node(to_dir), to_name.as_bytes()), how), () => reply.ok());
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        self.decline_open(InitFlags::FUSE_NO_OPEN_SUPPORT, FopenFlags::FOPEN_KEEP_CACHE, reply);
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.decline_open(InitFlags::FUSE_NO_OPENDIR_SUPPORT, FopenFlags::empty(), reply);
    }

    fn flush(&self, _: &Request, _: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        reply.error(Errno::ENOSYS);
    }

    fn read(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, len: u32, _: OpenFlags, _: Option<LockOwner>, reply: ReplyData) {
        self.busy_poll.give_up_lead();
        answer!(reply, self.view.read(node(ino), offset, len as usize), bytes => reply.data(&bytes));
    }

    fn write(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, bytes: &[u8], flags: WriteFlags, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        let finish = |result| answer!(reply, result, () => reply.written(bytes.len() as u32));
        let prepare = || match flags.contains(WriteFlags::FUSE_WRITE_KILL_SUIDGID) {
            true => self.view.change_attributes(node(ino), Change { drop_set_id: true, ..Change::default() }).map(drop),
            false => Ok(()),
        };
        let is_from_cache = flags.contains(WriteFlags::FUSE_WRITE_CACHE);
        if bytes.len() >= LONG_WRITE && !is_from_cache {
            self.busy_poll.give_up_lead();
            return match prepare() {
                Ok(()) => self.view.write_behind(node(ino), offset, bytes, finish),
                failed => finish(failed),
            };
        }
        let _serving = self.busy_poll.serving();
        let serve = || finish(prepare().and_then(|()| self.view.write_at(node(ino), offset, bytes)));
        if is_from_cache { self.writeback.count(serve) } else { serve() }
    }

    fn fallocate(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, len: u64, mode: i32, reply: ReplyEmpty) {
        answer!(reply, self.view.allocate(node(ino), offset, len, FallocateFlags::from_bits_retain(mode as u32)), () => reply.ok());
    }

    fn lseek(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: i64, whence: i32, reply: ReplyLseek) {
        const SEEK_HOLE: i32 = 4;
        let wanted = if whence == SEEK_HOLE { Seek::Hole } else { Seek::Data };
        answer!(reply, self.view.seek_to(node(ino), offset as u64, wanted), found => reply.offset(found as i64));
    }

    fn fsync(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.sync(reply);
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.sync(reply);
    }

    fn readdir(&self, _: &Request, dir: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectory) {
        let listed = self.view.read_dir(node(dir), offset, Lookups::NotCounted, |offset, name, status| {
            !reply.add(INodeNo(status.id.0), offset, self.attr(status).kind, OsStr::from_bytes(name))
        });
        answer!(reply, listed, () => reply.ok());
    }

    fn readdirplus(&self, _: &Request, dir: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectoryPlus) {
        let _serving = self.busy_poll.serving();
        let listed = self.view.read_dir(node(dir), offset, Lookups::Counted, |offset, name, status| {
            let (name, attr) = (OsStr::from_bytes(name), self.attr(status));
            !reply.add(attr.ino, offset, name, ttl(status), &attr, Generation(0))
        });
        answer!(reply, listed, () => reply.ok());
    }

    /// The room that matters is the store's, since writes go there.
    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        answer!(reply, rustix::fs::statvfs(self.view.files.directory()), disk => {
            let (block, fragment) = (disk.f_bsize as u32, disk.f_frsize as u32);
            reply.statfs(disk.f_blocks, disk.f_bfree, disk.f_bavail, disk.f_files, disk.f_ffree, block, NAME_MAX as u32, fragment);
        });
    }

    fn getxattr(&self, _: &Request, ino: INodeNo, name: &OsStr, room: u32, reply: ReplyXattr) {
        let _serving = self.busy_poll.serving();
        if name == PROGRESS_ATTRIBUTE {
            return sized(&self.writeback.progress(), room, reply);
        }
        answer!(reply, self.view.xattr(node(ino), name.as_bytes()), value => sized(&value, room, reply));
    }

    fn listxattr(&self, _: &Request, ino: INodeNo, room: u32, reply: ReplyXattr) {
        answer!(reply, self.view.xattr_names(node(ino)), names => sized(&names, room, reply));
    }

    fn setxattr(&self, _: &Request, ino: INodeNo, name: &OsStr, value: &[u8], flags: i32, _: u32, reply: ReplyEmpty) {
        let flags = XattrFlags::from_bits_truncate(flags as u32);
        answer!(reply, self.view.set_xattr(node(ino), name.as_bytes(), Some(value), flags), () => reply.ok());
    }

    fn removexattr(&self, _: &Request, ino: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        answer!(reply, self.view.set_xattr(node(ino), name.as_bytes(), None, XattrFlags::empty()), () => reply.ok());
    }
}
