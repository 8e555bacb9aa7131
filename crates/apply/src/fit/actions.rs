//! Fits a plan's actions to the filesystem that they will be written to, before anything is written.
//!
//! A view keeps any name, permission bits and link, and the project's filesystem may not. An action whose target would
//! read back differently is changed to say so, since verifying and undoing compare the project with that target. An
//! action that cannot be made, or that would land on another entry, is taken out and reported.

use std::collections::{BTreeMap, HashMap, HashSet};

use neuron_model::{Action, Bytes, Leaf, RelPath, Result};
use neuron_worktree::{Root, Spellings, fold_case, follows_posix, is_metadata_name, open_dir};
use rustix::fs::fstat;

use crate::fit::probe::{NameOutcome, Probe};

/// Changes `actions`, which are sorted by path, to what the filesystem will hold. Returns the topmost paths that it
/// cannot hold, sorted. The actions at and below those are taken out.
pub fn fit(root: &Root, actions: &mut Vec<Action>) -> Result<Vec<RelPath>> {
    let made = actions.iter().filter(|action| action.targets_dir() && !action.expects_dir());
    let mut probes = Probes::new(root, made.map(|action| action.path.clone()).collect());
    let mut unfit = HashSet::new();
    for Action { path, target, .. } in actions.iter_mut() {
        let Some(leaf) = target else { continue };
        let Some(probe) = probes.for_entries_of(&path.parent())? else { continue };
        if let Leaf::File { size, .. } = leaf {
            probe.bytes_to_write = probe.bytes_to_write.saturating_add(*size);
        }
        match probe.as_kept(leaf)? {
            Some(kept) => *leaf = kept,
            None => {
                unfit.insert(path.clone());
            }
        }
    }
    if probes.by_device.is_empty() {
        return Ok(Vec::new());
    }
    probes.by_device.values().try_for_each(Probe::check_room_to_copy)?;
    let respelled = try_new_names(&mut probes, actions, &mut unfit)?;

    let mut fitted: BTreeMap<RelPath, Action> = BTreeMap::new();
    for action in actions.drain(..) {
        if unfit.contains(&action.path) || action.path.ancestors().any(|dir| unfit.contains(&dir)) {
            continue;
        }
        // A respelled name can be that of an entry which the plan removes. The two actions then become one.
        let path = respell(&action.path, &respelled);
        let merged = fitted.entry(path.clone()).or_insert(Action { path, expected: None, target: None });
        merged.expected = merged.expected.take().or(action.expected);
        merged.target = merged.target.take().or(action.target);
    }
    actions.extend(fitted.into_values().filter(|action| action.expected != action.target));

    let is_topmost = |path: &&RelPath| !path.ancestors().any(|dir| unfit.contains(&dir));
    let mut topmost: Vec<_> = unfit.iter().filter(is_topmost).cloned().collect();
    topmost.sort();
    Ok(topmost)
}

/// Gives each of `targets` the permission bits that it will show once it is written. `made` are the new directories.
pub fn fit_modes<'a>(
    root: &Root,
    made: HashSet<RelPath>,
    targets: impl Iterator<Item = (&'a RelPath, &'a mut Leaf)>,
) -> Result<()> {
    let mut probes = Probes::new(root, made);
    for (path, leaf) in targets {
        if let Some(probe) = probes.for_entries_of(&path.parent())?
            && let Some(kept) = probe.as_kept(leaf)?
        {
            *leaf = kept;
        }
    }
    Ok(())
}

