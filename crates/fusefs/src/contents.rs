//! Reading and writing files. A write to a stored file costs only what is written, however large the file.

use std::fs::File as HostFile;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use neuron_model::BlobId;
use neuron_store_db::SparseReader;
use rustix::fs::{FallocateFlags, SeekFrom, copy_file_range, fallocate, seek};
use rustix::io::{Errno, Result};

use crate::graph::Graph;
use crate::host::errno;
use crate::node::{Body, File, NodeId, Source, Upper};
use crate::view::fault_errno;
use crate::{Change, View};

const SMALL: u64 = 256 << 10;

/// Where a stretch of a file's content comes from.
enum Piece {
    Blob(BlobId),
    File(Arc<HostFile>),
    Held(Arc<Vec<u8>>),
    Zeros,
}

/// How to read part of a file, which can be followed without the graph's lock.
pub struct Recipe(Vec<(Range<u64>, Piece)>);

impl Graph {
    pub fn file(&self, id: NodeId) -> Result<&File> {
        if let Body::File(file) = &self.node(id)?.body { Ok(file) } else { Err(Errno::INVAL) }
    }

    pub fn file_mut(&mut self, id: NodeId) -> Result<&mut File> {
        if let Body::File(file) = &mut self.node_mut(id)?.body { Ok(file) } else { Err(Errno::INVAL) }
    }

    /// Makes a file's content that of `source` alone.
    pub fn set_source(&mut self, id: NodeId, source: Source, source_len: u64) -> Result<()> {
        let old = std::mem::replace(self.file_mut(id)?, File::of(source, source_len));
        self.data.retire(old.upper);
        self.dirty_nodes.insert(id);
        Ok(())
    }

    /// Records that `range` of a file's upper now counts, and that the file reaches at least to `size`.
    fn wrote(&mut self, id: NodeId, range: Range<u64>, size: u64, filled: u64) -> Result<()> {
        let file = self.file_mut(id)?;
        let range = range.start..range.end.min(file.source_len);
        let upper = file.upper.as_mut().ok_or(Errno::IO)?;
        if !range.is_empty() {
            upper.ranges.insert(range);
        }
        upper.filled = upper.filled.saturating_add(filled);
        let data = upper.data;
        self.data.unsynced.insert(data);
        self.modified(id, size)
    }

    /// Writes in memory, if the file is new and stays small, and returns whether it did. Most files that programs
    /// write are such, and making a data file for each would cost as much as all the requests.
    fn hold(&mut self, id: NodeId, offset: u64, bytes: &[u8]) -> Result<bool> {
        let (end, size, file) = (offset + bytes.len() as u64, self.node(id)?.attr.size, self.file(id)?);
        let is_new = size == 0 && file.upper.is_none() && file.source == Source::Empty && self.data.may_hold();
        if end > SMALL || !(is_new || file.held.is_some()) {
            return Ok(false);
        }
        let held = Arc::make_mut(self.file_mut(id)?.held.get_or_insert_default());
        held.resize(size.max(end) as usize, 0);
        held[offset as usize..end as usize].copy_from_slice(bytes);
        self.data.held += end.saturating_sub(size);
        self.modified(id, end).map(|()| true)
    }

    fn modified(&mut self, id: NodeId, size: u64) -> Result<()> {
        let now = self.now();
        let attr = &mut self.touch(id)?.attr;
        (attr.size, attr.mtime, attr.ctime) = (attr.size.max(size), now, now);
        Ok(())
    }
}

impl View {
    pub fn read(&self, id: NodeId, offset: u64, len: usize) -> Result<Vec<u8>> {
        let recipe = self.recipe(&self.graph.lock(), id, offset..offset.saturating_add(len as u64))?;
        self.read_all(recipe)
    }

