//! A writer that keeps only the start or the end of a long text, so that a reply to an agent stays small.

use std::collections::VecDeque;
use std::io::{self, Write};

const ROOM: usize = 32 << 10;

#[derive(Clone, Copy)]
pub enum Keep {
    Start,
    End,
}

pub struct Excerpt {
    bytes: VecDeque<u8>,
    keep: Keep,
    is_cut: bool,
}

impl Excerpt {
    pub fn new(keep: Keep) -> Self {
        Self { bytes: VecDeque::new(), keep, is_cut: false }
    }

    pub fn into_text(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        match self.keep {
            _ if !self.is_cut => text.into(),
            Keep::Start => format!("{text}\n[cut short]"),
            Keep::End => format!("[the start is cut off]\n{text}"),
        }
    }
}

impl Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend(bytes);
        if self.bytes.len() > ROOM {
            self.is_cut = true;
            match self.keep {
                Keep::Start => self.bytes.truncate(ROOM),
                Keep::End => drop(self.bytes.drain(..self.bytes.len() - ROOM)),
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
