//! The end of what a provider has printed.

use std::collections::VecDeque;

use neuron_model::api::OutputDoc;
use neuron_model::{Output, TurnId};

/// How many bytes of a provider's output are kept.
const KEPT: usize = 1 << 20;
/// The most bytes that one request gets.
const PIECE: usize = 256 << 10;

#[derive(Default)]
pub struct OutputTail {
    /// The offset of the first kept byte in the whole output.
    start: u64,
    bytes: VecDeque<u8>,
}

impl From<Output> for OutputTail {
    fn from(Output { start, bytes }: Output) -> Self {
        Self { start, bytes: bytes.to_vec().into() }
    }
}

impl OutputTail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let dropped = self.bytes.len().saturating_sub(KEPT);
        self.bytes.drain(..dropped);
        self.start += dropped as u64;
    }

    /// `None` if nothing has been printed.
    pub fn to_record(&self) -> Option<Output> {
        (!self.bytes.is_empty()).then(|| Output { start: self.start, bytes: Vec::from(self.bytes.clone()).into() })
    }

    /// One piece from the offset `from`. It is `done` if it reaches the end of what has been printed so far.
    pub fn read(&self, turn: TurnId, from: u64) -> OutputDoc {
        let end = self.start + self.bytes.len() as u64;
        let start = from.clamp(self.start, end);
        let output: Vec<u8> = self.bytes.range((start - self.start) as usize..).take(PIECE).copied().collect();
        let next = start + output.len() as u64;
        OutputDoc { turn: Some(turn), start, output: output.into(), next, done: next == end }
    }
}
