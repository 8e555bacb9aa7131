//! Tests which guarantees hold on the current directory's filesystem. `docs/recovery.md` has the details.

use std::path::Path;

use neuron_daemon::{Abilities, FilesystemKind, Replacing, Root};
use rustix::fs::StatVfsMountFlags;

use super::finding::Finding;

/// The error lists what is weaker than on a local Linux filesystem.
pub fn diagnose(dir: &Path) -> Finding {
    let mount = rustix::fs::statvfs(dir).map_err(|error| error.to_string())?;
    if mount.f_flag.contains(StatVfsMountFlags::RDONLY) {
        return Err(
            "this directory is on a read-only filesystem, so nothing can be published: remount it writable".into()
        );
    }
    let abilities = Root::open(dir, Vec::new()).and_then(|root| Abilities::of(&root));
    let Abilities { kind, replacing, keeps_modes, has_symlinks, ignores_case } =
        abilities.map_err(|fault| format!("{fault}, so nothing can be applied here"))?;
    let findings = [
        (
            !kind.is_local(),
            "a program that has a file open cannot be seen, so each operation waits half a second for its writes",
        ),
        (kind == FilesystemKind::Overlay, "a write through a mapping whose descriptor is closed cannot be seen"),
        (replacing == Replacing::Rename, "a file is missing for a moment while it is replaced"),
        (replacing == Replacing::Copy, "files are copied into place, and are incomplete for a moment"),
        (ignores_case, "it ignores case, so a turn with two names that differ only in case is held"),
        (!keeps_modes, "permission bits are not kept"),
        (!has_symlinks, "it has no symbolic links, so a turn that makes one is held"),
    ];
    let weaker: Vec<_> = findings.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what).collect();
    if weaker.is_empty() {
        Ok(())
    } else {
        Err(format!("on this filesystem (docs/recovery.md): {}", weaker.join("; ")))
    }
}
