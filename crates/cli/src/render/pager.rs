//! Standard output, through the person's pager if that output is a terminal.

use std::io::{self, IsTerminal, Write, stdout};
use std::process::{Child, Command, Stdio};

use neuron_sandbox::Signals;

/// What is written reaches the screen in full once this is dropped.
pub struct Pager {
    /// Ctrl-C is the pager's to answer while it runs.
    running: Option<(Child, Option<Signals>)>,
}

/// The pager that git would use outside any repository. An empty text means none.
fn persons_pager() -> Option<String> {
    let variable = |name| std::env::var(name).ok();
    let in_git = || {
        let output = Command::new("git").args(["config", "core.pager"]).current_dir("/").output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned())
    };
    let less = || which::which("less").ok().map(|_| "less".into());
    variable("GIT_PAGER").or_else(in_git).or_else(|| variable("PAGER")).or_else(less).filter(|line| !line.is_empty())
}

fn start(line: &str) -> io::Result<Child> {
    let mut command = Command::new("sh");
    // These options have `less` show colours, and print a short text without waiting for a key.
    command.env("LESS", std::env::var_os("LESS").unwrap_or("FRX".into()));
    command.args(["-c", line]).stdin(Stdio::piped()).spawn()
}

impl Pager {
    pub fn start(is_wanted: bool) -> Self {
        let line = (is_wanted && stdout().is_terminal()).then(persons_pager).flatten();
        Self { running: line.and_then(|line| start(&line).ok()).map(|child| (child, Signals::hold().ok())) }
    }
}

impl Write for Pager {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.running.as_mut().and_then(|(child, _)| child.stdin.as_mut()) {
            Some(input) => input.write(bytes),
            None => stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        stdout().flush()
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.running {
            let _ = child.wait();
        }
    }
}
