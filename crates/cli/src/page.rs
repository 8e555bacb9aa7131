//! Starts the review page's server, and opens a browser.

use std::io;
use std::process::{Command, Stdio};

use neuron_model::api::{ApiError, ErrorCode};
use neuron_web::{Options, Server, StartError};

use crate::Answer;
use crate::context::{Context, sender};

pub fn cannot_serve(port: u16, error: &io::Error) -> ApiError {
    ApiError::new(ErrorCode::Io, format!("cannot serve on 127.0.0.1:{port}: {error}"))
        .hint("choose another --port, or none")
}

/// With port 0, this takes the one that the project last had, or else any that is free.
pub fn bind(context: &Context, port: u16) -> Answer<Server> {
    // A mistake in the settings is reported here, rather than when the page sends its first message.
    context.settings()?;
    let options = Options { layout: context.layout.clone(), place: context.place(), sender: sender(), port };
    Server::bind(options).map_err(|error| match error {
        StartError::Daemon(error) => error,
        StartError::Io(error) => cannot_serve(port, &error),
    })
}

/// Serves the page until this process ends. Returns its address.
pub fn serve_in_background(context: &Context) -> Answer<String> {
    let server = bind(context, 0)?;
    let url = server.url();
    std::thread::Builder::new().spawn(move || server.serve()).map_err(|error| cannot_serve(0, &error))?;
    Ok(url)
}

pub fn open_on_desktop(url: &str) {
    if ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| std::env::var_os(name).is_some()) {
        // If `xdg-open` is missing, the person can still click the address.
        let _ =
            Command::new("xdg-open").arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}
