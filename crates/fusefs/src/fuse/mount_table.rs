//! Reads the kernel's list of mounts, which asks nothing of the filesystems themselves.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use libmount::mountinfo::Parser;

/// Each mount's source and mount point.
pub fn mount_table() -> Vec<(OsString, PathBuf)> {
    parse(&fs::read("/proc/self/mountinfo").unwrap_or_default())
}

/// A line that cannot be parsed is somebody else's mount, and must not hide ours.
fn parse(mountinfo: &[u8]) -> Vec<(OsString, PathBuf)> {
    let mounts = Parser::new(mountinfo).flatten();
    mounts.map(|mount| (mount.mount_source.into_owned(), mount.mount_point.into_owned().into())).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn a_mount_point_may_hold_any_bytes() {
        let table =
            b"odd\n36 25 0:32 / /run/caf\xe9\\040-\\012\\134 rw,nosuid shared:5 - fuse neuron-store-1 rw,user_id=0\n";
        let point = OsString::from_vec(b"/run/caf\xe9 -\n\\".to_vec());
        assert_eq!(parse(table), [("neuron-store-1".into(), point.into())]);
    }
}
