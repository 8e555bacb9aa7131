//! Writing files. A write to a stored file costs only what is written, however large the file.

use std::fs::File as HostFile;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::{Errno, Result};

use crate::graph::node::{File, NodeId, Source, Upper};
use crate::graph::table::Graph;
use crate::view::data_files::copy;
use crate::view::errors::errno;
use crate::view::state::View;
use crate::view::write_behind::FailedWrite;

/// A new file of up to this size is buffered in memory until the next checkpoint.
const LARGEST_BUFFERED: u64 = 256 << 10;

impl Graph {
    /// The data file of a file that may be written and is `len` bytes long.
    fn data_to_append_to(&mut self, id: NodeId, len: u64) -> Option<u64> {
        self.check_writable(id).ok()?;
        let node = self.node(id).ok().filter(|node| node.attr.size == len)?;
        Some(node.file().ok()?.upper.as_ref()?.data)
    }

    /// Records that `range` of a file's upper now counts, that the file reaches at least to `size`, and that up to
    /// `filled` more bytes of it are not holes.
    fn note_written(&mut self, id: NodeId, range: Range<u64>, size: u64, filled: u64) -> Result<()> {
        let file = self.file_mut(id)?;
        let range = range.start..range.end.min(file.source_len);
        let upper = file.upper.as_mut().ok_or(Errno::IO)?;
        if !range.is_empty() {
            upper.ranges.insert(range);
        }
        upper.filled = upper.filled.saturating_add(filled);
        let data = upper.data;
        self.data.unsynced.insert(data);
        self.mark_modified(id, size)
    }

    /// Whether a write that ends at `end` can go to memory, because the file is new and stays small. Most files that
    /// programs write are such, and making a data file for each would cost as much as all the requests.
    fn can_buffer(&self, id: NodeId, end: u64) -> Result<bool> {
        let (size, file) = (self.node(id)?.attr.size, self.file(id)?);
        let is_new = size == 0 && file.upper.is_none() && file.source == Source::Empty;
        Ok(end <= LARGEST_BUFFERED && (file.buffered.is_some() || (is_new && self.data.has_room_to_buffer())))
    }

    fn buffer(&mut self, id: NodeId, offset: u64, bytes: &[u8]) -> Result<()> {
        let (end, size) = (offset + bytes.len() as u64, self.node(id)?.attr.size);
        let buffered = Arc::make_mut(self.file_mut(id)?.buffered.get_or_insert_default());
        // Doubling the capacity would take up to twice the memory that is counted.
        buffered.reserve_exact((size.max(end) as usize).saturating_sub(buffered.len()));
        buffered.resize(size.max(end) as usize, 0);
        buffered[offset as usize..end as usize].copy_from_slice(bytes);
        self.data.buffered += end.saturating_sub(size);
        self.mark_modified(id, end)
    }

    fn mark_modified(&mut self, id: NodeId, size: u64) -> Result<()> {
        let now = self.now();
        let attr = &mut self.touch(id)?.attr;
        attr.size = attr.size.max(size);
        (attr.mtime, attr.ctime) = (now, now);
        Ok(())
    }
}

impl View {
    /// Gives a borrowed file an upper with all of its content. The file may be large, so the graph is not locked during
    /// the copy, and the rest of the view goes on answering.
    pub(crate) fn copy_if_borrowed(&self, id: NodeId) -> Result<()> {
        if !self.graph.lock().is_borrowed_file(id) {
            return Ok(());
        }
        let _writing = self.writing.read();
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        let &File { source: Source::Host { ref path, ino }, source_len: len, .. } = graph.file(id)? else {
            return Ok(());
        };
        let (original, data) = (self.files.host(id, path, ino).map_err(errno)?, graph.data.last + 1);
        // From here on, a lookup does not replace the node when the person's file changes.
        graph.touch(id)?;
        let upper = self.files.create(data).map_err(errno)?;
        graph.data.last = data;
        drop(graph);

        let copied = self.files.write(data, || copy(&original, &upper, len).and_then(|()| upper.set_len(len)));
        let mut graph = self.graph.lock();
        // Meanwhile another request may have copied or emptied the file.
        if copied.is_err() || !graph.is_borrowed_file(id) {
            drop(graph);
            self.files.remove([data]);
            return copied.map_err(errno);
        }
        let upper = Some(Box::new(Upper { data, ranges: Default::default(), filled: len }));
        *graph.file_mut(id)? = File { upper, ..File::default() };
        graph.data.unsynced.insert(data);
        graph.dirty_nodes.insert(id);
        Ok(())
    }