    pub(crate) fn read_all(&self, recipe: Recipe) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        recipe.0.iter().try_for_each(|(range, piece)| self.fetch(piece, range.clone(), &mut bytes))?;
        Ok(bytes)
    }

    pub(crate) fn recipe(&self, graph: &Graph, id: NodeId, wanted: Range<u64>) -> Result<Recipe> {
        let (file, end) = (graph.file(id)?, wanted.end.min(graph.node(id)?.attr.size));
        let (mut pieces, mut done) = (Vec::new(), wanted.start);
        let upper = file.upper.as_ref().map(|upper| self.files.get(upper.data)).transpose().map_err(errno)?;
        let written = || file.held.clone().map(Piece::Held).or(upper.clone().map(Piece::File)).unwrap_or(Piece::Zeros);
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
        Ok(Recipe(pieces))
    }

    fn fetch(&self, piece: &Piece, range: Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        if let Piece::Blob(blob) = piece {
            return self.store.read_into(*blob, range.start, range.end, out).map_err(fault_errno);
        } else if let Piece::Held(bytes) = piece {
            out.extend_from_slice(bytes.get(range.start as usize..range.end as usize).ok_or(Errno::IO)?);
            return Ok(());
        }
        let start = out.len();
        out.resize(start + (range.end - range.start) as usize, 0);
        let (Piece::File(file), mut done) = (piece, start) else { return Ok(()) };
        while done < out.len() {
            match file.read_at(&mut out[done..], range.start + (done - start) as u64).map_err(errno)? {
                // A borrowed file shrank, or a truncation overtook this read.
                0 => out.truncate(done),
                count => done += count,
            }
        }
        Ok(())
    }

    /// Streams what a recipe describes.
    pub(crate) fn follow(&self, recipe: Recipe) -> impl Read + '_ {
        let mut pieces = recipe.0;
        pieces.reverse();
        Follower { view: self, pieces, file: None, bytes: Vec::new() }
    }

    /// The file's upper, made if it has none.
    pub(crate) fn upper(&self, graph: &mut Graph, id: NodeId) -> Result<Arc<HostFile>> {
        let (file, size) = (graph.file(id)?, graph.node(id)?.attr.size);
        if let Some(upper) = &file.upper {
            return self.files.get(upper.data).map_err(errno);
        }
        let data = graph.data.last + 1;
        let fill = || {
            let upper = self.files.create(data)?;
            if let Source::Host { path, ino } = &file.source {
                copy(&*self.files.host(id, path, *ino)?, &upper, file.source_len)?;
            }
            match &file.held {
                Some(bytes) => upper.write_all_at(bytes, 0)?,
                None if size > 0 => upper.set_len(size)?,
                None => {}
            }
            Ok(upper)
        };
        let upper = fill().inspect_err(|_| self.files.remove([data])).map_err(errno)?;
        graph.data.last = data;
        graph.data.unsynced.insert(data);
        graph.dirty_nodes.insert(id);
        let file = graph.file_mut(id)?;
        let is_copied = matches!(file.source, Source::Host { .. }) || file.held.is_some();
        if is_copied {
            *file = File::default();
        }
        let filled = if is_copied { size } else { 0 };
        file.upper = Some(Box::new(Upper { data, ranges: Default::default(), filled }));
        Ok(upper)
    }

    /// Runs `change` on the file's upper without the graph's lock, then records `range` as written.
    fn change(
        &self,
        id: NodeId,
        range: Range<u64>,
        (size, filled): (u64, u64),
        change: impl FnOnce(&HostFile) -> Result<()>,
    ) -> Result<()> {
        let _writing = self.writing.read();
        let (upper, data) = {
            let mut graph = self.graph.lock();
            graph.check_writable(id)?;
            (self.upper(&mut graph, id)?, graph.file(id)?.upper.as_ref().ok_or(Errno::IO)?.data)
        };
        let changed = self.files.write(data, || Ok(change(&upper)?)).map_err(errno);
        let mut graph = self.graph.lock();
        if changed.is_err() {
            // A write cut short by a full disk must not show when the file is extended later.
            let _ = upper.set_len(graph.node(id)?.attr.size);
        }
        changed.and_then(|()| graph.wrote(id, range, size, filled))
    }

    pub fn write(&self, id: NodeId, offset: u64, bytes: &[u8], drop_set_id: bool) -> Result<()> {
        if drop_set_id {
            self.change_attributes(id, Change { drop_set_id, ..Change::default() })?;
        }
        let end = offset.checked_add(bytes.len() as u64).ok_or(Errno::FBIG)?;
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        if graph.hold(id, offset, bytes)? {
            self.checkpointer.get().filter(|_| graph.data.holds_much()).inspect(|thread| thread.unpark());
            return Ok(());
        }
        drop(graph);
        self.change(id, offset..end, (end, bytes.len() as u64), |upper| {
            upper.write_all_at(bytes, offset).map_err(errno)
        })
    }

    pub fn allocate(&self, id: NodeId, offset: u64, len: u64, flags: FallocateFlags) -> Result<()> {
        let zeroing = FallocateFlags::PUNCH_HOLE | FallocateFlags::ZERO_RANGE;
        if !(zeroing | FallocateFlags::KEEP_SIZE).contains(flags) {
            return Err(Errno::OPNOTSUPP);
        }
        let end = offset.checked_add(len).ok_or(Errno::FBIG)?;
        let zeroed = if flags.intersects(zeroing) { offset..end } else { 0..0 };
        let size = if flags.contains(FallocateFlags::KEEP_SIZE) { 0 } else { end };
        self.change(id, zeroed, (size, len), |upper| fallocate(upper, flags, offset, len))
    }

    pub(crate) fn truncate(&self, graph: &mut Graph, id: NodeId, size: u64) -> Result<()> {
        if size == 0 {
            // A new data file, because the last checkpoint may need the old one.
            graph.set_source(id, Source::Empty, 0)?;
        } else {
            self.upper(graph, id)?.set_len(size).map_err(errno)?;
            let file = graph.file_mut(id)?;
            file.source_len = file.source_len.min(size);
            graph.wrote(id, 0..0, 0, 0)?;
        }
        graph.touch(id)?.attr.size = size;
        Ok(())
    }

    /// The next data or hole at or after `offset`. Only a file that was written afresh has holes.
    pub fn seek(&self, id: NodeId, offset: u64, hole: bool) -> Result<u64> {
        let graph = self.graph.lock();
        let (file, size) = (graph.file(id)?, graph.node(id)?.attr.size);
        match &file.upper {
            _ if offset >= size => Err(Errno::NXIO),
            Some(upper) if file.source_len == 0 => seek(
                &*self.files.get(upper.data).map_err(errno)?,
                if hole { SeekFrom::Hole(offset) } else { SeekFrom::Data(offset) },
            ),
            _ => Ok(if hole { size } else { offset }),
        }
    }
}

