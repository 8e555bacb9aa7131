//! Runs one turn's relay, from before its command starts until its last process has ended.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use neuron_model::HostRule;
use neuron_model::api::RelayNews;
use neuron_sandbox::Link;
use tokio::net::UnixListener;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use crate::configured::Registries;
use crate::gate::{Gate, Question};
use crate::permissions::Permissions;
use crate::ports::Ports;
use crate::ssh_agent;

/// The kernel has no event for a new listener, so the turn's ports are looked at this often.
const PORT_CHECK: Duration = Duration::from_millis(200);
/// How long what the turn has sent may take to go out, once the turn has ended.
const TIME_TO_SEND: Duration = Duration::from_secs(2);

/// A new list of the hosts that the person has allowed.
pub struct HostsChange {
    pub hosts: Vec<HostRule>,
    /// The relay drops this once it is using the list.
    pub applied: mpsc::Sender<()>,
}

/// What the relay of a turn with a private network needs.
pub struct PrivateNetwork {
    pub permissions: Permissions,
    pub registries: Registries,
    /// The ports of the person's loopback that the turn's servers never get.
    pub reserved_ports: BTreeSet<u16>,
    pub changes: UnboundedReceiver<HostsChange>,
    pub news: mpsc::Sender<RelayNews>,
    pub questions: mpsc::Sender<Question>,
}

pub struct Relay {
    pub network: Option<PrivateNetwork>,
    /// The socket of the person's `ssh-agent`, if that is relayed.
    pub ssh_agent: Option<PathBuf>,
}

impl Relay {
    /// Lets the turn's command start, and returns once the turn has ended. After an error, the command does not start.
    pub fn run(self, link: Link) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(self.serve(Arc::new(link)));
        // A name may still be being looked up, and that cannot be cancelled.
        runtime.shutdown_background();
        outcome
    }

    async fn serve(self, link: Arc<Link>) -> io::Result<()> {
        if let Some(agent) = self.ssh_agent {
            tokio::spawn(ssh_agent::serve(UnixListener::from_std(link.listen_as_ssh_agent()?)?, agent));
        }
        let watched = link.clone();
        let until_end = async move { tokio::task::spawn_blocking(move || watched.wait_for_end()).await };
        let Some(PrivateNetwork { permissions, registries, reserved_ports, changes, news, questions }) = self.network
        else {
            link.start_command()?;
            return Ok(until_end.await?);
        };
        let gate = Arc::new(Gate::new(permissions, registries, news, questions));
        let mut ports = Ports::new(link.clone(), gate.clone(), reserved_ports)?;
        ports.update_services().await;
        link.start_command()?;
        tokio::select! {
            _ = until_end => {}
            () = keep_up_to_date(&gate, &mut ports, changes) => {}
        }
        // A connection that the turn made at its very end has yet to be accepted.
        tokio::task::yield_now().await;
        let _ = timeout(TIME_TO_SEND, gate.all_sent()).await;
        Ok(())
    }
}

/// Follows the allowed hosts and the turn's ports, and reports what changes. This never returns.
async fn keep_up_to_date(gate: &Gate, ports: &mut Ports, mut changes: UnboundedReceiver<HostsChange>) {
    let mut checks = interval_at(Instant::now() + PORT_CHECK, PORT_CHECK);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut forwarded, mut connected) = (Vec::new(), Vec::new());
    loop {
        tokio::select! {
            Some(HostsChange { hosts, applied }) = changes.recv() => {
                gate.permissions.lock().allowed = hosts;
                ports.update_services().await;
                drop(applied);
            }
            _ = checks.tick() => ports.update_services().await,
        }
        if std::mem::replace(&mut forwarded, ports.update_forwarded()) != forwarded {
            gate.tell(RelayNews::Ports(forwarded.clone()));
        }
        if std::mem::replace(&mut connected, gate.connected()) != connected {
            gate.tell(RelayNews::Connected(connected.clone()));
        }
    }
}
