//! Writes a patch: byte for byte to a file or pipe, and with colour and escaped control characters to a terminal.

use std::io::{self, IsTerminal, Write};

use neuron_model::printable;

use super::printer::{Printer, Tone};

pub struct PatchWriter<W> {
    out: W,
    /// `None` unless `out` is a terminal.
    printer: Option<Printer>,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    in_header: bool,
}

impl<W: Write + IsTerminal> PatchWriter<W> {
    pub fn new(out: W) -> Self {
        Self {
            printer: out.is_terminal().then(|| Printer::for_stream(&out)),
            out,
            partial: Vec::new(),
            in_header: false,
        }
    }
}

impl<W: Write> Write for PatchWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(printer) = &self.printer else { return self.out.write(bytes) };
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.partial.extend(piece);
            let Some(line) = self.partial.strip_suffix(b"\n") else { break };
            self.in_header = line.starts_with(b"diff ") || (self.in_header && !line.starts_with(b"@@"));
            let text = line.split(|&b| b == b'\t').map(printable).collect::<Vec<_>>().join("\t");
            let text = match line.first() {
                _ if self.in_header => printer.paint(Tone::Strong, text),
                Some(b'@') => printer.paint(Tone::Command, text),
                Some(b'+') => printer.paint(Tone::Good, text),
                Some(b'-') => printer.paint(Tone::Bad, text),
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
