//! `ui`: starts the page's server, prints its address and opens a browser.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use neuron_model::api::{ApiError, ErrorCode};
use neuron_web::{Options, Server, StartError};

use crate::context::{Context, sender};
use crate::{Answer, exit, render};

#[derive(PartialEq)]
pub enum Browser {
    Open,
    LeaveClosed,
}

pub fn serve(context: &Context, port: u16, browser: Browser) -> Answer<u8> {
    let cannot_serve = |error: io::Error| {
        ApiError::new(ErrorCode::Io, format!("cannot serve on 127.0.0.1:{port}: {error}"))
            .hint("choose another --port, or none")
    };
    // A mistake in the settings is reported here, rather than when the page sends its first message.
    context.settings()?;
    let options = Options { layout: context.layout.clone(), place: context.place(), sender: sender(), port };
    let server = Server::bind(options).map_err(|error| match error {
        StartError::Daemon(error) => error,
        StartError::Io(error) => cannot_serve(error),
    })?;

    let url = server.url();
    context.out.tell(serde_json::json!({ "url": url }), &url);
    if !context.out.json && io::stdout().is_terminal() {
        render::to_stderr("The page is served until you press Ctrl-C.\n");
        if browser == Browser::Open {
            open_on_desktop(&url);
        }
    }
    server.serve().map_err(cannot_serve)?;
    Ok(exit::DONE)
}

fn open_on_desktop(url: &str) {
    if ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| std::env::var_os(name).is_some()) {
        // If `xdg-open` is missing, the person can still click the address.
        let _ =
            Command::new("xdg-open").arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}
