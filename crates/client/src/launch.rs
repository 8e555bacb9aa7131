//! Starts the daemon, by running the current executable as `daemon run --detach`.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use neuron_daemon::{Layout, this_build};
use neuron_model::api::{ApiError, DaemonStop, ErrorCode};

use crate::Answer;
use crate::connection::Connection;

/// A daemon may be exiting just as we connect, and so may its successor if somebody keeps stopping them.
const ATTEMPTS: usize = 5;
/// The only environment variables that the daemon gets. It outlives the command that starts it, and must not keep that
/// command's secrets.
const PASSED_ON: [&str; 12] = [
    "PATH",
    "HOME",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "SUDO_UID",
    "GNUPGHOME",
    "SSH_AUTH_SOCK",
    "TZ",
    "RUST_BACKTRACE",
];

/// Connects to the store's daemon, and starts one if none is running. An idle daemon of an older binary is replaced.
pub fn start(layout: &Layout) -> Answer<Connection> {
    refuse_inside_turn()?;
    for _ in 0..ATTEMPTS {
        if let Some((mut connection, status)) = Connection::find(layout) {
            let is_current = status.running && status.build >= Some(this_build());
            if is_current || !connection.stop(DaemonStop { only_if_idle: status.running }) {
                return Ok(connection);
            }
        }
        spawn_daemon(layout, &[])?;
    }
    Err(ApiError::new(ErrorCode::Daemon, format!("the daemon keeps going away: see {}", layout.log().display())))
}

/// Starts a daemon for a store whose index does not open. That daemon first keeps what can be read of the index.
pub fn start_salvaging(layout: &Layout) -> Answer<Connection> {
    spawn_daemon(layout, &["--salvage"])?;
    start(layout)
}

pub fn refuse_inside_turn() -> Answer<()> {
    if neuron_sandbox::is_inside_turn() {
        return Err(ApiError::new(ErrorCode::InsideTurn, "this is inside a turn, where the store is out of reach")
            .hint("run it in a terminal outside the turn"));
    }
    Ok(())
}

/// Returns once the new daemon, or another that started first, is listening.
fn spawn_daemon(layout: &Layout, options: &[&str]) -> Answer<()> {
    let report = run_until_listening(layout, options)
        .map_err(|error| ApiError::new(ErrorCode::Daemon, format!("cannot start the daemon: {error}")))?;
    match serde_json::from_slice::<ApiError>(&report) {
        Ok(failure) => Err(failure),
        Err(_) => Ok(()),
    }
}

/// Returns the daemon's stdout, which it closes once it listens. A daemon that cannot start prints its error there.
fn run_until_listening(layout: &Layout, options: &[&str]) -> io::Result<Vec<u8>> {
    let mut daemon = Command::new(std::env::current_exe()?)
        .args(["daemon", "run", "--detach"])
        .args(options)
        .current_dir("/")
        .env_clear()
        .env("NEURON_STORE_HOME", &layout.store)
        .envs(PASSED_ON.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut report = Vec::new();
    if let Some(mut stdout) = daemon.stdout.take() {
        stdout.read_to_end(&mut report)?;
    }
    Ok(report)
}
