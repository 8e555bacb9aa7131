//! Takes single paths out of a mirror, so that no capture takes that for a turn's deletion.

use std::os::fd::AsFd;
use std::path::Path;

use neuron_model::{At, RelPath, Result};
use neuron_worktree::{Root, Stamp};

use crate::disk::clock::wait_past;
use crate::disk::files::{self, remove_at};
use crate::mirror::update::directories;
use crate::state::{PROJECT, State};

impl State {
    /// Drops the scratch at `unwanted`. The copies of the person's files there go too, so that a purge leaves none. The
    /// next turn gets them again.
    pub fn clear_scratch(&mut self, unwanted: &[RelPath]) -> Result<()> {
        self.forget_files();
        if unwanted.iter().any(RelPath::is_root) {
            let others = self.record.mirrors.iter().filter(|(_, mirror)| !mirror.is_cache);
            let others: Vec<_> = others.map(|(name, _)| name.clone()).collect();
            self.remove_mirrors_but(|name| others.iter().any(|other| other == name))?;
        }
        if let Some(mirror) = self.record.mirrors.get_mut(PROJECT) {
            let dropped = mirror.forget_scratch(unwanted);
            self.records.put_scratch(PROJECT, &mirror.scratch);
            for path in dropped.iter().chain(unwanted) {
                self.remove(PROJECT, path)?;
            }
        }
        self.checkpoint()
    }

    /// Removes the copy of a file of the person's that turns are not to see. No process may be running.
    pub fn remove_borrowed(&mut self, host_path: &Path) -> Result<()> {
        let Some((name, path)) = self.locate(host_path) else { return Ok(()) };
        if self.record.mirrors[&name].start_source(&path).is_some_and(|source| source.host_stamp().is_some()) {
            self.forget_files();
            self.remove(&name, &path)?;
        }
        self.checkpoint()
    }

    fn remove(&mut self, name: &str, path: &RelPath) -> Result<()> {
        let top = self.mirror_dir(name);
        if path.is_root() || files::stamp(&top)?.is_none() {
            return Ok(());
        }
        let (files, dir) = (Root::open(&top, Vec::new())?, path.parent());
        let Some(parent) = files.dir(&dir).at("open", files.join(&dir))? else { return Ok(()) };
        let before = Stamp::of(&parent).at("inspect", files.join(&dir))?;
        remove_at(parent.as_fd(), path.name()).at("remove", files.join(path))?;
        let after = Stamp::of(&parent).at("inspect", files.join(&dir))?;
        wait_past([&after]);

        let Some(start) = self.record.mirrors.get_mut(name).and_then(|mirror| mirror.start.as_mut()) else {
            return Ok(());
        };
        let mut changed = start.remove(path).map(|removed| directories(path, &removed)).unwrap_or_default();
        if let Some(known) = start.at_mut(&dir).filter(|known| known.value.stamp == before) {
            known.value.stamp = after;
        }
        changed.push(dir);
        for dir in &changed {
            self.records.update_directory(name, start, dir);
        }
        Ok(())
    }
}
