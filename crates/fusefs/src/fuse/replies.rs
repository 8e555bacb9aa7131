//! What the replies of a view and of a history mount have in common.

use std::time::Duration;

/// How long the kernel may cache what is frozen. The kernel is told when any of that changes.
pub const FROZEN_TTL: Duration = Duration::from_secs(365 * 24 * 3600);

/// Replies with `$ok` on success, else with the error.
macro_rules! answer {
    ($reply:ident, $result:expr, $value:pat => $ok:expr) => {
        match $result {
            Ok($value) => $ok,
            Err(errno) => $reply.error(Errno::from_i32(rustix::io::Errno::raw_os_error(errno))),
        }
    };
}
pub(crate) use answer;
