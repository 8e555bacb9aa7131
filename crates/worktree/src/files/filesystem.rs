//! What can be known about a filesystem from its type alone. The `apply` crate finds out the rest by trying.

use std::os::fd::AsFd;

use rustix::fs::{IFlags, fstatfs, ioctl_getflags};

/// `FS_CASEFOLD_FL`, which `chattr +F` sets on a directory of ext4, F2FS, bcachefs or tmpfs.
const CASEFOLD: IFlags = IFlags::from_bits_retain(0x4000_0000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilesystemKind {
    /// ext2 to ext4, XFS, btrfs, F2FS, bcachefs, tmpfs and ramfs.
    Native,
    Overlay,
    Zfs,
    /// The kernel's own drivers for FAT and exFAT.
    Fat,
    /// The kernel's own driver for NTFS.
    Ntfs,
    /// Any FUSE filesystem, virtiofs among them.
    Fuse,
    Nfs,
    Smb,
    /// 9p, which WSL uses for Windows drives, and the shared folders of VirtualBox and Parallels.
    VirtualMachineShare,
    Unknown,
}

impl FilesystemKind {
    /// The filesystem that `file` is on. `file` may have been opened with `O_PATH`.
    pub fn of(file: impl AsFd) -> Self {
        match fstatfs(file).map_or(0, |found| found.f_type as u32) {
            0xEF53 | 0x5846_5342 | 0x9123_683E | 0xF2F5_2010 | 0xCA45_1A4E | 0x0102_1994 | 0x8584_58F6 => Self::Native,
            0x794C_7630 => Self::Overlay,
            0x2FC1_2FC1 => Self::Zfs,
            0x4D44 | 0x2011_BAB0 => Self::Fat,
            0x7366_746E => Self::Ntfs,
            0x6573_5546 => Self::Fuse,
            0x6969 => Self::Nfs,
            0xFF53_4D42 | 0xFE53_4D42 => Self::Smb,
            0x0102_1997 | 0x786F_4256 | 0x7C7C_6673 => Self::VirtualMachineShare,
            _ => Self::Unknown,
        }
    }

    /// Whether every write passes through this kernel's inodes. Only then do leases and inotify see every writer, and
    /// only then are the kernel's cached pages and attributes always current.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Native | Self::Overlay | Self::Zfs | Self::Fat | Self::Ntfs)
    }

    /// Whether a lease is refused whenever the server has not delegated the file, even with no writer.
    pub fn leases_need_delegation(self) -> bool {
        matches!(self, Self::Nfs | Self::Smb)
    }

    /// Whether a directory keeps its inode number from one mount to the next.
    pub fn keeps_inode_numbers(self) -> bool {
        !matches!(self, Self::Overlay | Self::Fat | Self::Fuse | Self::Smb | Self::VirtualMachineShare)
    }
}

/// Whether the directory is known to keep any name byte for byte, any permission bits, and symbolic links.
/// `dir` is open for reading.
pub fn follows_posix(dir: impl AsFd) -> bool {
    let ignores_case = || ioctl_getflags(&dir).is_ok_and(|flags| flags.contains(CASEFOLD));
    matches!(FilesystemKind::of(&dir), FilesystemKind::Native | FilesystemKind::Overlay) && !ignores_case()
}
