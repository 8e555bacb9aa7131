//! The API on standard input and output, for hosts that would rather start a process than find a socket.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neuron_model::At;

use crate::context::Context;
use crate::{Answer, exit};

/// Passes on each piece as it comes, until either side ends.
fn relay(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    while let len @ 1.. = from.read(&mut piece)? {
        to.write_all(&piece[..len]).and_then(|()| to.flush())?;
    }
    Ok(())
}

/// Succeeds once standard input has ended and every request is answered. Fails if the daemon closes first.
pub fn run(context: &Context) -> Answer<u8> {
    let daemon = neuron_client::start(&context.layout)?.into_stream();
    let requests = daemon.try_clone().at("use", context.layout.socket())?;
    let input_ended = Arc::new(AtomicBool::new(false));
    let ended = input_ended.clone();
    std::thread::spawn(move || {
        ended.store(relay(io::stdin(), &requests).is_ok(), SeqCst);
        requests.shutdown(Shutdown::Write)
    });
    Ok(if relay(&daemon, io::stdout()).is_ok() && input_ended.load(SeqCst) { exit::DONE } else { exit::FAILED })
}
