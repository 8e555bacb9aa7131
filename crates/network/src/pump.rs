//! Copies bytes between a connection in the turn and one outside.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::watch;

const BUFFER: usize = 64 << 10;

/// Stands for bytes that the turn has sent, and that may not have been passed on yet. The relay waits for these when the
/// turn has ended.
pub type Unsent = watch::Receiver<()>;

async fn copy(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    tokio::io::copy_buf(&mut BufReader::with_capacity(BUFFER, from), &mut to).await?;
    to.shutdown().await
}

/// Returns once both sides have ended, or either has failed.
pub async fn pump(inside: impl AsyncRead + AsyncWrite, outside: impl AsyncRead + AsyncWrite, unsent: Unsent) {
    let ((from_inside, to_inside), (from_outside, to_outside)) = (tokio::io::split(inside), tokio::io::split(outside));
    let outward = async move {
        let _unsent = unsent;
        copy(from_inside, to_outside).await
    };
    let _ = tokio::try_join!(outward, copy(from_outside, to_inside));
}
