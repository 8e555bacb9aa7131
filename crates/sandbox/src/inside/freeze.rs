//! Stops every other process of the turn, for a barrier that they live through.
//!
//! A parent is stopped before its children and continued after them. It can then never find one of them stopped, so
//! shells and debuggers notice nothing.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

use crate::processes::{Status, descendants, numbers_in};

/// A process stops only once it leaves the kernel, where a slow disk may keep it.
const TIMEOUT: Duration = Duration::from_secs(20);

/// The processes that were stopped, parents first. Dropping this continues them.
#[derive(Default)]
pub struct Stopped(Vec<Pid>);

impl Drop for Stopped {
    fn drop(&mut self) {
        for &pid in self.0.iter().rev() {
            let _ = kill_process(pid, Signal::CONT);
        }
    }
}

fn all_threads_are(pid: Pid, states: &[u8]) -> bool {
    let dir = format!("/proc/{pid}/task");
    numbers_in(&dir)
        .filter_map(|thread| Status::read(&format!("{dir}/{thread}")))
        .all(|status| states.contains(&status.state))
}

/// Stops every other process of the turn. Only the first process may call this. The error says which process would not
/// stop.
pub fn freeze() -> Result<Stopped, String> {
    let (mut stopped, mut seen, start) = (Stopped::default(), HashSet::from([getpid()]), Instant::now());
    loop {
        let unseen: Vec<_> = descendants().into_iter().filter(|pid| !seen.contains(pid)).collect();
        let has_stopped_parent =
            |pid: &&Pid| Status::of(**pid).and_then(|status| status.parent).is_none_or(|parent| seen.contains(&parent));
        let generation: Vec<_> = unseen.iter().filter(has_stopped_parent).copied().collect();
        if unseen.is_empty() {
            return Ok(stopped);
        } else if start.elapsed() > TIMEOUT {
            return Err("new processes keep starting".into());
        }
        // A job that the person has suspended stays so.
        let running: Vec<_> = generation.iter().copied().filter(|&pid| !all_threads_are(pid, b"TZX")).collect();
        for &pid in &running {
            if kill_process(pid, Signal::STOP).is_ok() {
                stopped.0.push(pid);
            }
        }
        for pid in running {
            while !all_threads_are(pid, b"TtZX") {
                if start.elapsed() > TIMEOUT {
                    return Err(format!("process {pid} does not stop"));
                }
                std::thread::sleep(Duration::from_micros(100));
            }
        }
        seen.extend(generation);
    }
}
