//! Finds and runs the git program.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use neuron_model::Cancellation;
use rustix::process::{Pid, Signal, kill_process_group};

/// Searched after `PATH`, because an editor or a service manager may have started the daemon with a short one.
const USUAL_DIRS: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// The environment variables by which git finds its helpers and the person's configuration, and
/// decides whose repository it trusts. Whoever starts the daemon must pass them on.
pub const ENVIRONMENT: [&str; 7] =
    ["PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "SUDO_UID"];

/// The further variables that git is given, by which its signing program finds the person's key.
pub const SIGNING_ENVIRONMENT: [&str; 2] = ["GNUPGHOME", "SSH_AUTH_SOCK"];

/// The longest part of git's complaint that goes into an error.
const LONGEST_COMPLAINT: usize = 600;

/// How often a running git is checked for a cancellation. A git that ends sooner is never cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The git that this process runs.
pub fn find_program() -> Option<PathBuf> {
    neuron_paths::find_program_also_in("git", &USUAL_DIRS)
}

pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    restrict(&mut command);
    command
}

/// Gives git none of the caller's git variables, no hooks and no network.
pub(crate) fn restrict(command: &mut Command) {
    command.env_clear().envs(
        ENVIRONMENT.into_iter().chain(SIGNING_ENVIRONMENT).filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    // Git before 2.45 ignores the first variable, and the second then stops a partial clone from fetching.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    command.env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
}

/// Git on one git directory, with none of the caller's git variables, no hooks and no network.
///
/// Naming the directory skips git's check of who owns it. So this is only for commands that read refs and objects,
/// which start no program that the repository names. A command that reads the working files runs filters.
pub fn git(git_dir: &Path) -> Command {
    let mut command = command(find_program().unwrap_or_else(|| "git".into()));
    command.env("GIT_DIR", git_dir).current_dir("/");
    command
}

/// Runs a git command and returns what it printed. Any status but 0 is an error that quotes git's complaint.
pub fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    run_until(command, &Cancellation::default())
}

/// As [`run`], and fails once the work has been cancelled.
pub fn run_until(command: &mut Command, cancellation: &Cancellation) -> io::Result<Vec<u8>> {
    supervise(command, cancellation, |child| succeeded(child.wait_with_output()?))
}

/// As [`run`], and fails once `limit` has passed.
pub(crate) fn run_within(command: &mut Command, limit: Duration) -> io::Result<Vec<u8>> {
    let start = Instant::now();
    let why_to_kill = || (start.elapsed() > limit).then(|| format!("git did not answer within {limit:?}"));
    supervise_while(command, &why_to_kill, |child| succeeded(child.wait_with_output()?))
}

/// Starts git, and gives the process to `talk`. A cancellation kills git, and any filter that it has started.
pub(crate) fn supervise<T>(
    command: &mut Command,
    cancellation: &Cancellation,
    talk: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    supervise_while(command, &|| cancellation.check().is_err().then(|| "git was cancelled".into()), talk)
}

/// Kills git as soon as `why_to_kill` gives a reason, which then becomes the error.
pub(crate) fn supervise_while<T>(
    command: &mut Command,
    why_to_kill: &(dyn Fn() -> Option<String> + Sync),
    talk: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    let started = command.stderr(Stdio::piped()).process_group(0).spawn();
    let child = started.map_err(|error| io::Error::new(error.kind(), format!("cannot start git: {error}")))?;
    let group = Pid::from_child(&child);
    let (talking, talk_ended) = channel::<()>();
    std::thread::scope(|threads| {
        threads.spawn(move || {
            while talk_ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if why_to_kill().is_some() {
                    let _ = kill_process_group(group, Signal::KILL);
                }
            }
        });
        let outcome = talk(child);
        drop(talking);
        outcome.map_err(|error| why_to_kill().map_or(error, io::Error::other))
    })
}

/// What git printed if it succeeded, or else an error that quotes the start of its standard error.
pub(crate) fn succeeded(output: Output) -> io::Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr[..output.stderr.len().min(LONGEST_COMPLAINT)]);
    let mut message = format!("git failed ({})", output.status);
    if !complaint.trim().is_empty() {
        message = format!("{message}: {}", complaint.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    Err(io::Error::other(message))
}
