//! Cuts a stream into chunks by its content, with FastCDC.

use std::io::{self, Read};

use fastcdc::v2020::FastCDC;

use crate::files::sparse::is_zeros;

/// FastCDC's limits on the length of a chunk. Content no longer than the greatest stays whole.
#[derive(Clone, Copy)]
pub struct ChunkSizes {
    least: usize,
    usual: usize,
    pub greatest: usize,
}

pub const FILES: ChunkSizes = ChunkSizes { least: 64 << 10, usual: 128 << 10, greatest: 384 << 10 };
/// Every turn rewrites the trees above its files, so trees are cut finely.
pub const TREES: ChunkSizes = ChunkSizes { least: 1 << 10, usual: 2 << 10, greatest: 8 << 10 };

pub enum Chunk<'a> {
    Data(&'a [u8]),
    /// A chunk of the greatest length that has only zeros. All of a stream's such chunks are the same.
    Zeros(&'a [u8]),
}

pub struct Chunker<R> {
    source: R,
    sizes: ChunkSizes,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read and not yet given out.
    start: usize,
    end: usize,
    is_at_end: bool,
}

impl<R: Read> Chunker<R> {
    pub fn new(source: R, sizes: ChunkSizes) -> Self {
        Self { source, sizes, buffer: vec![0; 2 * sizes.greatest], start: 0, end: 0, is_at_end: false }
    }

    pub fn next_chunk(&mut self) -> io::Result<Option<Chunk<'_>>> {
        let ChunkSizes { least, usual, greatest } = self.sizes;
        if self.end - self.start < greatest {
            self.refill()?;
        }
        let window = &self.buffer[self.start..self.end.min(self.start + greatest)];
        if window.is_empty() {
            return Ok(None);
        }
        // FastCDC finds no cut in zeros either, but only after it has hashed every byte.
        if window.len() == greatest && is_zeros(window) {
            self.start += greatest;
            return Ok(Some(Chunk::Zeros(window)));
        }
        let (_, len) = FastCDC::new(window, least, usual, greatest).cut(0, window.len());
        self.start += len;
        Ok(Some(Chunk::Data(&window[..len])))
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= self.start;
        self.start = 0;
        while !self.is_at_end && self.end < self.buffer.len() {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.is_at_end = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Earlier versions cut with the library's own stream, and what they stored must still be found.
    #[test]
    fn cuts_fall_where_the_librarys_stream_puts_them() {
        for sizes @ ChunkSizes { least, usual, greatest } in [FILES, TREES] {
            let mut bytes = vec![0; 20 * greatest + 123];
            fastrand::Rng::with_seed(1).fill(&mut bytes);
            bytes[3 * greatest + 7..9 * greatest].fill(0);
            let expected = fastcdc::v2020::StreamCDC::new(&bytes[..], least, usual, greatest);
            let expected: Vec<_> = expected.map(|chunk| chunk.unwrap().length).collect();

            let (mut chunker, mut lengths, mut zeros) = (Chunker::new(&bytes[..], sizes), Vec::new(), 0);
            while let Some(chunk) = chunker.next_chunk().unwrap() {
                zeros += usize::from(matches!(chunk, Chunk::Zeros(_)));
                let (Chunk::Data(data) | Chunk::Zeros(data)) = chunk;
                lengths.push(data.len());
            }
            assert_eq!(lengths, expected);
            assert!(zeros >= 4);
        }
    }
}
