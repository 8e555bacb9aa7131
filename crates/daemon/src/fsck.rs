//! `fsck`: reads everything, says what damage affects, and mends what can be mended.

use std::collections::{BTreeMap, HashSet};

use neuron_gc::{Damage, Inspector};
use neuron_model::Result;
use neuron_model::api::{Fsck, FsckDoc, Problem};
use neuron_store_db::{Flaw, Trust};
use neuron_worktree::{Progress, Taking};
use rayon::prelude::*;

use crate::Answer;
use crate::collect::Mode;
use crate::lost_records::LostFiles;
use crate::service::Service;

fn with_problems(mut report: FsckDoc, more: Vec<Problem>) -> FsckDoc {
    report.problems.extend(more);
    FsckDoc { ok: report.problems.is_empty(), ..report }
}

impl Service {
    pub fn check(&self, Fsck { repair }: Fsck, progress: &Progress) -> Answer<FsckDoc> {
        let found = self.examine(progress)?;
        if !repair {
            return Ok(with_problems(found, self.report_lost_records(LostFiles::Leave)?));
        }
        self.store.reindex()?;
        let lost = self.report_lost_records(LostFiles::Keep)?;
        for project in self.all_projects() {
            let paths: Vec<_> = found
                .problems
                .iter()
                .filter(|problem| problem.project == Some(project.path.as_path().into()))
                .collect();
            // A project that has moved away has nothing to offer.
            let Some(mut locked) = (!found.ok).then(|| self.lock(&project).ok()).flatten() else { continue };
            // A scan reads again every file whose stored copy has a flaw; these may be ignored by now.
            locked.scan(progress)?;
            for path in paths.iter().filter_map(|problem| problem.path.as_ref()).filter(|path| !path.is_root()) {
                let into_store = Taking::Into(&self.store, Trust::Nothing);
                locked.root.look(path, Taking::Cancellable(&into_store, &progress.cancellation))?;
            }
            self.store.commit(Default::default())?;
        }
        let mut left = self.examine(progress)?;
        // Damage that nothing needs is mended by sweeping it away. What else is damaged may stop that.
        if left.problems.iter().any(|problem| problem.affects.is_empty()) && self.sweep(Mode::Collect).is_ok() {
            left = self.examine(progress)?;
        }
        let repaired = found.problems.len().saturating_sub(left.problems.len()) as u64;
        Ok(with_problems(FsckDoc { repaired, ..left }, lost))
    }

    fn examine(&self, progress: &Progress) -> Answer<FsckDoc> {
        let _no_sweep = self.store.pause_sweeps();
        let objects = self.store.inventory()?;
        let read = |id| progress.cancellation.check().and_then(|()| self.store.is_intact(id));
        let unreadable = objects.par_iter().filter_map(|&(id, _)| read(id).map(|ok| (!ok).then_some(id)).transpose());
        let mut unreadable = unreadable.collect::<Result<HashSet<_>>>()?;
        let (mut inspector, mut problems) = (Inspector::new(&self.store), Vec::new());
        for project in self.all_projects() {
            let place = Some(project.path.as_path().into());
            let kept = match self.needs(&project) {
                Ok(selection) => selection.kept,
                Err(error) => {
                    problems.push(Problem {
                        message: error.message,
                        hash: None,
                        project: place,
                        path: None,
                        affects: vec!["its history".into()],
                    });
                    continue;
                }
            };
            let mut affected: BTreeMap<Damage, Vec<String>> = BTreeMap::new();
            for (id, references) in kept {
                for reference in &references {
                    inspector
                        .inspect(reference)?
                        .into_iter()
                        .for_each(|damage| affected.entry(damage).or_default().push(id.clone()));
                }
            }
            // A view knows no paths, and has nothing to add about a file that a record names.
            let named: HashSet<_> =
                affected.keys().filter(|damage| damage.path.is_some()).map(|damage| damage.hash).collect();
            affected.retain(|damage, _| damage.path.is_some() || !named.contains(&damage.hash));
            for (Damage { hash, path }, mut affects) in affected {
                affects.dedup();
                self.store
                    .chunks(hash)
                    .unwrap_or_default()
                    .iter()
                    .chain([&hash])
                    .for_each(|explained| _ = unreadable.remove(explained));
                problems.push(Problem {
                    message: "damaged or missing".into(),
                    hash: Some(hash),
                    project: place.clone(),
                    path,
                    affects,
                });
            }
        }
        let unneeded = unreadable.into_iter().filter(|id| self.store.flaw(*id) == Some(Flaw::Damaged));
        let message = "damaged, though nothing needs it";
        problems.extend(unneeded.map(|id| Problem {
            message: message.into(),
            hash: Some(id),
            project: None,
            path: None,
            affects: Vec::new(),
        }));
        Ok(FsckDoc { ok: problems.is_empty(), problems, objects: objects.len() as u64, repaired: 0 })
    }
}
