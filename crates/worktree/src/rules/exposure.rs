//! Finds the paths that a change to ignore files stops ignoring, before that change is made. Nothing is stored.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::sync::Arc;

use neuron_git::Repository;
use neuron_model::{At, RelPath, Result};
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::files::root::{MAX_DEPTH, Root, list_dir, open_dir};
use crate::metadata::paths::{MetadataPaths, starts_git_rules};
use crate::rules::index::{Indexes, TrackedBy};
use crate::rules::patterns::{IGNORE_FILES, Rules, is_transient, read_ignore_file};

/// A directory to look into, with the rules of its parent before and after the change.
struct Visit {
    dir: RelPath,
    before: Rules,
    after: Rules,
    index: Option<Arc<TrackedBy>>,
}

impl Root {
    /// The topmost paths that are ignored now, and would not be if the ignore files in `changed` had the given content,
    /// or with `None` were removed. Sorted.
    pub fn exposed_by(
        &self,
        changed: &BTreeMap<RelPath, Option<Vec<u8>>>,
        metadata: &MetadataPaths,
    ) -> Result<Vec<RelPath>> {
        let (indexes, mut exposed) = (Indexes::default(), Vec::new());
        let mut waiting =
            vec![Visit { dir: RelPath::root(), before: Rules::default(), after: Rules::default(), index: None }];
        while let Some(Visit { dir, before, after, mut index }) = waiting.pop() {
            let opened = self.dir(&dir).and_then(|fd| open_dir(fd.ok_or(Errno::NOENT)?, b"."));
            let (names, fd) = match opened.and_then(|fd| Ok((list_dir(&fd)?, fd))) {
                // A snapshot stores nothing of such a directory either.
                Err(Errno::NOENT | Errno::ACCESS) => continue,
                listed => listed.at("list", self.join(&dir))?,
            };
            let mut excludes = None;
            if names.iter().any(|(name, _)| starts_git_rules(name))
                && let Some(repository) = Repository::of_checkout(&self.join(&dir))
            {
                excludes = Some(repository.read_excludes(&self.join(&dir))?);
                index = Some(Arc::new(TrackedBy::new(&dir, repository)));
            }
            let present = IGNORE_FILES.map(|name| read_ignore_file(fd.as_fd(), name));
            let mut planned = present.clone();
            for (text, name) in planned.iter_mut().zip(IGNORE_FILES) {
                if let Some(new) = changed.get(&dir.join(name)) {
                    text.clone_from(new);
                }
            }
            let before = before.enter(&dir, false, excludes.clone(), present);
            let after = after.enter(&dir, false, excludes, planned);
            let rules_differ = before.fingerprint() != after.fingerprint();

            for (name, kind) in names {
                let path = dir.join(&name);
                let is_dir = match kind {
                    FileType::Unknown => self.stamp(&path).is_some_and(|stamp| stamp.kind() == FileType::Directory),
                    kind => kind == FileType::Directory,
                };
                let matters = rules_differ || (is_dir && changed.keys().any(|file| file.is_within(&path)));
                if !matters || metadata.contains(&path) || self.leaves_out(&path) || (!is_dir && is_transient(&name)) {
                    continue;
                }
                if !before.ignores(&path, is_dir) {
                    if is_dir && path.components().count() <= MAX_DEPTH {
                        let (before, after, index) = (before.clone(), after.clone(), index.clone());
                        waiting.push(Visit { dir: path, before, after, index });
                    }
                } else if !after.ignores(&path, is_dir) {
                    // A file that git's index lists is stored already.
                    let is_listed = match &index {
                        Some(index) => index.lists(&indexes, &path, false)?,
                        None => false,
                    };
                    if !is_listed {
                        exposed.push(path);
                    }
                }
            }
        }
        exposed.sort();
        Ok(exposed)
    }
}
