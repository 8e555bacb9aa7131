//! Turns what a turn wrote in the project's mirror into a manifest. The shape of the result is decided first, so that
//! the capture's limit can be applied before any file is read.

use std::collections::BTreeSet;
use std::io::Read;

use neuron_model::{At, Bytes, Content, Entry, RelPath, Result, TreeId};
use neuron_workspace::{Capture, Checkout, Class, Kind, Observed, Written, holds_only_scratch};
use neuron_worktree::{GIT, IGNORE_FILES, JJ, LARGEST_IGNORE_FILE, Rules, Stamp, open_to_read};
use rustix::fs::FileType;

use crate::capture::reader::{Pending, Reader};
use crate::disk::files::is_dir;
use crate::mirror::contents::is_storable;
use crate::mirror::model::Scratch;

impl Reader<'_> {
    /// Returns the capture, and the scratch that the mirror has with it. Each of `scratch_dirs` is scratch unless `base`
    /// tracks it.
    pub fn capture(self, base: TreeId, scratch_dirs: &[RelPath]) -> Result<(Capture, Scratch)> {
        let root = RelPath::root();
        if self.now.denied.contains(&root) {
            return Err(rustix::io::Errno::ACCESS).at("list", self.files.path());
        }
        let run = |over_limit| -> Result<_> {
            let (capture, scratch) = (Capture::unchanged(base), Scratch::default());
            let mut pass = Pass { reader: self, scratch_dirs, over_limit, files: Vec::new(), capture, scratch };
            let entries = pass.directory(&root, Some(base), &self.rules(&root, &Rules::default(), false))?.entries;
            Ok((pass, entries))
        };
        let (mut pass, mut entries) = run(BTreeSet::new())?;
        let over_limit: BTreeSet<_> = self.limit.excess(pass.files.clone()).collect();
        if !over_limit.is_empty() {
            (pass, entries) = run(over_limit)?;
        }
        let cancellation = self.limit.cancellation_for(pass.files.iter().map(|&(_, size)| size));
        pass.capture.result = self.store_tree(entries, &cancellation)?;
        pass.capture.sort();
        Ok((pass.capture, pass.scratch))
    }

    /// The rules in `dir` as the turn left them.
    fn rules(self, dir: &RelPath, outer: &Rules, ignored: bool) -> Rules {
        let has = |name| self.now.stamps.contains(&dir.join(name));
        let checkout = if has(GIT) { Some(Checkout::Git) } else { has(JJ).then_some(Checkout::Jj) };
        let excludes = checkout.and_then(|checkout| checkout.excludes(&self.mirror.host_path(dir)));
        outer.enter(dir, ignored, excludes, IGNORE_FILES.map(|name| self.read_ignore_file(&dir.join(name))))
    }

    /// As in git, a link or an unreadable file has no rules.
    fn read_ignore_file(self, path: &RelPath) -> Option<Vec<u8>> {
        self.now.stamps.get(path).filter(|stamp| stamp.kind() == FileType::RegularFile)?;
        let file = open_to_read(self.files.dir(&path.parent()).ok()??, path.name()).ok()?;
        let mut text = Vec::new();
        file.take(LARGEST_IGNORE_FILE).read_to_end(&mut text).ok()?;
        Some(text)
    }

    fn observe<'a>(self, path: &'a RelPath, base: Option<&'a Entry>) -> Observed<'a> {
        let stamp = self.now.stamps.get(path);
        let kind = match stamp {
            None => Kind::Absent,
            Some(stamp) if is_dir(stamp) => Kind::Directory,
            Some(_) => Kind::File,
        };
        let identities = [stamp, self.mirror.start_stamp(path)].map(|stamp| stamp.map(|s| (s.ino, s.kind())));
        // Moving a directory away and back changes only its ctime.
        let was_moved = |(now, start): (&Stamp, &Stamp)| {
            is_dir(now) && *start != *now && *start == Stamp { ctime: start.ctime, ..*now }
        };
        let written = if !self.now.wrote(path) {
            Written::No
        } else if identities[0] == identities[1] && !stamp.zip(self.mirror.start_stamp(path)).is_some_and(was_moved) {
            Written::InPlace
        } else {
            Written::Replaced
        };
        Observed { path, base, kind, written, is_private: self.mirror.private.contains(path) }
    }
}

