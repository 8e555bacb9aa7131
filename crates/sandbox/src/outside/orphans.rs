//! Ends the processes of a turn without namespaces whose first process has been killed, as by a lack of memory.

use std::fs;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid};

use crate::mounts::boundary::INIT_PATH;
use crate::processes::{Status, descendants};

/// From now on, such processes become children of this one.
pub fn adopt() -> rustix::io::Result<()> {
    set_child_subreaper(Some(getpid()))
}

fn count_filters(process: Pid) -> Option<u32> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("Seccomp_filters:")?.trim().parse().ok())
}

/// This process has other children, such as the daemon, or the first process of a paused session. Only a turn's processes
/// are under more seccomp filters than it is.
pub fn end_all() {
    let is_orphan = |&process: &Pid| {
        Status::of(process).is_some_and(|status| status.parent == Some(getpid()))
            && count_filters(process) > count_filters(getpid())
            && !fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|words| words.starts_with(INIT_PATH.as_bytes()))
    };
    loop {
        let orphans: Vec<_> = descendants().into_iter().filter(is_orphan).collect();
        if orphans.is_empty() {
            return;
        }
        for orphan in orphans {
            let _ = kill_process(orphan, Signal::KILL).and_then(|()| waitpid(Some(orphan), WaitOptions::empty()));
        }
    }
}
