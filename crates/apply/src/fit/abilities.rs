//! What a project's filesystem can do, for `doctor`.

use neuron_model::{RelPath, Result};
use neuron_worktree::{FilesystemKind, Root};
use rustix::fs::FileType;

use crate::fit::probe::{NameOutcome, Probe, Replacing};

/// What a filesystem can do, as `doctor` reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    pub kind: FilesystemKind,
    pub replacing: Replacing,
    pub keeps_modes: bool,
    pub has_symlinks: bool,
    pub ignores_case: bool,
}

impl Abilities {
    /// What the filesystem of the project's top directory can do.
    pub fn of(root: &Root) -> Result<Self> {
        let kind = FilesystemKind::of(root);
        let Some(mut probe) = Probe::unless_posix(root, &RelPath::root())? else {
            let replacing = Replacing::Exchange;
            return Ok(Self { kind, replacing, keeps_modes: true, has_symlinks: true, ignores_case: false });
        };
        let mut keeps_modes = true;
        for mode in [0o640, 0o755] {
            keeps_modes &= probe.mode_kept(FileType::RegularFile, mode)? == mode;
        }
        Ok(Self {
            kind,
            replacing: probe.replacing()?,
            keeps_modes,
            has_symlinks: probe.has_symlinks()?,
            ignores_case: probe.try_names(&[b"a", b"A"])?.contains(&NameOutcome::Refused),
        })
    }
}
