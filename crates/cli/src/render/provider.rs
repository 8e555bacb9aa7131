//! A provider's output: byte for byte into a pipe or file, and as plain text on a terminal.

use std::io::{self, IsTerminal, Write};

use neuron_model::printable;

pub struct ProviderWriter<W> {
    out: W,
    is_terminal: bool,
    /// The first bytes of a UTF-8 character whose other bytes have not been written yet.
    partial: Vec<u8>,
}

impl<W: IsTerminal> ProviderWriter<W> {
    pub fn new(out: W) -> Self {
        Self { is_terminal: out.is_terminal(), out, partial: Vec::new() }
    }
}

impl<W: Write> Write for ProviderWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        let mut text = [&std::mem::take(&mut self.partial), bytes].concat();
        let tail = text.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
            self.partial = text.split_off(text.len() - tail.len());
        }
        for piece in text.split_inclusive(|byte| b"\n\t".contains(byte)) {
            let (body, end) = piece.split_at(piece.len() - usize::from(matches!(piece.last(), Some(b'\n' | b'\t'))));
            self.out.write_all(&[printable(body).as_bytes(), end].concat())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
