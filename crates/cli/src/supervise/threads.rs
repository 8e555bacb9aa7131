//! Finds a thread for an agent that an editor starts, since nobody can name one for each.

use neuron_model::ThreadName;
use neuron_model::api::{ApiError, Begin, ErrorCode, WorkspaceDoc};

use crate::Answer;
use crate::client::Client;

/// `first`, and then `first-2`, `first-3` and so on, for as long as those are names of threads.
pub fn numbered_threads(first: &str) -> impl Iterator<Item = ThreadName> {
    let later = (2..u32::MAX).map(move |number| format!("{first}-{number}"));
    [first.into()].into_iter().chain(later).map_while(|name: String| name.try_into().ok())
}

/// Begins a turn in the first of `threads` that is not busy. `begin` becomes the request that did so.
pub fn begin_in_free_thread(
    client: &mut Client,
    begin: &mut Begin,
    threads: impl Iterator<Item = ThreadName>,
) -> Answer<WorkspaceDoc> {
    for thread in threads {
        begin.thread = thread;
        match client.call(begin.clone()) {
            Err(error) if error.code == ErrorCode::ThreadBusy => {}
            outcome => return outcome,
        }
    }
    Err(ApiError::new(ErrorCode::ThreadBusy, "no thread is free").hint("give --thread a shorter name"))
}