/// Lets the filesystem share or copy the blocks if it can, and leaves holes as they are. Offsets are explicit because
/// both descriptors are shared.
fn copy(from: &HostFile, to: &HostFile, len: u64) -> io::Result<()> {
    let (mut read, mut buffer) = (0, Vec::new());
    while read < len {
        match seek(from, SeekFrom::Data(read)) {
            Ok(data) => read = data.min(len),
            // No data follows.
            Err(Errno::NXIO) => break,
            // The filesystem cannot tell.
            Err(_) => {}
        }
        let (most, mut written) = ((len - read).min(1 << 20) as usize, read);
        let count = copy_file_range(from, Some(&mut read), to, Some(&mut written), most).or_else(|_| {
            buffer.resize(most, 0);
            let count = from.read_at(&mut buffer, read)?;
            to.write_all_at(&buffer[..count], read)?;
            read += count as u64;
            Ok::<_, io::Error>(count)
        })?;
        if count == 0 {
            break;
        }
    }
    Ok(())
}

struct Follower<'a> {
    view: &'a View,
    /// What is still to come, last first.
    pieces: Vec<(Range<u64>, Piece)>,
    /// The piece that is being read, if it is part of a file.
    file: Option<SparseReader<Arc<HostFile>>>,
    bytes: Vec<u8>,
}

impl Read for Follower<'_> {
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
