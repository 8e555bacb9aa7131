//! What `stat` says about a file, and when that can stand in for reading it.

use std::os::fd::AsFd;
use std::time::Duration;

use neuron_model::Time;
use rustix::fs::{AtFlags, FileType, Stat, StatxFlags, statx};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// The attributes by which a file is seen to have changed. The order of the fields is part of the store's format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub ino: u64,
    pub size: u64,
    pub mtime: Time,
    pub ctime: Time,
    /// Type and permission bits.
    pub mode: u32,
    pub gid: u32,
}

impl Stamp {
    /// The stamp of `name` in `dir`, without following a link. On a share or FUSE the kernel keeps attributes for a
    /// while, so this has it ask the server.
    pub fn read(dir: impl AsFd, name: &[u8]) -> rustix::io::Result<Self> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
        let found = statx(dir, name, flags, StatxFlags::BASIC_STATS)?;
        Ok(Self {
            ino: found.stx_ino,
            size: found.stx_size,
            mtime: Time::new(found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec.into()),
            ctime: Time::new(found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec.into()),
            mode: found.stx_mode.into(),
            gid: found.stx_gid,
        })
    }

    /// As [`Self::read`], for an open file.
    pub fn of(file: impl AsFd) -> rustix::io::Result<Self> {
        Self::read(file, b"")
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    /// Whether a write after `moment` is sure to give the file another stamp. Nobody can set a ctime, so only the
    /// filesystem's granularity can hide one.
    pub fn is_stable_at(&self, moment: Time) -> bool {
        self.ctime.plus(self.granularity()) < moment
    }

    /// The released name of [`Self::is_stable_at`].
    #[doc(hidden)]
    pub fn is_settled_at(&self, moment: Time) -> bool {
        self.is_stable_at(moment)
    }

    /// Whether the file may have changed at or after `moment`, as read from [`coarse_now`].
    pub fn changed_since(&self, moment: Time) -> bool {
        if self.ctime.is_whole_second() { !self.is_stable_at(moment) } else { self.ctime >= moment }
    }

    /// The longest time within which two writes can get the same ctime. FAT keeps two seconds; of the filesystems that
    /// keep fractions, exFAT is the coarsest.
    fn granularity(&self) -> Duration {
        Duration::from_millis(if self.ctime.is_whole_second() { 2000 } else { 10 })
    }
}

impl From<Stat> for Stamp {
    // The fields' types differ between architectures.
    #[allow(clippy::unnecessary_cast)]
    fn from(stat: Stat) -> Self {
        Self {
            ino: stat.st_ino as u64,
            size: stat.st_size as u64,
            mtime: Time::new(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: Time::new(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            mode: stat.st_mode,
            gid: stat.st_gid,
        }
    }
}

/// The clock with which the kernel stamps files. It runs up to a tick behind the precise one.
pub fn coarse_now() -> Time {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    Time::new(now.tv_sec, now.tv_nsec)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_not_trusted_within_its_filesystems_granularity() {
        let at = |seconds, millis: i64| Time::new(seconds, millis * 1_000_000);
        let (coarse, fine) =
            (Stamp { ctime: at(100, 0), ..Stamp::default() }, Stamp { ctime: at(100, 4), ..Stamp::default() });
        assert!(!coarse.is_stable_at(at(101, 900)) && coarse.changed_since(at(101, 900)));
        assert!(coarse.is_stable_at(at(102, 1)));
        assert!(!fine.is_stable_at(at(100, 8)) && !fine.changed_since(at(100, 8)));
        assert!(fine.is_stable_at(at(100, 20)));
    }
}
