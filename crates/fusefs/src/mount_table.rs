//! Reads the kernel's list of mounts, which asks nothing of the filesystems themselves.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Each mount's source and place.
pub fn mount_table() -> Vec<(Vec<u8>, PathBuf)> {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let rows = table.split(|&b| b == b'\n').map(|line| line.split(|&b| b == b' ').map(unescape));
    rows.filter_map(|mut fields| Some((fields.next()?, std::ffi::OsStr::from_bytes(&fields.next()?).into()))).collect()
}

/// The mount table writes spaces and the like as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut parts = field.split(|&b| b == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    bytes
}