    /// The file's upper, made if it has none. A borrowed file must have been through [`Self::copy_if_borrowed`].
    pub(crate) fn upper(&self, graph: &mut Graph, id: NodeId) -> Result<Arc<HostFile>> {
        let (file, size) = (graph.file(id)?, graph.node(id)?.attr.size);
        if let Some(upper) = &file.upper {
            return self.files.get(upper.data).map_err(errno);
        }
        if graph.is_borrowed_file(id) {
            return Err(Errno::STALE);
        }
        let data = graph.data.last + 1;
        let fill = || {
            let upper = self.files.create(data)?;
            match &file.buffered {
                Some(bytes) => upper.write_all_at(bytes, 0)?,
                None if size > 0 => upper.set_len(size)?,
                None => {}
            }
            Ok(upper)
        };
        let upper = match fill() {
            Ok(upper) => upper,
            Err(error) => {
                self.files.remove([data]);
                return Err(errno(error));
            }
        };
        graph.data.last = data;
        graph.data.unsynced.insert(data);
        graph.dirty_nodes.insert(id);
        let file = graph.file_mut(id)?;
        let is_copied = file.buffered.is_some();
        if is_copied {
            *file = File::default();
        }
        let filled = if is_copied { size } else { 0 };
        file.upper = Some(Box::new(Upper { data, ranges: Default::default(), filled }));
        Ok(upper)
    }

    /// Runs `change` on the file's upper without the graph's lock, then records it with [`Graph::note_written`].
    fn change(
        &self,
        id: NodeId,
        range: Range<u64>,
        (size, filled): (u64, u64),
        change: impl FnOnce(&HostFile) -> Result<()>,
    ) -> Result<()> {
        self.copy_if_borrowed(id)?;
        if !range.is_empty() {
            self.spare_kept_bytes(id, range.start)?;
        }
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
        changed.and_then(|()| graph.note_written(id, range, size, filled))
    }

    pub fn write_at(&self, id: NodeId, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset.checked_add(bytes.len() as u64).ok_or(Errno::FBIG)?;
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        if graph.can_buffer(id, end)? {
            graph.buffer(id, offset, bytes)?;
            if graph.data.needs_early_checkpoint()
                && let Some(checkpointer) = self.checkpointer.get()
            {
                checkpointer.unpark();
            }
            return Ok(());
        }
        drop(graph);
        self.change(id, offset..end, (end, bytes.len() as u64), |upper| {
            upper.write_all_at(bytes, offset).map_err(errno)
        })
    }

    /// As [`Self::write_at`], with the result given to `answer`. An append is answered as soon as the disk has reserved
    /// room for it, so that the program prepares its next write while this one is copied.
    pub fn write_behind(&self, id: NodeId, offset: u64, bytes: &[u8], answer: impl FnOnce(Result<()>)) {
        let writing = self.writing.read();
        let len = bytes.len() as u64;
        let begin = || {
            let (end, data) = (offset.checked_add(len)?, self.graph.lock().data_to_append_to(id, offset)?);
            // This waits for the previous append, so the graph must not be locked.
            let file = self.files.get(data).ok()?;
            self.files.write(data, || Ok(fallocate(&*file, FallocateFlags::KEEP_SIZE, offset, len)?)).ok()?;
            let mut graph = self.graph.lock();
            graph.data_to_append_to(id, offset).filter(|&now| now == data)?;
            let under_way = self.files.behind.begin(data)?;
            graph.note_written(id, offset..end, end, len).ok()?;
            Some((data, file, under_way))
        };
        let Some((data, file, mut under_way)) = begin() else {
            drop(writing);
            return answer(self.write_at(id, offset, bytes));
        };
        answer(Ok(()));
        if self.files.write(data, || file.write_all_at(bytes, offset)).is_err() {
            *under_way = Some(FailedWrite { data, file, offset, bytes: bytes.to_vec() });
        }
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
            graph.note_written(id, 0..0, 0, 0)?;
        }
        graph.touch(id)?.attr.size = size;
        Ok(())
    }
}
