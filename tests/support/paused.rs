//! A turn stopped between two scripts, so that a test can act as the person meanwhile.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use rustix::process::Pid;
use serde_json::Value;

use super::World;

pub struct Paused(Child);

impl World {
    pub fn paused(&self, flags: &str, before: &str, after: &str) -> Paused {
        let mut command =
            self.run(&format!("--json {flags}"), &format!("{before}\necho '<ready>' >&2; read _\n{after}"));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        let mut said = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(said.any(|line| line == "<ready>"), "the turn never reached its pause");
        Paused(child)
    }
}

impl Paused {
    /// Also its process group.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    pub fn resume(mut self, status: i32) -> Value {
        let _ = self.0.stdin.as_mut().unwrap().write_all(b"\n");
        self.end(Some(status))
    }

    /// Waits for `run` to end by itself, with `status` or by a signal.
    pub fn end(mut self, status: Option<i32>) -> Value {
        let _still_open = self.0.stdin.take();
        let output = self.0.wait_with_output().unwrap();
        assert_eq!(output.status.code(), status, "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }
}
