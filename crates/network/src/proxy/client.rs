//! A client of the proxy that runs inside a turn, as the `ProxyCommand` of `ssh`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::os::fd::AsFd;

use neuron_model::Destination;

use super::PORT;

/// The trait objects keep `io::copy` from using `splice`, which locks a pipe for as long as it waits for the socket.
fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<()> {
    io::copy(from, to).map(drop)
}

/// Connects standard input and output to `destination`, until the far end closes. An error has the proxy's explanation.
pub fn connect_standard_streams(destination: &Destination) -> io::Result<()> {
    let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, PORT))?;
    proxy.set_nodelay(true)?;
    proxy.write_all(format!("CONNECT {destination} HTTP/1.1\r\nHost: {destination}\r\n\r\n").as_bytes())?;
    let mut reader = BufReader::new(proxy.try_clone()?);
    let head = reader
        .by_ref()
        .lines()
        .take_while(|line| !matches!(line.as_deref(), Ok("")))
        .collect::<io::Result<Vec<_>>>()?;
    match head.first().map(|line| line.splitn(3, ' ').collect::<Vec<_>>()).as_deref() {
        Some([_, "200", _]) => {}
        Some([_, _, explanation]) => return Err(io::Error::other(explanation.to_string())),
        _ => return Err(io::Error::other("neuron-store's proxy has ended")),
    }
    std::thread::spawn(move || {
        let _ = copy(&mut io::stdin(), &mut proxy);
        proxy.shutdown(Shutdown::Write)
    });
    // Rust's standard output would keep back what does not end in a newline.
    copy(&mut reader, &mut File::from(io::stdout().as_fd().try_clone_to_owned()?))
}
