//! The proxy's SOCKS5 side. It only connects: it binds nothing, and carries no UDP.

use std::net::Ipv4Addr;
use std::sync::Arc;

use fast_socks5::server::{Socks5ServerProtocol, SocksServerError};
use fast_socks5::{ReplyError, Socks5Command};
use neuron_model::Destination;
use tokio::net::TcpStream;

use crate::gate::{Failure, Gate};
use crate::parent::Purpose;
use crate::pump::pump;

/// The first byte that a client sends.
pub const VERSION: u8 = 5;

pub async fn serve(gate: Arc<Gate>, client: TcpStream) -> Result<(), SocksServerError> {
    let (request, command, target) = Socks5ServerProtocol::accept_no_auth(client).await?.read_command().await?;
    let (host, port) = target.into_string_and_port();
    let (Socks5Command::TCPConnect, Ok(host)) = (command, host.parse()) else {
        return request.reply_error(&ReplyError::CommandNotSupported).await;
    };
    match gate.connect(Destination { host, port }, Purpose::Tunnel).await {
        Ok(mut outbound) => {
            let client = request.reply_success((Ipv4Addr::UNSPECIFIED, 0).into()).await?;
            pump(client, &mut outbound.stream, gate.unsent()).await;
            Ok(())
        }
        Err(Failure::Refused(_)) => request.reply_error(&ReplyError::ConnectionNotAllowed).await,
        Err(Failure::Unreachable(..)) => request.reply_error(&ReplyError::HostUnreachable).await,
    }
}