/// One pass over the written paths.
struct Pass<'a> {
    reader: Reader<'a>,
    scratch_dirs: &'a [RelPath],
    over_limit: BTreeSet<RelPath>,
    /// The files to store, with their sizes.
    files: Vec<(RelPath, u64)>,
    capture: Capture,
    scratch: Scratch,
}

#[derive(Default)]
struct Directory {
    entries: Vec<(Bytes, Pending)>,
    /// Counts the entries that exist and are not tracked.
    untracked: usize,
}

enum Outcome {
    Tracked(Pending),
    Untracked,
    /// Deleted, or something that is neither tracked nor scratch.
    Omitted,
}

impl Pass<'_> {
    fn directory(&mut self, dir: &RelPath, base: Option<TreeId>, rules: &Rules) -> Result<Directory> {
        let Reader { store, mirror, now, .. } = self.reader;
        let base = store.tree_or_empty(base)?;
        let mut paths: BTreeSet<_> = base.entries().iter().map(|(name, _)| dir.join(name)).collect();
        paths.extend(now.stamps.children(dir));
        // A top may be the deletion of one of the person's files.
        paths.extend(mirror.scratch.tops.iter().filter(|top| top.parent() == *dir).cloned());
        let mut found = Directory::default();
        for path in paths {
            let observed = self.reader.observe(&path, base.get(path.name()));
            let outcome = self.outcome(&observed, rules)?;
            if matches!(outcome, Outcome::Untracked) && observed.kind != Kind::Absent {
                found.untracked += 1;
            }
            if let Outcome::Tracked(pending) = outcome {
                found.entries.push((path.name().into(), pending));
            } else if observed.base == Some(&Entry::Borrowed) {
                found.entries.push((path.name().into(), Pending::Known(Entry::Borrowed)));
            }
        }
        Ok(found)
    }

    fn outcome(&mut self, observed: &Observed<'_>, rules: &Rules) -> Result<Outcome> {
        let (Reader { mirror, now, .. }, path) = (self.reader, observed.path);
        let class = match observed.classify(rules) {
            Class::Directory { .. } if observed.base.is_none() && self.scratch_dirs.contains(path) => Class::Scratch,
            class => class,
        };
        self.capture.note(observed, class);
        Ok(match (class, now.stamps.get(path)) {
            (Class::Unchanged(entry), _) => {
                self.scratch.carry_over(path, mirror, now);
                Outcome::Tracked(Pending::Known(entry.clone()))
            }
            (Class::Untracked, _) if mirror.scratch.holders.contains(path) => {
                self.scratch.carry_over(path, mirror, now);
                Outcome::Untracked
            }
            (Class::Untracked | Class::Scratch, _) => {
                self.scratch.add_top(path, mirror, now);
                Outcome::Untracked
            }
            (Class::Metadata | Class::NewRepository | Class::Deleted, _) | (_, None) => Outcome::Omitted,
            (Class::File, _) if self.over_limit.contains(path) => {
                self.capture.leave_out(observed);
                if let Some(entry) = observed.base {
                    return Ok(Outcome::Tracked(Pending::Known(entry.clone())));
                }
                self.scratch.add_top(path, mirror, now);
                Outcome::Untracked
            }
            (Class::File, Some(stamp)) if !is_storable(stamp) => Outcome::Omitted,
            (Class::File, Some(stamp)) => {
                self.capture.written = self.capture.written.max(stamp.ctime);
                self.files.push((path.clone(), self.reader.size(path)));
                Outcome::Tracked(Pending::File(path.clone()))
            }
            (Class::Directory { .. }, _) if now.denied.contains(path) => {
                Outcome::Tracked(Pending::Known(Entry::Unreadable))
            }
            (Class::Directory { ignored }, Some(stamp)) => {
                let rules = self.reader.rules(path, rules, ignored);
                let found = self.directory(path, observed.base.and_then(Entry::tree), &rules)?;
                if holds_only_scratch(observed.base, found.entries.len(), found.untracked) {
                    self.scratch.holders.insert(path.clone());
                    Outcome::Untracked
                } else {
                    Outcome::Tracked(Pending::Dir { mode: stamp.permissions(), entries: found.entries })
                }
            }
        })
    }
}
