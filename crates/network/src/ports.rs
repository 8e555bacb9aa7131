//! Ports both ways: the person's services on the turn's loopback, and the turn's servers on the person's.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use neuron_model::api::ForwardedPort;
use neuron_model::{Destination, Host};
use neuron_sandbox::Link;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};
use tokio::task::JoinSet;

use crate::gate::Gate;
use crate::parent::Purpose;
use crate::proxy;
use crate::pump::pump;

const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
const BACKLOG: u32 = 1024;
/// How many of a turn's ports are forwarded at once.
const MOST_FORWARDED: usize = 100;
/// Programs trust a server on a lower port to be the system's own.
const LOWEST_SAME_PORT: u16 = 1024;
/// Asks the kernel for any port that is free.
const ANY_PORT: u16 = 0;
/// How long a listener rests after an error, as when this process has run out of descriptors.
const AFTER_ERROR: Duration = Duration::from_millis(50);

/// The tasks that accept one port's connections. Dropping this closes the port, and leaves those connections open.
pub type Listeners = JoinSet<()>;

fn inside_socket(link: &Link, address: IpAddr) -> io::Result<TcpSocket> {
    link.socket(address).map(|socket| TcpSocket::from_std_stream(socket.into()))
}

fn outside_socket(address: IpAddr) -> io::Result<TcpSocket> {
    if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }
}

/// Listens on one port of both loopback addresses, because `localhost` may mean either. Returns the port.
fn listen(mut port: u16, new_socket: impl Fn(IpAddr) -> io::Result<TcpSocket>) -> io::Result<(u16, Vec<TcpListener>)> {
    let mut listeners = Vec::new();
    for address in LOOPBACK {
        let bound = new_socket(address).and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(SocketAddr::new(address, port))?;
            socket.listen(BACKLOG)
        });
        match bound {
            Ok(listener) => {
                port = listener.local_addr()?.port();
                listeners.push(listener);
            }
            // The machine has no IPv6.
            Err(error) if address.is_ipv6() && error.kind() != ErrorKind::AddrInUse => {}
            Err(error) => return Err(error),
        }
    }
    Ok((port, listeners))
}

fn accept<F>(listeners: Vec<TcpListener>, serve: impl Fn(TcpStream) -> F + Clone + Send + 'static) -> Listeners
where
    F: Future<Output = ()> + Send + 'static,
{
    let accept_from = |listener: TcpListener| {
        let serve = serve.clone();
        async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let _ = stream.set_nodelay(true);
                        tokio::spawn(serve(stream));
                    }
                    Err(_) => tokio::time::sleep(AFTER_ERROR).await,
                }
            }
        }
    };
    listeners.into_iter().map(accept_from).collect()
}

/// Has `serve` take each connection that the turn makes to `port` of its loopback.
fn serve_inside<F>(
    link: &Link,
    port: u16,
    serve: impl Fn(TcpStream) -> F + Clone + Send + 'static,
) -> io::Result<Listeners>
where
    F: Future<Output = ()> + Send + 'static,
{
    if !link.shares_network() {
        return Ok(accept(listen(port, |address| inside_socket(link, address))?.1, serve));
    }
    let channel = UnixStream::from_std(link.serve_port(port)?)?;
    Ok(Listeners::from_iter([async move {
        while let Ok(stream) = channel.async_io(Interest::READABLE, || Link::accept(&channel)).await {
            if let Some(Ok(stream)) = stream.map(TcpStream::from_std) {
                let _ = stream.set_nodelay(true);
                tokio::spawn(serve(stream));
            }
        }
    }]))
}

pub struct Ports {
    link: Arc<Link>,
    gate: Arc<Gate>,
    /// The ports of the person's loopback that the turn's servers never get.
    reserved: BTreeSet<u16>,
    _proxy: Listeners,
    services: BTreeMap<u16, Listeners>,
    /// By the address that the turn listens on.
    forwarded: BTreeMap<SocketAddr, (ForwardedPort, Listeners)>,
}

impl Ports {
    /// Opens the proxy's port.
    pub fn new(link: Arc<Link>, gate: Arc<Gate>, reserved: BTreeSet<u16>) -> io::Result<Self> {
        let for_proxy = gate.clone();
        let _proxy = serve_inside(&link, proxy::PORT, move |client| proxy::serve(for_proxy.clone(), client))?;
        Ok(Self { link, gate, reserved, _proxy, services: BTreeMap::new(), forwarded: BTreeMap::new() })
    }

    /// Opens and closes ports on the turn's loopback, as the permissions now say. A port that the turn is using itself stays
    /// the turn's.
    pub async fn update_services(&mut self) {
        let wanted = self.gate.permissions.lock().services();
        for (_, mut listeners) in self.services.extract_if(.., |port, _| !wanted.contains(port)).collect::<Vec<_>>() {
            listeners.shutdown().await;
        }
        for port in wanted {
            let gate = self.gate.clone();
            if !self.services.contains_key(&port)
                && let Ok(listeners) =
                    serve_inside(&self.link, port, move |client| reach_service(gate.clone(), port, client))
            {
                self.services.insert(port, listeners);
            }
        }
    }

    /// Forwards the ports that the turn listens on now, and no others.
    pub fn update_forwarded(&mut self) -> Vec<ForwardedPort> {
        let mut listening = self.link.listening();
        listening.retain(|address| address.port() != proxy::PORT && !self.services.contains_key(&address.port()));
        listening.sort_by_key(|address| (address.port(), address.ip()));
        listening.dedup_by_key(|address| address.port());
        self.forwarded.retain(|address, _| listening.contains(address));
        for address in listening {
            if self.forwarded.len() < MOST_FORWARDED
                && !self.forwarded.contains_key(&address)
                && let Some(forwarding) = self.forward(address)
            {
                self.forwarded.insert(address, forwarding);
            }
        }
        let mut ports: Vec<_> = self.forwarded.values().map(|(port, _)| *port).collect();
        ports.sort_by_key(|port| port.inside);
        ports
    }

    fn forward(&self, server: SocketAddr) -> Option<(ForwardedPort, Listeners)> {
        let inside = server.port();
        if self.link.shares_network() {
            return Some((ForwardedPort { inside, outside: inside }, Listeners::new()));
        }
        let same = Some(inside).filter(|port| *port >= LOWEST_SAME_PORT && !self.reserved.contains(port));
        let mut bound = same.into_iter().chain([ANY_PORT]).filter_map(|port| listen(port, outside_socket).ok());
        let (outside, listeners) = bound.find(|(port, _)| !self.reserved.contains(port))?;
        let (link, gate) = (self.link.clone(), self.gate.clone());
        let serve = move |client| reach_server(link.clone(), gate.clone(), server, client);
        Some((ForwardedPort { inside, outside }, accept(listeners, serve)))
    }
}

async fn reach_service(gate: Arc<Gate>, port: u16, client: TcpStream) {
    let (unsent, service) = (gate.unsent(), Destination { host: Host::Name("localhost".into()), port });
    if let Ok(mut outbound) = gate.connect(service, Purpose::Tunnel).await {
        pump(client, &mut outbound.stream, unsent).await;
    }
}

async fn reach_server(link: Arc<Link>, gate: Arc<Gate>, mut server: SocketAddr, client: TcpStream) {
    if server.ip().is_unspecified() {
        server.set_ip(LOOPBACK[usize::from(server.is_ipv6())]);
    }
    if let Ok(socket) = inside_socket(&link, server.ip())
        && let Ok(stream) = socket.connect(server).await
    {
        let _ = stream.set_nodelay(true);
        pump(stream, client, gate.unsent()).await;
    }
}
