//! The API on standard input and output, for hosts that would rather start a process than find a socket.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neuron_model::At;

use crate::client::Client;
use crate::context::Context;
use crate::{Answer, exit, render};

/// Passes on each piece as it comes, until either side ends.
fn relay(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    while let len @ 1.. = from.read(&mut piece)? {
        to.write_all(&piece[..len]).and_then(|()| to.flush())?;
    }
    Ok(())
}

/// Ends well once the input has ended and all of it is answered.
pub fn run(context: &Context, schema: bool) -> Answer<u8> {
    if schema {
        render::to_stdout(&format!("{:#}\n", neuron_model::api::schema()));
        return Ok(exit::DONE);
    }
    let daemon = Client::start(&context.layout, false)?.into_stream();
    let (requests, input_ended) =
        (daemon.try_clone().at("use", context.layout.socket())?, Arc::new(AtomicBool::new(false)));
    let ended = input_ended.clone();
    std::thread::spawn(move || {
        ended.store(relay(io::stdin(), &requests).is_ok(), SeqCst);
        requests.shutdown(Shutdown::Write)
    });
    Ok(if relay(&daemon, io::stdout()).is_ok() && input_ended.load(SeqCst) { exit::DONE } else { exit::FAILED })
}
