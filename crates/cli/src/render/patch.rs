//! Passes a patch on: exactly to a file or pipe, coloured and made harmless to a terminal.

use std::io::{self, IsTerminal, Write};

use neuron_model::printable;

use super::{Page, Tone};

pub struct PatchWriter<W> {
    out: W,
    /// Set for a terminal.
    page: Option<Page>,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    in_header: bool,
}

impl<W: Write + IsTerminal> PatchWriter<W> {
    pub fn new(out: W) -> Self {
        Self { page: out.is_terminal().then(|| Page::for_stream(&out)), out, partial: Vec::new(), in_header: false }
    }
}

impl<W: Write> Write for PatchWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(page) = &self.page else { return self.out.write(bytes) };
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.partial.extend(piece);
            let Some(line) = self.partial.strip_suffix(b"\n") else { break };
            self.in_header = line.starts_with(b"diff ") || (self.in_header && !line.starts_with(b"@@"));
            let text = line.split(|&b| b == b'\t').map(printable).collect::<Vec<_>>().join("\t");
            let text = match line.first() {
                _ if self.in_header => page.paint(Tone::Strong, text),
                Some(b'@') => page.paint(Tone::Command, text),
                Some(b'+') => page.paint(Tone::Good, text),
                Some(b'-') => page.paint(Tone::Bad, text),
                _ => text,
            };
            writeln!(self.out, "{text}")?;
            self.partial.clear();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