/// Adds to `unfit` each new path whose name cannot be used. Returns the names that the filesystem spells differently.
fn try_new_names(
    probes: &mut Probes<'_>,
    actions: &[Action],
    unfit: &mut HashSet<RelPath>,
) -> Result<HashMap<RelPath, Bytes>> {
    let root = probes.root;
    let removed = actions.iter().filter(|action| action.target.is_none());
    let removed: HashSet<_> = removed.map(|action| fold_case(action.path.as_bytes())).collect();
    let mut created: BTreeMap<RelPath, Vec<&RelPath>> = BTreeMap::new();
    for action in actions.iter().filter(|action| action.expected.is_none()) {
        created.entry(action.path.parent()).or_default().push(&action.path);
    }

    let (spellings, mut respelled) = (Spellings::new(root), HashMap::new());
    for (dir, paths) in created {
        let is_in_new_dir = probes.made.contains(&dir);
        let Some(probe) = probes.for_entries_of(&dir)? else { continue };
        let names: Vec<_> = paths.iter().map(|path| path.name()).collect();
        for (path, outcome) in paths.into_iter().zip(probe.try_names(&names)?) {
            let reaches_another_entry = !is_in_new_dir
                && !removed.contains(&fold_case(path.as_bytes()))
                && !spellings.is_exact(path)?
                && root.stamp(path).is_some();
            if outcome == NameOutcome::Refused || reaches_another_entry || may_name_metadata(path.name()) {
                unfit.insert(path.clone());
            } else if let NameOutcome::Respelled(name) = outcome {
                respelled.insert(path.clone(), name);
            }
        }
    }
    Ok(respelled)
}

/// Whether git or another such program could take the name for its own directory. Windows drops final dots and spaces.
fn may_name_metadata(name: &[u8]) -> bool {
    let mut name = fold_case(name);
    while name.pop_if(|last| matches!(last, b'.' | b' ')).is_some() {}
    is_metadata_name(&name)
}

fn respell(path: &RelPath, respelled: &HashMap<RelPath, Bytes>) -> RelPath {
    if respelled.is_empty() {
        return path.clone();
    }
    let (mut planned, mut listed) = (RelPath::root(), RelPath::root());
    for name in path.components() {
        planned = planned.join(name);
        listed = listed.join(respelled.get(&planned).map_or(name, |name| name));
    }
    listed
}

/// One probe for each filesystem that a plan writes to. A project can have others mounted inside it.
struct Probes<'a> {
    root: &'a Root,
    /// The directories that the plan makes.
    made: HashSet<RelPath>,
    /// For each directory asked about: its device, unless it follows POSIX.
    devices: HashMap<RelPath, Option<u64>>,
    by_device: HashMap<u64, Probe>,
}

impl<'a> Probes<'a> {
    fn new(root: &'a Root, made: HashSet<RelPath>) -> Self {
        Self { root, made, devices: HashMap::new(), by_device: HashMap::new() }
    }

    /// The probe for the filesystem of `dir`. `None` if what is written there is known to be kept as it is.
    fn for_entries_of(&mut self, dir: &RelPath) -> Result<Option<&mut Probe>> {
        let device = match self.devices.get(dir) {
            Some(&known) => known,
            None => self.find_device(dir)?,
        };
        self.devices.insert(dir.clone(), device);
        Ok(device.and_then(|device| self.by_device.get_mut(&device)))
    }

    fn find_device(&mut self, dir: &RelPath) -> Result<Option<u64>> {
        // A new directory is like the nearest one above it that exists.
        let mut existing = dir.clone();
        while self.made.contains(&existing) {
            existing = existing.parent();
            if let Some(&known) = self.devices.get(&existing) {
                return Ok(known);
            }
        }
        let open = |handle| open_dir(handle, b".").ok();
        // The operation's own check reports a directory that cannot be opened.
        let Some(opened) = self.root.dir(&existing).ok().flatten().and_then(open) else { return Ok(None) };
        let Some(device) = fstat(&opened).ok().filter(|_| !follows_posix(&opened)).map(|stat| stat.st_dev) else {
            return Ok(None);
        };
        if !self.by_device.contains_key(&device)
            && let Some(probe) = Probe::unless_posix(self.root, &existing)?
        {
            self.by_device.insert(device, probe);
        }
        Ok(Some(device))
    }
}
