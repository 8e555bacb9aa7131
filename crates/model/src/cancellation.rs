//! Lets one thread ask another to give up long work.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::fault::{Fault, Result};

/// A flag that asks work to stop. All its clones share it, and it is never cleared.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Work that reads no more than this is finished in spite of a cancellation, so that a daemon which is stopping
    /// completes an ordinary turn.
    pub const QUICK_BYTES: u64 = 16 << 20;

    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails with [`Fault::Cancelled`] once the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Fault::Cancelled) } else { Ok(()) }
    }

    /// A reader that fails once the work has been cancelled.
    pub fn guard<R: Read>(&self, reader: R) -> Cancellable<'_, R> {
        Cancellable { cancellation: self, reader }
    }
}

/// See [`Cancellation::guard`].
pub struct Cancellable<'a, R> {
    cancellation: &'a Cancellation,
    reader: R,
}

impl<R: Read> Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancellation.check()?;
        self.reader.read(buffer)
    }
}

impl<R: BufRead> BufRead for Cancellable<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.cancellation.check()?;
        self.reader.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.reader.consume(amount);
    }
}
