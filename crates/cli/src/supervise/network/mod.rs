//! Runs the relay of a command's private network, and keeps it in touch with the daemon and the person.

mod question;
mod setup;

use std::sync::{OnceLock, mpsc};
use std::{io, thread};

use neuron_client::Connection;
use neuron_daemon::Layout;
use neuron_model::api::{
    ApiError, ErrorCode, FollowRelay, ForwardedPort, OpenRelay, RelayDoc, RelayNews, ReportToDaemon,
};
use neuron_network::{HostsChange, PrivateNetwork, Registries, Relay};
use neuron_sandbox::Link;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::question::Asker;
pub use self::question::Terminal;
pub use self::setup::{Network, PortNotices};
use crate::{Answer, render};

/// A connection of the relay's own, since the run's is often busy. This starts no daemon.
fn connect(layout: &Layout) -> Answer<Connection> {
    Ok(Connection::find(layout).ok_or_else(|| ApiError::new(ErrorCode::Daemon, "the daemon went away"))?.0)
}

/// Gives the relay each new list of allowed hosts, until the relay or the daemon has ended.
fn follow(
    layout: &Layout,
    RelayDoc { relay, mut version, .. }: RelayDoc,
    changes: &UnboundedSender<HostsChange>,
) -> Answer<()> {
    let mut daemon = connect(layout)?;
    while let Some(next) = daemon.call(FollowRelay { relay, version })? {
        let (applied, until_applied) = mpsc::channel();
        let _ = changes.send(HostsChange { hosts: next.hosts, applied });
        let _ = until_applied.recv();
        version = next.version;
    }
    Ok(())
}

impl Network {
    /// Calls `run` with the function that serves the command's link, if it needs one. Returns once the daemon knows all that
    /// the command has reached.
    pub fn with_relay<T>(
        &self,
        terminal: Option<Terminal<'_>>,
        run: impl FnOnce(Option<&(dyn Fn(Link) + Sync)>) -> Answer<T>,
    ) -> Answer<T> {
        if !self.is_private() && self.ssh_agent.is_none() {
            return run(None);
        }
        let failure = OnceLock::new();
        let outcome = run(Some(&|link| drop(self.serve(link, terminal).map_err(|error| failure.set(error)))));
        outcome.map_err(|error| failure.into_inner().unwrap_or(error))
    }

    fn serve(&self, link: Link, terminal: Option<Terminal<'_>>) -> Answer<()> {
        let cannot_relay = |error: io::Error| {
            ApiError::new(ErrorCode::NoSandbox, format!("the turn's network could not be set up: {error}"))
        };
        let ssh_agent = self.ssh_agent.clone();
        let Some(mut permissions) = self.permissions.clone() else {
            return Relay { network: None, ssh_agent }.run(link).map_err(cannot_relay);
        };
        let mut daemon = connect(&self.layout)?;
        let opened =
            daemon.call(OpenRelay { place: self.place.clone(), thread: self.thread.clone(), turn: self.turn })?;
        permissions.allowed.clone_from(&opened.hosts);
        let ((news, reported), (questions, asked), (changed, changes)) =
            (mpsc::channel(), mpsc::channel(), unbounded_channel());
        let network = PrivateNetwork {
            permissions,
            registries: Registries::new(self.project.clone()),
            reserved_ports: neuron_web::recent_ports(&mut daemon, &self.place)?.into_iter().collect(),
            changes,
            news,
            questions,
        };
        let (layout, relay) = (self.layout.clone(), opened.relay);
        // This thread ends when `daemon` is closed, and nothing waits for that.
        thread::Builder::new().spawn(move || follow(&layout, opened, &changed)).map_err(cannot_relay)?;
        thread::scope(|threads| {
            threads.spawn(move || self.report(daemon, relay, &reported));
            threads.spawn(move || Asker { network: self, relay, terminal }.ask_each(&asked));
            Relay { network: Some(network), ssh_agent }.run(link).map_err(cannot_relay)
        })
    }

    /// Passes the relay's news to the daemon, and then closes the connection, which closes the relay there.
    fn report(&self, mut daemon: Connection, relay: u64, reported: &mpsc::Receiver<RelayNews>) {
        let mut known = Vec::new();
        for news in reported {
            // If the daemon has gone, the run itself says so.
            let _ = daemon.call(ReportToDaemon { relay, news: news.clone() });
            if let RelayNews::Ports(ports) = news {
                ports.iter().filter(|port| !known.contains(*port)).for_each(|port| self.announce(port));
                known = ports;
            }
        }
    }

    fn announce(&self, ForwardedPort { inside, outside }: &ForwardedPort) {
        if self.port_notices == PortNotices::All || (self.port_notices == PortNotices::Renumbered && inside != outside)
        {
            render::to_stderr(&format!("neuron-store: port {inside} is at http://localhost:{outside}\n"));
        }
    }
}
