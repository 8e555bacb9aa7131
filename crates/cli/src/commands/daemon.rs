//! `daemon status`, `stop` and `run`.

use std::fs::File;
use std::io;

use neuron_model::At;
use neuron_model::api::{ApiError, DaemonDoc, ErrorCode};
use rustix::fs::Mode;

use crate::args::Daemon;
use crate::client::{Client, refuse_inside_turn};
use crate::context::Context;
use crate::{Answer, exit, hints, render};

/// A longer log is started afresh.
const LARGEST_LOG: u64 = 1 << 20;

pub fn run(context: &Context, command: &Daemon) -> Answer<u8> {
    if let &Daemon::Run { detach, salvage } = command {
        return serve(context, detach, salvage);
    }
    let status = match (command, Client::find(&context.layout, false)) {
        (Daemon::Status, Some((_, status))) if status.running => status,
        (_, found) => {
            found.map(|(mut client, _)| client.stop(false));
            context.layout.clear_dead_mounts();
            DaemonDoc::default()
        }
    };
    context.out.print(&status);
    Ok(exit::DONE)
}

fn serve(context: &Context, detach: bool, salvage: bool) -> Answer<u8> {
    refuse_inside_turn()?;
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    if detach {
        // Whoever waits for the end of a pipe that the starting command had must not wait for us.
        drop((neuron_sandbox::inherited(), rustix::process::setsid()));
        neuron_sandbox::reset_signals();
    }
    let daemon = match neuron_daemon::Daemon::start(context.layout.clone(), salvage) {
        Ok(Some(daemon)) => daemon,
        Ok(None) if detach => return Ok(exit::DONE),
        Ok(None) => {
            return Err(ApiError::new(ErrorCode::Daemon, "a daemon already serves this store")
                .hint("`neuron-store daemon stop` ends it"));
        }
        Err(error) if detach => {
            render::print_json(error);
            return Ok(exit::FAILED);
        }
        Err(error) => return Err(error),
    };
    if detach {
        let path = context.layout.log();
        let is_long = path.metadata().is_ok_and(|log| log.len() > LARGEST_LOG);
        // Without room for a log, the daemon is still wanted.
        if let Ok(log) =
            if is_long { File::create(&path) } else { File::options().create(true).append(true).open(&path) }
        {
            let _ = rustix::stdio::dup2_stderr(log);
        }
        // Closing stdout tells the starting command that we are listening.
        File::options()
            .write(true)
            .open("/dev/null")
            .and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?))
            .at("open", "/dev/null")?;
    }
    // Wrong settings are reported to whoever runs a command, and must not stop the daemon.
    let level = context.settings().unwrap_or_default().log.level();
    tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level).init();
    daemon.with_hints(hints::in_words).serve()?;
    Ok(exit::DONE)
}
