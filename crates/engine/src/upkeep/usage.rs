//! `du`: the room that the store and each of its projects take.

use std::collections::HashMap;

use neuron_gc::{Marks, Reference};
use neuron_model::api::{ProjectUsage, UsageDoc};

use super::disk::disk_usage;
use super::roots::needs;
use crate::base::Answer;
use crate::projects::core::Core;

pub fn usage(core: &Core) -> Answer<UsageDoc> {
    let store = core.store();
    let _no_sweep = store.pause_sweeps();
    let sizes: HashMap<_, _> = store.inventory()?.into_iter().map(|(id, place)| (id, u64::from(place.len))).collect();
    let weigh = |references: &[Reference]| {
        let mut marks = Marks::default();
        marks.add(store, references).map(|()| marks.live.iter().filter_map(|id| sizes.get(id)).sum::<u64>())
    };
    let (mut projects, mut all_references) = (Vec::new(), Vec::new());
    for project in core.projects.all() {
        let selection = needs(core, &project)?;
        let references: Vec<_> = selection.kept.into_iter().flat_map(|(_, references)| references).collect();
        projects.push(ProjectUsage {
            project: core.describe_project(&project)?,
            bytes: weigh(&references)?,
            pinned_bytes: weigh(&selection.pinned)?,
            scratch_bytes: core
                .backends()
                .project_directories(project.id)
                .iter()
                .map(|dir| disk_usage(dir))
                .sum::<u64>()
                + weigh(&selection.scratch)?,
        });
        all_references.extend(references);
    }
    Ok(UsageDoc {
        store: store.home().into(),
        store_bytes: disk_usage(store.home()),
        live_bytes: weigh(&all_references)?,
        pack_bytes: store.pack_bytes()?,
        projects,
    })
}
