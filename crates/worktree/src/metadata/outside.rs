//! The directories elsewhere that a checkout's metadata points at. A turn cannot write them where they are, and does
//! not see them at all if they lie in `/tmp`, so its view has to include them.

use std::path::{Path, PathBuf};

use neuron_git::{Repository, follow_pointer, jj_repo};

use crate::metadata::dirs::MetadataDir;

/// The canonical directories of metadata that the checkout at `workdir` uses, inside the project or not.
pub fn dirs_used_by(workdir: &Path, repository: Option<&Repository>) -> Vec<(PathBuf, MetadataDir)> {
    let mut dirs = Vec::new();
    if let Some(repository) = repository {
        dirs.push((repository.common_dir.clone(), MetadataDir::Git));
        let borrowed = repository.object_dirs().into_iter().filter(|dir| !dir.starts_with(&repository.common_dir));
        dirs.extend(borrowed.map(|dir| (dir, MetadataDir::Files)));
    }
    dirs.extend(jj_repo(workdir).filter(|repo| repo.join("op_heads").is_dir()).map(|repo| (repo, MetadataDir::JjRepo)));
    for name in [".hg", ".sl"] {
        let shared = follow_pointer(&workdir.join(name).join("sharedpath"), b"");
        dirs.extend(shared.filter(|dir| dir.join("requires").is_file()).map(|dir| (dir, MetadataDir::Mercurial)));
    }
    dirs
}
