//! Turns errors into the numbers that a program in a view is given.

use neuron_model::Fault;
use rustix::io::Errno;

pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

/// The program is told only an error number, so the cause goes to the log.
pub fn fault_errno(fault: Fault) -> Errno {
    tracing::warn!("{fault}");
    match fault {
        Fault::Io { source, .. } => errno(source),
        _ => Errno::IO,
    }
}
