//! A connection to the daemon, as a command on a terminal uses it: with a progress bar, and output to a pipe.

use std::io::{self, Write};

use neuron_client::Connection;
pub use neuron_client::refuse_inside_turn;
use neuron_daemon::Layout;
use neuron_model::At;
use neuron_model::api::{DaemonDoc, DaemonStop, Document, Method, Notification, Place, Show, TurnDoc};

use crate::render::ProgressBar;
use crate::{Answer, exit};

pub struct Client {
    pub connection: Connection,
    /// Whether a slow snapshot shows a progress bar.
    pub shows_progress: bool,
}

impl Client {
    /// Connects to the daemon, if one is running.
    pub fn find(layout: &Layout, shows_progress: bool) -> Option<(Self, DaemonDoc)> {
        let (connection, status) = Connection::find(layout)?;
        Some((Self { connection, shows_progress }, status))
    }

    /// See [`Connection::stop`].
    pub fn stop(&mut self, only_if_idle: bool) -> bool {
        self.connection.stop(DaemonStop { only_if_idle })
    }

    /// See [`Connection::is_lost`].
    pub fn is_lost(&self) -> bool {
        self.connection.is_lost()
    }

    pub fn call<M: Method>(&mut self, request: M) -> Answer<M::Reply> {
        self.stream(request, &mut io::sink())
    }

    /// `None` if `id` names something that is no turn.
    pub fn show_turn(&mut self, place: &Place, id: impl ToString) -> Answer<Option<TurnDoc>> {
        let document = self.call(Show { place: place.clone(), id: id.to_string() })?;
        Ok(if let Document::Turn(turn) = document { Some(turn) } else { None })
    }

    /// Makes a request, and writes the data that comes before its reply to `out`.
    pub fn stream<M: Method>(&mut self, request: M, out: &mut dyn Write) -> Answer<M::Reply> {
        let mut bar = self.shows_progress.then(ProgressBar::default);
        self.connection.exchange(M::NAME, request, |notification| {
            match notification {
                Notification::Progress { files, bytes, expected } => {
                    if let Some(bar) = &mut bar {
                        bar.update(files, bytes, expected);
                    }
                }
                Notification::Data { bytes } => match out.write_all(&bytes) {
                    // The pipe's reader, such as `head`, has all that it wants.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(exit::DONE.into()),
                    written => written.at("write to", "the output")?,
                },
                Notification::Event(_) | Notification::Editor(_) => {}
            }
            Ok(())
        })
    }
}
