//! Limits the memory and the processes of a command, with a control group of its own.
//!
//! With version 1 of control groups, the new group lies in this process's own. Version 2 lets no group hold both processes
//! and limited groups, so there it lies beside this process's own, which needs their parent to be delegated to the user.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::error::SandboxError;

const MOUNT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "neuron-store-";
/// Bubblewrap and the turn's first process are not the command's.
const OWN_PROCESSES: u64 = 2;

/// Dropping this removes the groups, which are empty once the command has ended.
pub struct Cgroup {
    name: String,
    /// One directory with version 2, and one for each controller with version 1.
    dirs: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    One,
    Two,
}

/// The directory in which a group that `controller` limits can be made.
fn parent_for(controller: &str) -> io::Result<(PathBuf, Version)> {
    let memberships = fs::read_to_string("/proc/self/cgroup")?;
    let path_in = |is_wanted: &dyn Fn(&str) -> bool| {
        let mut lines = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        lines.find(|(controllers, _)| is_wanted(controllers)).map(|(_, path)| path.trim_start_matches('/'))
    };
    if let Some(path) = path_in(&|controllers| controllers.split(',').any(|own| own == controller)) {
        return Ok((Path::new(MOUNT).join(controller).join(path), Version::One));
    }
    let own = Path::new(MOUNT).join(path_in(&str::is_empty).unwrap_or_default());
    let limits_children = |dir: &&Path| {
        let enabled = fs::read_to_string(dir.join("cgroup.subtree_control")).unwrap_or_default();
        enabled.split_whitespace().any(|own| own == controller)
    };
    match own.ancestors().take(2).find(limits_children) {
        Some(dir) => Ok((dir.to_owned(), Version::Two)),
        None => Err(io::Error::other(format!("the {controller} controller is not enabled for {}", own.display()))),
    }
}

/// Removes the groups of commands whose supervising process was killed.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some((pid, _)) = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('-'))
            && !Path::new("/proc").join(pid).exists()
        {
            // A group that still has a process cannot be removed.
            let _ = fs::remove_dir(entry.path());
        }
    }
}

impl Cgroup {
    /// `None` if there is no limit. Fails if a limit cannot be enforced.
    pub fn new(memory: Option<u64>, processes: Option<u64>) -> Result<Option<Self>, SandboxError> {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("{PREFIX}{}-{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let mut group = Self { name, dirs: Vec::new() };
        if let Some(bytes) = memory {
            group.limit_memory(bytes).map_err(|cause| SandboxError::Limit { key: "memory_limit", cause })?;
        }
        if let Some(count) = processes {
            group.limit_processes(count).map_err(|cause| SandboxError::Limit { key: "process_limit", cause })?;
        }
        Ok(Some(group).filter(|group| !group.dirs.is_empty()))
    }

    fn dir_for(&mut self, controller: &str) -> io::Result<(PathBuf, Version)> {
        let (parent, version) = parent_for(controller)?;
        let dir = parent.join(&self.name);
        if !self.dirs.contains(&dir) {
            remove_abandoned(&parent);
            let refused = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", parent.display()));
            fs::create_dir(&dir).map_err(refused)?;
            self.dirs.push(dir.clone());
        }
        Ok((dir, version))
    }

    fn limit_memory(&mut self, bytes: u64) -> io::Result<()> {
        let (dir, version) = self.dir_for("memory")?;
        let (limit, swap, swap_bytes) = match version {
            Version::One => ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", bytes),
            Version::Two => ("memory.max", "memory.swap.max", 0),
        };
        fs::write(dir.join(limit), bytes.to_string())?;
        // A kernel that does not count swap has no such file.
        if dir.join(swap).exists() {
            fs::write(dir.join(swap), swap_bytes.to_string())?;
        }
        Ok(())
    }

    fn limit_processes(&mut self, count: u64) -> io::Result<()> {
        let (dir, _) = self.dir_for("pids")?;
        fs::write(dir.join("pids.max"), count.saturating_add(OWN_PROCESSES).to_string())
    }

    /// Has `command` enter the groups before it starts.
    pub(crate) fn confine(&self, command: &mut Command) -> io::Result<()> {
        let open = |dir: &PathBuf| File::options().write(true).open(dir.join("cgroup.procs"));
        let lists = self.dirs.iter().map(open).collect::<io::Result<Vec<_>>>()?;
        // SAFETY: the closure only calls `write`, which is async-signal-safe, and allocates nothing.
        unsafe {
            // Process 0 is the writer itself.
            command.pre_exec(move || lists.iter().try_for_each(|list| Ok(rustix::io::write(list, b"0").map(drop)?)))
        };
        Ok(())
    }

    /// Whether the kernel has killed a process for passing the limit on memory.
    pub fn has_run_out_of_memory(&self) -> bool {
        self.has_counted(&["memory.events", "memory.oom_control"], "oom_kill ")
    }

    /// Whether the kernel has refused to start a process because of the limit.
    pub fn has_run_out_of_processes(&self) -> bool {
        self.has_counted(&["pids.events"], "max ")
    }

    fn has_counted(&self, files: &[&str], counter: &str) -> bool {
        let mut texts =
            self.dirs.iter().flat_map(|dir| files.iter().flat_map(|file| fs::read_to_string(dir.join(file))));
        texts.any(|text| text.lines().filter_map(|line| line.strip_prefix(counter)).any(|count| count != "0"))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        for dir in &self.dirs {
            let _ = fs::remove_dir(dir);
        }
    }
}
