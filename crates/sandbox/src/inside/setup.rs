//! Completes the boundary in a turn's first process, and then has that process run the command.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{self, DumpableBehavior};

use crate::flush::flush;
use crate::inside::confine;
use crate::inside::control_server::ControlServer;
use crate::inside::init::run_command;
use crate::inside::link_server::LinkServer;
use crate::mounts::boundary::STDIN_PATH;
use crate::mounts::git;
use crate::protocol::channel::{self, Message};
use crate::protocol::startup::{ENDPOINT_PATH, ONLINE, SSH_AGENT_NAME, SSH_AGENT_PATH};
use crate::signals::Signals;
use crate::supervisor::Supervisor;

fn misuse() -> io::Error {
    io::Error::other("this is only for the first process of a turn")
}

/// Runs the first process of a turn. The arguments are the descriptors of the channel, of the real standard error, of
/// an endpoint and of a link, between commas, of which the last two may be empty; the view's path; and the command.
/// Returns the exit status, or why the boundary could not be completed.
pub fn init(arguments: &[OsString]) -> io::Result<u8> {
    let ([descriptors, view, program, arguments @ ..], true) = (arguments, process::getpid().is_init()) else {
        return Err(misuse());
    };
    let [Some(channel), Some(stderr), control, link] = take_descriptors(descriptors)? else {
        return Err(Errno::BADF.into());
    };
    let signals = Signals::hold()?;
    // A descriptor of a file outside could be opened again for writing through /proc. One on a read-only mount cannot.
    let mut stdin = File::open(STDIN_PATH).ok();
    if let Some(file) = &mut stdin {
        if let Ok(offset @ 1..) = rustix::fs::tell(io::stdin()) {
            file.seek(SeekFrom::Start(offset))?;
        }
        rustix::stdio::dup2_stdin(file)?;
    }
    git::copy_index()?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    confine::scope()?;
    confine::forbid_typing()?;
    // The socket is made inside the turn, since one made outside is shut off.
    let server = control.map(|control| ControlServer::new(control, UnixListener::bind(ENDPOINT_PATH)?)).transpose()?;
    link.map(|link| LinkServer { link, ssh_agent: SSH_AGENT_PATH.into(), sockets: None }.serve()).transpose()?;
    rustix::stdio::dup2_stderr(stderr)?;

    let status = run_command(program, arguments, &channel, server, &signals)?;
    // The write barrier: no writer is left, and what their mappings left in the kernel's cache reaches the view.
    flush(Path::new(view));
    if let Some(Ok(offset)) = stdin.map(|mut file| file.stream_position()) {
        channel::send(&channel, Message::Consumed, offset);
    }
    Ok(status)
}

/// As [`init`], for a turn without namespaces. A Landlock ruleset is the fifth descriptor. The further arguments are the run's
/// directory, whether the turn is online, the paths that it can write, `--`, and the command.
pub fn init_without_namespaces(arguments: &[OsString]) -> io::Result<u8> {
    let (options, command) = arguments.split_at(arguments.iter().position(|word| word == "--").ok_or_else(misuse)?);
    let ([descriptors, directory, network, writable @ ..], [_, program, arguments @ ..]) = (options, command) else {
        return Err(misuse());
    };
    let [Some(channel), Some(stderr), control, link, Some(ruleset)] = take_descriptors(descriptors)? else {
        return Err(Errno::BADF.into());
    };
    let signals = Signals::hold_with_stops()?;
    process::set_child_subreaper(Some(process::getpid()))?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let sockets = (network != ONLINE).then(Arc::default);
    let writable = writable.iter().map(Into::into).collect();
    let supervisor = Supervisor { directory: File::open(directory)?, writable, sockets: sockets.clone() };
    let server = control.map(|control| ControlServer::new(control, supervisor.listen_as_endpoint()?)).transpose()?;
    supervisor.confine(ruleset)?;
    confine::forbid_typing()?;
    let ssh_agent = Path::new(directory).join(SSH_AGENT_NAME);
    link.map(|link| LinkServer { link, ssh_agent, sockets }.serve()).transpose()?;
    rustix::stdio::dup2_stderr(stderr)?;
    run_command(program, arguments, &channel, server, &signals)
}

/// Returns the named descriptors, and closes every other that could lead to a file. Pipes stay, for process
/// substitution and make's job server.
fn take_descriptors<const N: usize>(wanted: &OsString) -> io::Result<[Option<OwnedFd>; N]> {
    let wanted: Vec<_> =
        wanted.to_string_lossy().split(',').take(N).map(|number| number.parse::<RawFd>().ok()).collect();
    let mut taken = [const { None }; N];
    for (number, fd, target) in confine::inherited()? {
        if let Some(place) = wanted.iter().position(|&wanted| wanted == Some(number)) {
            fcntl_setfd(&fd, FdFlags::CLOEXEC)?;
            taken[place] = Some(fd);
        } else if target.starts_with("pipe:") {
            let _ = fd.into_raw_fd();
        }
    }
    Ok(taken)
}
