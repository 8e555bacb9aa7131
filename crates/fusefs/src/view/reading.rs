//! Reading files, whose content may be spread over a blob, a data file, the host's file and memory.

use std::fs::File as HostFile;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use neuron_model::BlobId;
use neuron_store_db::SparseReader;
use rustix::fs::{SeekFrom, seek};
use rustix::io::{Errno, Result};

use crate::graph::node::{NodeId, Source};
use crate::graph::table::Graph;
use crate::view::errors::{errno, fault_errno};
use crate::view::state::View;

/// What `lseek` looks for in a sparse file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    Data,
    Hole,
}

/// Where a range of a file's content comes from.
enum Piece {
    Blob(BlobId),
    File(Arc<HostFile>),
    Buffer(Arc<Vec<u8>>),
    Zeros,
}

/// How to read part of a file, which can be done without the graph's lock.
pub struct ReadPlan(Vec<(Range<u64>, Piece)>);

impl View {
    pub fn read(&self, id: NodeId, offset: u64, len: usize) -> Result<Vec<u8>> {
        let plan = self.plan_read(&self.graph.lock(), id, offset..offset.saturating_add(len as u64))?;
        self.read_all(plan)
    }

    pub(crate) fn read_all(&self, plan: ReadPlan) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        plan.0.iter().try_for_each(|(range, piece)| self.fetch(piece, range.clone(), &mut bytes))?;
        Ok(bytes)
    }

    pub(crate) fn plan_read(&self, graph: &Graph, id: NodeId, wanted: Range<u64>) -> Result<ReadPlan> {
        let node = graph.node_or_listed(id)?;
        let (file, end) = (node.file()?, wanted.end.min(node.attr.size));
        let (mut pieces, mut done) = (Vec::new(), wanted.start);
        let upper = file.upper.as_ref().map(|upper| self.files.get(upper.data)).transpose().map_err(errno)?;
        let written =
            || file.buffered.clone().map(Piece::Buffer).or(upper.clone().map(Piece::File)).unwrap_or(Piece::Zeros);
        let sourced = done..end.min(file.source_len);
        let gaps = match &file.upper {
            _ if sourced.is_empty() => Vec::new(),
            Some(upper) => upper.ranges.gaps(&sourced).collect(),
            None => vec![sourced],
        };
        for gap in gaps {
            let source = match &file.source {
                Source::Empty => Piece::Zeros,
                Source::Blob(blob) => Piece::Blob(*blob),
                Source::Host { path, ino } => Piece::File(self.files.host(id, path, *ino).map_err(errno)?),
            };
            pieces.extend([(done..gap.start, written()), (gap.clone(), source)]);
            done = gap.end;
        }
        pieces.push((done..end, written()));
        pieces.retain(|(range, _)| !range.is_empty());
        Ok(ReadPlan(pieces))
    }

    /// Appends `range` of `piece` to `out`.
    fn fetch(&self, piece: &Piece, range: Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        if let Piece::Blob(blob) = piece {
            return self.store.read_into(*blob, range.start, range.end, out).map_err(fault_errno);
        }
        if let Piece::Buffer(bytes) = piece {
            out.extend_from_slice(bytes.get(range.start as usize..range.end as usize).ok_or(Errno::IO)?);
            return Ok(());
        }
        let start = out.len();
        out.resize(start + (range.end - range.start) as usize, 0);
        let Piece::File(file) = piece else { return Ok(()) };
        let mut done = start;
        while done < out.len() {
            match file.read_at(&mut out[done..], range.start + (done - start) as u64).map_err(errno)? {
                // A borrowed file shrank, or a truncation overtook this read.
                0 => out.truncate(done),
                count => done += count,
            }
        }
        Ok(())
    }

    /// Streams what a plan describes.
    pub(crate) fn reader(&self, plan: ReadPlan) -> impl Read + '_ {
        let mut pieces = plan.0;
        pieces.reverse();
        PlanReader { view: self, pieces, file: None, bytes: Vec::new() }
    }

    /// The next data or hole at or after `offset`. Only a file that was written afresh has holes.
    pub fn seek_to(&self, id: NodeId, offset: u64, wanted: Seek) -> Result<u64> {
        let graph = self.graph.lock();
        let node = graph.node_or_listed(id)?;
        let (file, size) = (node.file()?, node.attr.size);
        match &file.upper {
            _ if offset >= size => Err(Errno::NXIO),
            Some(upper) if file.source_len == 0 => seek(
                &*self.files.get(upper.data).map_err(errno)?,
                if wanted == Seek::Hole { SeekFrom::Hole(offset) } else { SeekFrom::Data(offset) },
            ),
            _ => Ok(if wanted == Seek::Hole { size } else { offset }),
        }
    }
}

struct PlanReader<'a> {
    view: &'a View,
    /// What is still to come, last first.
    pieces: Vec<(Range<u64>, Piece)>,
    /// The piece that is being read, if it is part of a file.
    file: Option<SparseReader<Arc<HostFile>>>,
    bytes: Vec<u8>,
}

impl Read for PlanReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(file) = &mut self.file {
                match file.read(buffer)? {
                    0 if !buffer.is_empty() => self.file = None,
                    count => return Ok(count),
                }
            }
            let Some((range, piece)) = self.pieces.last_mut() else { return Ok(0) };
            if let Piece::File(file) = piece {
                self.file = Some(SparseReader::new(file.clone(), range.clone()));
                self.pieces.pop();
                continue;
            }
            let end = range.end.min(range.start + buffer.len() as u64);
            self.bytes.clear();
            self.view.fetch(piece, range.start..end, &mut self.bytes)?;
            range.start = end;
            self.pieces.pop_if(|(range, _)| range.is_empty());
            return self.bytes.as_slice().read(buffer);
        }
    }
}
