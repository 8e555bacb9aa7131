//! What a program that runs in a turn can ask of the boundary around it.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

use crate::mounts::boundary::is_turn_root;
use crate::protocol::startup::ENDPOINT_PATH;
use crate::supervisor;

/// Whether this process runs behind the boundary.
pub fn is_inside_turn() -> bool {
    is_turn_root(Path::new("/")) || supervisor::is_supervised()
}

/// Fails outside a turn, and in a run that has no endpoint.
pub fn connect_to_endpoint() -> io::Result<UnixStream> {
    if supervisor::is_supervised() { supervisor::connect_to_endpoint() } else { UnixStream::connect(ENDPOINT_PATH) }
}
