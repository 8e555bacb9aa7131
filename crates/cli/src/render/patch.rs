//! Writes a patch: byte for byte to a file or pipe, and to a terminal with colour, marked words and escaped control characters.

use std::io::{self, Write};
use std::os::fd::AsFd;

use neuron_planner::changed_words;

use super::printer::{Printer, Tone};
use super::words::printable_line;

/// A longer run of changed lines is written without waiting for its end.
const LONGEST_RUN: usize = 64 << 10;

/// The last lines are written by `flush`.
pub struct PatchWriter<W> {
    out: W,
    /// `None` unless the patch ends up on a terminal.
    printer: Option<Printer>,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    in_header: bool,
    /// The removed and the added lines of the change that is being read, without their signs.
    run: [String; 2],
}

impl<W: Write> PatchWriter<W> {
    /// `screen` is the stream on which the patch appears, which is not `out` if a pager lies between.
    pub fn new(out: W, screen: impl AsFd) -> Self {
        let printer = rustix::termios::isatty(&screen).then(|| Printer::for_stream(&screen));
        Self { out, printer, partial: Vec::new(), in_header: false, run: Default::default() }
    }

    fn end_run(&mut self) -> io::Result<()> {
        let (Some(printer), [removed, added]) = (&self.printer, std::mem::take(&mut self.run)) else { return Ok(()) };
        let [old_words, new_words] = changed_words(&removed, &added);
        for (tone, sign, text, words) in [(Tone::Bad, "-", removed, old_words), (Tone::Good, "+", added, new_words)] {
            for line in printer.paint_lines(tone, &text, &words) {
                writeln!(self.out, "{}{line}", printer.paint(tone, sign))?;
            }
        }
        Ok(())
    }

    fn write_line(&mut self, line: &[u8]) -> io::Result<()> {
        self.in_header = line.starts_with(b"diff ") || (self.in_header && !line.starts_with(b"@@"));
        if let (false, [sign @ (b'-' | b'+'), rest @ ..]) = (self.in_header, line) {
            let side = &mut self.run[usize::from(*sign == b'+')];
            *side += &(printable_line(rest) + "\n");
            return if side.len() > LONGEST_RUN { self.end_run() } else { Ok(()) };
        }
        self.end_run()?;
        let text = printable_line(line);
        let text = match (&self.printer, line.first()) {
            (Some(printer), _) if self.in_header => printer.paint(Tone::Strong, text),
            (Some(printer), Some(b'@')) => printer.paint(Tone::Command, text),
            _ => text,
        };
        writeln!(self.out, "{text}")
    }
}

impl<W: Write> Write for PatchWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.printer.is_none() {
            return self.out.write(bytes);
        }
        for piece in bytes.split_inclusive(|&b| b == b'\n') {
            self.partial.extend(piece);
            if self.partial.pop_if(|last| *last == b'\n').is_some() {
                let line = std::mem::take(&mut self.partial);
                self.write_line(&line)?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.end_run()?;
        self.out.flush()
    }
}
