//! Finds or starts the daemon, and calls it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use neuron_daemon::{Layout, this_build};
use neuron_model::api::{ApiError, DaemonDoc, DaemonStatus, DaemonStop, ErrorCode, Method, Notification};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{PidfdFlags, pidfd_open};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Answer;
use crate::render::ProgressBar;

/// A daemon may be leaving just as we arrive, and so may its successor if somebody keeps stopping them.
const ATTEMPTS: usize = 5;
/// All of the environment that the daemon gets. It outlives the command, and must not keep that command's secrets.
const PASSED_ON: [&str; 10] = [
    "PATH",
    "HOME",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "SUDO_UID",
    "TZ",
    "RUST_BACKTRACE",
];

pub struct Client {
    stream: BufReader<UnixStream>,
    shows_progress: bool,
    /// The connection broke, so the last request may or may not have been carried out.
    pub lost: bool,
}

#[derive(Deserialize)]
struct Message<'a> {
    method: Option<&'a str>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    data: ApiError,
}

fn trouble(what: &str, cause: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Daemon, format!("{what}: {cause}"))
}

impl Client {
    /// The daemon, if one is there.
    pub fn find(layout: &Layout, shows_progress: bool) -> Option<(Self, DaemonDoc)> {
        let mut client = Self { stream: BufReader::new(layout.connect().ok()?), shows_progress, lost: false };
        client.call(DaemonStatus {}).ok().map(|status| (client, status))
    }

    /// The daemon, started if need be. An idle one from an older binary is replaced.
    pub fn start(layout: &Layout, shows_progress: bool) -> Answer<Self> {
        refuse_inside_turn()?;
        for _ in 0..ATTEMPTS {
            if let Some((mut client, status)) = Self::find(layout, shows_progress) {
                let is_current = status.running && status.build >= Some(this_build());
                if is_current || !client.stop(status.running) {
                    return Ok(client);
                }
            }
            spawn_daemon(layout, None)?;
        }
        Err(trouble("the daemon keeps going away", format!("see {}", layout.log().display())))
    }

    /// For a store whose index does not open.
    pub fn start_salvaging(layout: &Layout) -> Answer<Self> {
        spawn_daemon(layout, Some("--salvage")).and_then(|()| Self::start(layout, false))
    }

    /// Returns whether the daemon agreed to leave, once it is gone.
    pub fn stop(&mut self, only_if_idle: bool) -> bool {
        let peer = rustix::net::sockopt::socket_peercred(self.stream.get_ref());
        let process: Option<OwnedFd> = peer.and_then(|peer| pidfd_open(peer.pid, PidfdFlags::empty())).ok();
        if matches!(self.call(DaemonStop { only_if_idle }), Ok(false)) {
            return false;
        }
        // The connection closes as the process exits; the descriptor says when it has.
        let _ = self.stream.read_to_end(&mut Vec::new());
        if let Some(process) = process {
            let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], None));
        }
        true
    }

    pub fn into_stream(self) -> UnixStream {
        self.stream.into_inner()
    }

    pub fn call<M: Method>(&mut self, request: M) -> Answer<M::Reply> {
        self.stream(request, &mut io::sink())
    }

    /// As [`Self::call`], writing the data that comes before the reply to `out`.
    pub fn stream<M: Method>(&mut self, request: M, out: &mut dyn Write) -> Answer<M::Reply> {
        self.exchange(M::NAME, request, out)
    }

    /// As [`Self::stream`], for a request that comes from elsewhere.
    pub fn exchange<T: DeserializeOwned>(
        &mut self,
        method: &str,
        request: impl Serialize,
        out: &mut dyn Write,
    ) -> Answer<T> {
        let garbled =
            |error| trouble("cannot understand the daemon", error).hint("run `neuron-store daemon stop` and try again");
        let line =
            serde_json::json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": request }).to_string() + "\n";
        // If this fails, so does the read, unless the daemon has said why.
        let _ = self.stream.get_mut().write_all(line.as_bytes());
        let (mut bar, mut line) = (ProgressBar::new(self.shows_progress), Vec::new());
        loop {
            line.clear();
            if self.stream.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                self.lost = true;
                return Err(ApiError::new(ErrorCode::Daemon, "the daemon went away")
                    .hint("`neuron-store status` starts another"));
            }
            let message: Message<'_> = serde_json::from_slice(&line).map_err(garbled)?;
            if let Some(error) = message.error {
                return Err(error.data);
            } else if message.method.is_none() {
                return serde_json::from_str(message.result.map_or("null", RawValue::get)).map_err(garbled);
            }
            match serde_json::from_slice(&line) {
                Ok(Notification::Progress { files, bytes, expected }) => bar.update(files, bytes, expected),
                Ok(Notification::Data { bytes }) => match out.write_all(&bytes) {
                    // The reader, `head` perhaps, has all that it wants.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
                    written => neuron_model::At::at(written, "write to", "the output")?,
                },
                // A newer daemon may have more to say than we know of.
                Ok(Notification::Event(_) | Notification::Editor(_)) | Err(_) => {}
            }
        }
    }
}

pub fn refuse_inside_turn() -> Answer<()> {
    let error = ApiError::new(ErrorCode::InsideTurn, "this is inside a turn, where the store is out of reach");
    if neuron_sandbox::is_inside_turn() { Err(error.hint("run it in a terminal outside the turn")) } else { Ok(()) }
}

/// Returns once the new daemon, or one that got in first, is listening.
fn spawn_daemon(layout: &Layout, option: Option<&str>) -> Answer<()> {
    let spawn = || {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["daemon", "run", "--detach"])
            .args(option)
            .current_dir("/")
            .env_clear()
            .env("NEURON_STORE_HOME", &layout.store);
        command.envs(PASSED_ON.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let mut report = Vec::new();
        let mut daemon = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        daemon.stdout.take().map(|mut stdout| stdout.read_to_end(&mut report)).transpose()?;
        Ok::<_, io::Error>(report)
    };
    let report = spawn().map_err(|error| trouble("cannot start the daemon", error))?;
    serde_json::from_slice::<ApiError>(&report).map_or(Ok(()), Err)
}
