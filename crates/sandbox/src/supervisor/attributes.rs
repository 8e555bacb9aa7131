//! Changes the mode, owner or times of a path for a turn, if the turn can write there.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use rustix::fs::{AtFlags, FileType, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid};
use rustix::io::{Errno, Result};

use super::filter::SYS_FCHMODAT2;
use super::kernel::{Call, Listener, Reply};

enum Attribute {
    Mode,
    Owner,
    Times,
}

pub fn change(listener: &Listener, call: &Call, writable: &[PathBuf]) -> Result<Reply> {
    // The position of the path among the arguments. The new value follows it, and a directory may come before it.
    let (attribute, path, flags) = match call.number {
        libc::SYS_fchmodat => (Attribute::Mode, 1, 0),
        SYS_FCHMODAT2 => (Attribute::Mode, 1, call.int(3)),
        libc::SYS_fchownat => (Attribute::Owner, 1, call.int(4)),
        libc::SYS_utimensat => (Attribute::Times, 1, call.int(3)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (Attribute::Mode, 0, 0),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (Attribute::Owner, 0, libc::AT_SYMLINK_NOFOLLOW),
        _ => (Attribute::Owner, 0, 0),
    };
    let file = open(call, path, flags)?;
    let by_descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    let real = std::fs::read_link(&by_descriptor).map_err(|_| Errno::NAMETOOLONG)?;
    if !writable.iter().any(|dir| real.starts_with(dir)) {
        return Err(Errno::PERM);
    }
    let (value, itself) = (path + 1, AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW);
    let times = matches!(attribute, Attribute::Times).then(|| read_times(call, value)).transpose()?;
    listener.check_waiting(call)?;
    let id = |position| Some(call.int(position) as u32).filter(|&id| id != u32::MAX);
    Ok(Reply::from(match (attribute, times) {
        (_, Some(times)) => rustix::fs::utimensat(&file, "", &times, itself),
        (Attribute::Owner, _) => {
            rustix::fs::chownat(&file, "", id(value).map(Uid::from_raw), id(value + 1).map(Gid::from_raw), itself)
        }
        _ if FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode) == FileType::Symlink => Err(Errno::OPNOTSUPP),
        _ => rustix::fs::chmod(by_descriptor, Mode::from_raw_mode(call.int(value) as u32)),
    }))
}

/// Opens what the path at `position` means to the caller.
fn open(call: &Call, position: usize, flags: i32) -> Result<OwnedFd> {
    let mut buffer = [0; libc::PATH_MAX as usize];
    let len = call.read(position, &mut buffer)?;
    let path = CStr::from_bytes_until_nul(&buffer[..len]).map_err(|_| Errno::NAMETOOLONG)?.to_bytes();
    let own = format!("/proc/{}/", call.thread);
    let open_at = |dir: &OwnedFd, path: &[u8]| {
        let follow = if flags & libc::AT_SYMLINK_NOFOLLOW == 0 { OFlags::empty() } else { OFlags::NOFOLLOW };
        rustix::fs::openat(dir, path, OFlags::PATH | OFlags::CLOEXEC | follow, Mode::empty())
    };
    let open_own = |name: &str| rustix::fs::open(own.clone() + name, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    if let Some(rest) = [&b"/proc/self/"[..], b"/proc/thread-self/"].iter().find_map(|start| path.strip_prefix(*start))
    {
        return open_at(&open_own("")?, rest);
    }
    let dir = match call.int(0) {
        dir if position == 0 || dir == libc::AT_FDCWD || path.starts_with(b"/") => open_own("cwd")?,
        dir => open_own(&format!("fd/{dir}")).map_err(|_| Errno::BADF)?,
    };
    if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 { Ok(dir) } else { open_at(&dir, path) }
}

fn read_times(call: &Call, position: usize) -> Result<Timestamps> {
    let (mut numbers, mut bytes) = ([0, UTIME_NOW, 0, UTIME_NOW], [[0; 8]; 4]);
    if call.arguments[position] != 0 {
        if call.read(position, bytes.as_flattened_mut())? != size_of_val(&bytes) {
            return Err(Errno::FAULT);
        }
        numbers = bytes.map(i64::from_ne_bytes);
    }
    let time = |at: usize| Timespec { tv_sec: numbers[at], tv_nsec: numbers[at + 1] };
    Ok(Timestamps { last_access: time(0), last_modification: time(2) })
}
