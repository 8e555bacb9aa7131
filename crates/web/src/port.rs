//! Chooses the page's port.
//!
//! Text that is typed while `ui` is not running stays in the browser, which gives it only to a page from the same port.
//! So a launch prefers the ports that earlier launches for the project used. The list is one of the project's notes.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use neuron_client::Connection;
use neuron_model::api::{ListNotes, Place, Private, PutNote};

use crate::Answer;

const NOTE: &str = "ui:ports";
/// Several launches may run at once, each on a port of its own.
const REMEMBERED: usize = 8;
/// Asks the kernel for any port that is free.
const ANY: u16 = 0;

/// The ports of the project's earlier launches, newest first. A browser trusts whatever answers there with the page's drafts.
pub fn recent_ports(daemon: &mut Connection, place: &Place) -> Answer<Vec<u16>> {
    let notes = daemon.call(ListNotes { place: place.clone() })?;
    let listed = notes.get(NOTE).map_or("", |Private(text)| text);
    Ok(serde_json::from_str(listed).unwrap_or_default())
}

pub struct RecentPorts(Vec<u16>);

impl RecentPorts {
    pub fn load(daemon: &mut Connection, place: &Place) -> Answer<Self> {
        recent_ports(daemon, place).map(Self)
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
    pub fn remember(self, daemon: &mut Connection, place: &Place, port: u16) {
        let others = self.0.into_iter().filter(|&other| other != port);
        let ports: Vec<_> = [port].into_iter().chain(others).take(REMEMBERED).collect();
        let text = Some(Private(serde_json::json!(ports).to_string()));
        let _ = daemon.call(PutNote { place: place.clone(), key: NOTE.into(), text });
    }
}
