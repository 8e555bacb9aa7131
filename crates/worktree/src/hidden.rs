//! The paths of a project that a turn's policy hides.

use std::sync::Arc;

use neuron_model::{Content, Entry, Policy, RelPath, Result};

use crate::listing::{ListedEntry, Listing, Totals};
use crate::metadata::paths::is_metadata_name;
use crate::rules::patterns::Rules;
use crate::scan::snapshot::Scan;

/// Patterns, as in an ignore file at the project's top. They never match version-control metadata.
#[derive(Clone, Default)]
pub struct HiddenPaths {
    patterns: Vec<String>,
    rules: Rules,
}

impl HiddenPaths {
    /// `hide` is the key of that name in a policy. Its absolute paths lie outside the project.
    pub fn new(hide: &[String]) -> Self {
        let anchored = |entry: &String| entry.strip_prefix("./").map_or(entry.clone(), |rest| format!("/{rest}"));
        let patterns: Vec<_> = hide.iter().filter(|entry| !entry.starts_with('/')).map(anchored).collect();
        let text = patterns.join("\n").into_bytes();
        Self { rules: Rules::default().enter(&RelPath::root(), false, None, [None, Some(text)]), patterns }
    }

    pub fn of(policy: &Policy) -> Self {
        Self::new(&policy.hide)
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether a pattern matches the path, or a directory above it.
    pub fn hides(&self, path: &RelPath, is_dir: bool) -> bool {
        !self.is_empty()
            && !path.is_root()
            && !path.components().any(is_metadata_name)
            && (self.rules.ignores(path, is_dir)
                || path.ancestors().any(|dir| !dir.is_root() && self.rules.ignores(&dir, true)))
    }

    /// `scan` with no content at the hidden paths, and the topmost of those. They count as borrowed, so that a turn can
    /// neither change nor delete them.
    pub fn take_out_of(&self, content: &impl Content, scan: &Scan) -> Result<(Scan, Vec<RelPath>)> {
        let (mut scan, mut found) = (scan.clone(), Vec::new());
        if !self.is_empty() {
            scan.listing = self.edit(content, &scan.listing, &RelPath::root(), &mut found)?;
        }
        Ok((scan, found))
    }

    fn edit(
        &self,
        content: &impl Content,
        listing: &Arc<Listing>,
        dir: &RelPath,
        found: &mut Vec<RelPath>,
    ) -> Result<Arc<Listing>> {
        let mut edited = Vec::new();
        for (at, seen) in listing.entries.iter().enumerate() {
            if seen.private || is_metadata_name(&seen.name) {
                continue;
            }
            let path = dir.join(&seen.name);
            if self.rules.ignores(&path, seen.stamp.kind().is_dir()) {
                if seen.entry != Entry::Borrowed {
                    edited.push((at, ListedEntry { entry: Entry::Borrowed, below: None, ..seen.clone() }));
                }
                found.push(path);
            } else if let (Some(below), &Entry::Dir { mode, .. }) = (&seen.below, &seen.entry) {
                let new = self.edit(content, below, &path, found)?;
                if !Arc::ptr_eq(&new, below) {
                    let entry = Entry::Dir { tree: new.tree, mode };
                    edited.push((at, ListedEntry { entry, below: Some(new), ..seen.clone() }));
                }
            }
        }
        if edited.is_empty() {
            return Ok(listing.clone());
        }
        let mut entries = listing.entries.clone();
        for (at, seen) in edited {
            entries[at] = seen;
        }
        let tree = content.put_tree(entries.iter().map(|seen| (seen.name.clone(), seen.manifest_entry())).collect())?;
        Ok(Arc::new(Listing { tree, totals: Totals::of(&entries), entries, rules: 0 }))
    }
}
