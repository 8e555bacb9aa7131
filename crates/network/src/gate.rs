//! Every connection out of a turn passes here: it is checked, perhaps asked about, dialled and reported.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, io};

use neuron_model::api::{HostAnswer, RelayNews};
use neuron_model::{Destination, Host};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::configured::Registries;
use crate::parent::{ParentProxies, Peer, Purpose};
use crate::permissions::{Permissions, Refusal};
use crate::pump::Unsent;

/// How long one address is tried before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// Behind a proxy of the person's, this machine's resolver may never answer.
const TIME_TO_RESOLVE_BEHIND_PROXY: Duration = Duration::from_secs(1);

/// The relay asks whether the turn may reach a destination. Dropping this leaves it unanswered, and so refused.
pub struct Question {
    pub destination: Destination,
    answer: oneshot::Sender<HostAnswer>,
}

impl Question {
    pub fn answer(self, answer: HostAnswer) {
        let _ = self.answer.send(answer);
    }
}

pub enum Failure {
    Refused(Refusal),
    Unreachable(Destination, io::Error),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Unreachable(destination, error) => write!(f, "neuron-store cannot reach {destination}: {error}"),
        }
    }
}

/// A connection out of the turn.
pub struct Outbound {
    pub stream: TcpStream,
    pub peer: Peer,
    pub counted: Counted,
}

/// Counts a connection as open for as long as this lives.
pub struct Counted(Arc<Gate>, Destination);

impl Drop for Counted {
    fn drop(&mut self) {
        let mut open = self.0.open.lock();
        if let Some(count) = open.get_mut(&self.1) {
            *count -= 1;
        }
        open.retain(|_, count| *count > 0);
    }
}

pub struct Gate {
    pub permissions: Mutex<Permissions>,
    registries: Registries,
    parents: ParentProxies,
    news: mpsc::Sender<RelayNews>,
    questions: mpsc::Sender<Question>,
    /// Held during a question. It has the destinations to which the person has said no.
    asking: tokio::sync::Mutex<BTreeSet<Destination>>,
    open: Mutex<BTreeMap<Destination, usize>>,
    unsent: watch::Sender<()>,
}

impl Gate {
    pub fn new(
        permissions: Permissions,
        registries: Registries,
        news: mpsc::Sender<RelayNews>,
        questions: mpsc::Sender<Question>,
    ) -> Self {
        let (asking, open, unsent) = Default::default();
        let (permissions, parents) = (Mutex::new(permissions), ParentProxies::from_environment());
        Self { permissions, registries, parents, news, questions, asking, open, unsent }
    }

    /// News that nobody takes any more is dropped.
    pub fn tell(&self, news: RelayNews) {
        let _ = self.news.send(news);
    }

    pub fn connected(&self) -> Vec<Destination> {
        self.open.lock().keys().cloned().collect()
    }

    pub fn unsent(&self) -> Unsent {
        self.unsent.subscribe()
    }

    /// Returns once all that the turn has sent has been passed on.
    pub async fn all_sent(&self) {
        self.unsent.closed().await;
    }

    pub async fn connect(self: &Arc<Self>, destination: Destination, purpose: Purpose) -> Result<Outbound, Failure> {
        match self.check_and_dial(&destination, purpose).await {
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                *self.open.lock().entry(destination.clone()).or_default() += 1;
                self.tell(RelayNews::Reached(destination.clone()));
                Ok(Outbound { stream, peer, counted: Counted(self.clone(), destination) })
            }
            Err(failure) => {
                if matches!(failure, Failure::Refused(_)) {
                    self.tell(RelayNews::Refused(destination));
                }
                Err(failure)
            }
        }
    }

    async fn check_and_dial(&self, destination: &Destination, purpose: Purpose) -> Result<(TcpStream, Peer), Failure> {
        // A name is looked up only once it is allowed, because the query itself could carry a secret out.
        if !self.is_allowed(destination).await {
            return Err(Failure::Refused(Refusal { destination: destination.clone(), address: None }));
        }
        let unreachable = |error| Failure::Unreachable(destination.clone(), error);
        let usable =
            |addresses: &[IpAddr]| self.permissions.lock().usable(destination, addresses).map_err(Failure::Refused);
        let Some(parent) = self.parents.for_destination(destination, purpose) else {
            let addresses = usable(&resolve(destination).await.map_err(unreachable)?)?;
            return Ok((dial(&addresses, destination.port).await.map_err(unreachable)?, Peer::Destination));
        };
        if let Ok(Ok(addresses)) = timeout(TIME_TO_RESOLVE_BEHIND_PROXY, resolve(destination)).await {
            // The proxy may dial any of the addresses, so each must be usable.
            addresses.chunks(1).try_for_each(|address| usable(address).map(drop))?;
        }
        parent.connect(destination, purpose).await.map_err(unreachable)
    }

    async fn is_allowed(&self, destination: &Destination) -> bool {
        let allows = || self.permissions.lock().allows(destination);
        if allows() || !self.permissions.lock().may_ask_about(destination) {
            return allows();
        }
        if self.registries.report(destination).await {
            self.permissions.lock().configured.insert(destination.clone());
            return true;
        }
        let mut declined = self.asking.lock().await;
        // The answer to the previous question may have settled this one.
        if allows() || declined.contains(destination) {
            return allows();
        }
        let (answer, answered) = oneshot::channel();
        let _ = self.questions.send(Question { destination: destination.clone(), answer });
        match answered.await {
            Ok(HostAnswer::No) => drop(declined.insert(destination.clone())),
            Ok(HostAnswer::Once) => self.permissions.lock().for_run.push(destination.clone().into()),
            // The daemon's list follows in a moment, and replaces this one.
            Ok(HostAnswer::Project | HostAnswer::Everywhere) => {
                self.permissions.lock().allowed.push(destination.clone().into())
            }
            Err(_) => {}
        }
        allows()
    }
}

async fn resolve(Destination { host, port }: &Destination) -> io::Result<Vec<IpAddr>> {
    match host {
        Host::Address(address) => Ok(vec![*address]),
        _ if host.is_localhost() => Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
        Host::Name(name) => Ok(tokio::net::lookup_host((&**name, *port)).await?.map(|found| found.ip()).collect()),
    }
}

/// Connects to the first of `addresses` that answers. One that stays silent, as IPv6 often does, delays the next only briefly.
async fn dial(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (mut waiting, mut attempts, mut first_error) = (addresses.iter(), JoinSet::new(), None);
    loop {
        if let Some(&address) = waiting.next() {
            attempts.spawn(TcpStream::connect(SocketAddr::new(address, port)));
        }
        tokio::select! {
            ended = attempts.join_next() => match ended.transpose()? {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => drop(first_error.get_or_insert(error)),
                None => return Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address"))),
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}
