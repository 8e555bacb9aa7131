//! Chooses the page's port.
//!
//! Text that is typed while `ui` is not running stays in the browser, which gives it only to a page from the same port.
//! So a launch prefers the ports that earlier launches for the project used. They are kept in one of its notes.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use neuron_model::api::{ListNotes, Private, PutNote};

use crate::Answer;
use crate::context::Context;

const NOTE: &str = "ui:ports";
/// Several launches may run at once, each on a port of its own.
const REMEMBERED: usize = 8;
/// Asks the kernel for any port that is free.
const ANY: u16 = 0;

/// The ports of the project's earlier launches, newest first.
pub struct Recent(Vec<u16>);

impl Recent {
    pub fn load(context: &Context) -> Answer<Self> {
        let notes = context.client()?.call(ListNotes { place: context.place() })?;
        let listed = notes.get(NOTE).map_or("", |Private(text)| text);
        Ok(Self(serde_json::from_str(listed).unwrap_or_default()))
    }

    /// Listens on `wanted`. If that is 0, listens on the newest recent port that is free, else on any.
    pub fn listen(&self, wanted: u16) -> io::Result<TcpListener> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        if wanted == ANY
            && let Some(listener) = self.0.iter().find_map(|&port| bind(port).ok())
        {
            return Ok(listener);
        }
        bind(wanted)
    }

    /// A failure is ignored: the page must be served on a full disk too, and the next launch then takes another port.
    pub fn remember(self, context: &Context, port: u16) {
        let others = self.0.into_iter().filter(|&other| other != port);
        let ports: Vec<_> = [port].into_iter().chain(others).take(REMEMBERED).collect();
        let text = Some(Private(serde_json::json!(ports).to_string()));
        let request = PutNote { place: context.place(), key: NOTE.into(), text };
        let _ = context.client().and_then(|mut client| client.call(request));
    }
}
