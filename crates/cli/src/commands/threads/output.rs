//! `output`: prints what a provider printed.

use std::io::{self, Write};

use neuron_model::api::{OutputDoc, ReadOutput};

use crate::context::Context;
use crate::render::{self, ProviderWriter};
use crate::{Answer, exit};

/// Repeats `request` for each further piece of the output. With `request.wait`, that goes on until the provider ends.
pub fn print(context: &Context, mut request: ReadOutput) -> Answer<u8> {
    let mut client = context.client()?;
    let mut out = ProviderWriter::new(io::stdout());
    let mut for_json = Vec::new();
    loop {
        let piece = client.call(request.clone())?;
        // Name the turn from now on, because the thread's newest turn may be another by the next request.
        if request.id.is_none() {
            request.id = piece.turn.map(|turn| turn.to_string());
        }
        if piece.start > request.from {
            for_json.clear();
            let lost = piece.start - request.from;
            render::to_stderr(&format!("neuron-store: {lost} bytes of output are no longer kept\n"));
        }
        if context.out.json {
            for_json.extend_from_slice(&piece.output);
        } else if out.write_all(&piece.output).and_then(|()| out.flush()).is_err() {
            return Ok(exit::DONE);
        }
        request.from = piece.next;
        if piece.done || (!request.wait && piece.output.is_empty()) {
            if context.out.json {
                let start = piece.next - for_json.len() as u64;
                render::print_json(OutputDoc { start, output: for_json.into(), ..piece });
            }
            return Ok(exit::DONE);
        }
    }
}
