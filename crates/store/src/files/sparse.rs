//! Reads and writes sparse files without moving their holes through the disk or the page cache.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};

use rustix::fs::{SeekFrom, seek};
use rustix::io::Errno;

static ZEROS: [u8; 64 << 10] = [0; 64 << 10];

/// Looking for holes in less than this costs more than reading them.
const WORTH_LOOKING: u64 = 1 << 20;

pub(crate) fn is_zeros(bytes: &[u8]) -> bool {
    bytes.chunks(ZEROS.len()).all(|piece| piece == &ZEROS[..piece.len()])
}

/// Reads a range of a file, or as much of it as the file has. It never reads at the descriptor's offset, but may move it.
pub struct SparseReader<F> {
    file: F,
    unread: Range<u64>,
    /// Where the hole or the data that `unread` starts in ends.
    run_end: u64,
    is_in_hole: bool,
}

impl<F: std::borrow::Borrow<File>> SparseReader<F> {
    pub fn new(file: F, range: Range<u64>) -> Self {
        let looks_sparse = || file.borrow().metadata().is_ok_and(|about| about.blocks() * 512 < about.len());
        let has_holes = range.end.saturating_sub(range.start) >= WORTH_LOOKING && looks_sparse();
        Self { run_end: if has_holes { range.start } else { range.end }, file, unread: range, is_in_hole: false }
    }

    fn find_run(&mut self) -> io::Result<()> {
        let (file, start) = (self.file.borrow(), self.unread.start);
        (self.is_in_hole, self.run_end) = match seek(file, SeekFrom::Data(start)) {
            Ok(data) if data > start => (true, data),
            Ok(_) => (false, seek(file, SeekFrom::Hole(start)).ok().filter(|&hole| hole > start).unwrap_or(u64::MAX)),
            // No data follows.
            Err(Errno::NXIO) => (true, file.metadata()?.len().max(start)),
            // The filesystem cannot tell.
            Err(_) => (false, u64::MAX),
        };
        Ok(())
    }
}

impl<F: std::borrow::Borrow<File>> Read for SparseReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            return Ok(0);
        }
        if self.unread.start >= self.run_end {
            self.find_run()?;
        }
        let left = self.run_end.min(self.unread.end) - self.unread.start;
        let len = left.min(buffer.len() as u64) as usize;
        let count = if self.is_in_hole {
            for piece in buffer[..len].chunks_mut(ZEROS.len()) {
                piece.copy_from_slice(&ZEROS[..piece.len()]);
            }
            len
        } else {
            self.file.borrow().read_at(&mut buffer[..len], self.unread.start)?
        };
        self.unread.start += count as u64;
        Ok(count)
    }
}

/// Fills the empty `file` with all that `source` gives. A long piece of zeros becomes a hole.
pub fn write_sparsely(mut source: impl BufRead, file: &File) -> io::Result<()> {
    let (mut offset, mut written_to) = (0, 0);
    while let piece @ [_, ..] = source.fill_buf()? {
        let len = piece.len();
        if len < ZEROS.len() || !is_zeros(piece) {
            file.write_all_at(piece, offset)?;
            written_to = offset + len as u64;
        }
        offset += len as u64;
        source.consume(len);
    }
    if written_to < offset { file.set_len(offset) } else { Ok(()) }
}
