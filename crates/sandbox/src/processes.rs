//! Finds the processes of a turn, which are the descendants of its first. Orphans become that process's children.

use std::collections::HashMap;
use std::fs;

use rustix::process::{Pid, getpid};

/// What `/proc` says of a process or thread.
pub struct Status {
    pub name: Vec<u8>,
    pub state: u8,
    /// `None` if the parent is outside this PID namespace.
    pub parent: Option<Pid>,
    /// The process group. It is 0 if it was made outside this PID namespace.
    pub group: i32,
}

impl Status {
    /// `dir` is a process's or thread's directory in `/proc`. `None` once that has been reaped.
    pub fn read(dir: &str) -> Option<Self> {
        // The line starts "PID (NAME) STATE PARENT GROUP", and the name may have any byte in it.
        let line = fs::read(format!("{dir}/stat")).ok()?;
        let (start, end) = (line.iter().position(|&byte| byte == b'(')?, line.iter().rposition(|&byte| byte == b')')?);
        let mut fields = str::from_utf8(&line[end + 1..]).ok()?.split_ascii_whitespace();
        let (state, parent) = (fields.next()?.bytes().next()?, Pid::from_raw(fields.next()?.parse().ok()?));
        Some(Self { name: line.get(start + 1..end)?.to_vec(), state, parent, group: fields.next()?.parse().ok()? })
    }

    pub fn of(process: Pid) -> Option<Self> {
        Self::read(&format!("/proc/{process}"))
    }
}

pub fn numbers_in(dir: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// Whether a process or thread descends from this process. `None` if there is no such one.
pub fn is_descendant(process: Pid) -> Option<bool> {
    let mut ancestor = Status::of(process)?.parent;
    while let Some(pid) = ancestor.filter(|&pid| pid != getpid()) {
        ancestor = match Status::of(pid) {
            Some(status) => status.parent,
            // Another user's process may be hidden. One that has just ended has left its children to another.
            None if rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH) => {
                Status::of(process)?.parent
            }
            None => None,
        };
    }
    Some(ancestor.is_some())
}

/// Every descendant of this process, in no particular order.
pub fn descendants() -> Vec<Pid> {
    let own = getpid();
    if own.is_init() {
        return numbers_in("/proc").filter(|&pid| pid != own).collect();
    }
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    let parents: HashMap<_, _> = numbers_in("/proc").filter_map(|pid| Some((pid, Status::of(pid)?.parent))).collect();
    for (&pid, &parent) in &parents {
        // A parent that has ended during the listing has left its children to another.
        let parent = parent.filter(|parent| parents.contains_key(parent)).or_else(|| Status::of(pid)?.parent);
        if let Some(parent) = parent {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut found, mut waiting) = (Vec::new(), vec![own]);
    while let Some(pid) = waiting.pop() {
        let own_children = children.remove(&pid).unwrap_or_default();
        found.extend(&own_children);
        waiting.extend(own_children);
    }
    found
}
