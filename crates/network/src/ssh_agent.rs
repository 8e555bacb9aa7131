//! Relays the person's `ssh-agent`. A turn can list its keys and sign with them, and cannot add, remove or lock any.

use std::io;
use std::path::{Path, PathBuf};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

const LIST_KEYS: u8 = 11;
const SIGN: u8 = 13;
/// The start of the request with which `ssh` names the server, for keys that are limited to some servers.
const BIND_SESSION: &[u8] = b"\x1b\0\0\0\x18session-bind@openssh.com";
const FAILURE: [u8; 1] = [5];
/// OpenSSH's own limit.
const LONGEST_MESSAGE: u32 = 256 << 10;

pub async fn serve(listener: UnixListener, agent: PathBuf) {
    while let Ok((client, _)) = listener.accept().await {
        let agent = agent.clone();
        tokio::spawn(async move { converse(client, &agent).await });
    }
}

async fn receive(from: &mut UnixStream) -> io::Result<Vec<u8>> {
    let len @ ..=LONGEST_MESSAGE = from.read_u32().await? else { return Err(io::ErrorKind::InvalidData.into()) };
    let mut message = vec![0; len as usize];
    from.read_exact(&mut message).await?;
    Ok(message)
}

async fn send(to: &mut UnixStream, message: &[u8]) -> io::Result<()> {
    to.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat()).await
}

async fn converse(mut client: UnixStream, agent: &Path) -> io::Result<()> {
    let mut agent = UnixStream::connect(agent).await?;
    loop {
        let request = receive(&mut client).await?;
        if matches!(request.first(), Some(&(LIST_KEYS | SIGN))) || request.starts_with(BIND_SESSION) {
            send(&mut agent, &request).await?;
            send(&mut client, &receive(&mut agent).await?).await?;
        } else {
            send(&mut client, &FAILURE).await?;
        }
    }
}
