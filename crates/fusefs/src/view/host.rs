//! Helpers for the host's files, which a view borrows.

use neuron_model::{Bytes, Time};
use neuron_workspace::HostFiles;
use neuron_worktree::Stamp;
use rustix::fs::FileType;

pub fn join(dir: &Bytes, name: &[u8]) -> Bytes {
    [&dir[..], b"/", name].concat().into()
}

/// Whether two stamps are of one directory, whatever has changed in it.
pub fn is_same_directory(was: Stamp, now: Stamp) -> bool {
    was.ino == now.ino && was.kind() == FileType::Directory && now.kind() == FileType::Directory
}

/// Whether anything at or below `path` has changed since `moment`. What cannot be read counts as changed.
pub fn changed_since(host: &HostFiles, path: &Bytes, moment: Time) -> bool {
    match host.stamp(path.as_path()) {
        Err(_) => true,
        Ok(None) => false,
        Ok(Some(stamp)) if stamp.changed_since(moment) => true,
        Ok(Some(stamp)) if stamp.kind() != FileType::Directory => false,
        Ok(Some(_)) => match host.names(path.as_path()) {
            Ok(names) => names.iter().any(|name| changed_since(host, &join(path, name), moment)),
            Err(_) => true,
        },
    }
}
