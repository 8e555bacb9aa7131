//! `du`: the room that the store and each of its projects take.

use std::collections::HashMap;
use std::path::Path;

use neuron_fusefs::View;
use neuron_gc::{Marks, Reference};
use neuron_model::api::{ProjectUsage, UsageDoc};

use crate::Answer;
use crate::service::Service;

/// The room that a directory takes on the disk. What vanishes meanwhile takes none.
pub fn disk_usage(dir: &Path) -> u64 {
    let entries = std::fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.metadata().ok()?, entry)));
    entries
        .map(|(about, entry)| {
            if about.is_dir() {
                disk_usage(&entry.path())
            } else {
                std::os::unix::fs::MetadataExt::blocks(&about) * 512
            }
        })
        .sum()
}

impl Service {
    pub fn usage(&self) -> Answer<UsageDoc> {
        let _no_sweep = self.store.pause_sweeps();
        let sizes: HashMap<_, _> =
            self.store.inventory()?.into_iter().map(|(id, place)| (id, u64::from(place.len))).collect();
        let weigh = |references: &[Reference]| {
            let mut marks = Marks::default();
            marks.add(&self.store, references).map(|()| marks.live.iter().filter_map(|id| sizes.get(id)).sum::<u64>())
        };
        let (mut projects, mut all) = (Vec::new(), Vec::new());
        for project in self.all_projects() {
            let selection = self.needs(&project)?;
            let references: Vec<_> = selection.kept.into_iter().flat_map(|(_, references)| references).collect();
            let (bytes, pinned_bytes) = (weigh(&references)?, weigh(&selection.pinned)?);
            let scratch_bytes = disk_usage(&View::directories(&self.store, project.id)) + weigh(&selection.scratch)?;
            projects.push(ProjectUsage {
                project: self.describe_project(&project)?,
                bytes,
                pinned_bytes,
                scratch_bytes,
            });
            all.extend(references);
        }
        let (store, pack_bytes) = (&self.layout.store, self.store.pack_bytes()?);
        Ok(UsageDoc {
            store: store.as_path().into(),
            store_bytes: disk_usage(store),
            live_bytes: weigh(&all)?,
            pack_bytes,
            projects,
        })
    }
}
