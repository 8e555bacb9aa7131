//! Append-only files of records. A pack is written by one run of one process and never appended to again, so a torn
//! tail stays a tail.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::num::NonZeroU64;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use neuron_model::{At, Result};
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use rustix::fs::{Advice, FallocateFlags, fadvise, fallocate, fstatvfs};
use serde::{Deserialize, Serialize};

use super::disk::{Disk, DiskStep};
use super::reserve::HEADROOM;

const PACK_SIZE: u64 = 64 << 20;
/// Writeback is started this often, so that it overlaps with hashing instead of waiting for the commit.
const WRITEBACK_STEP: u64 = 8 << 20;

/// Where a record is in the packs. The order of the fields is part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub pack: u32,
    pub offset: u64,
    pub len: u32,
    /// Whether the record is a list of chunks, so that collection need not read it to know.
    pub is_list: bool,
}

/// The outcome of [`Packs::punch_around`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Punching {
    Done,
    /// The filesystem did not make a hole, so dead bytes are still in the pack.
    Unsupported,
}

pub struct Packs {
    directory: PathBuf,
    disk: Disk,
    readers: Cache<u32, Arc<File>>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    number: u32,
    file: Option<Arc<File>>,
    len: u64,
    /// The packs that have been written since the last sync, each with its number.
    unsynced: Vec<(u32, Arc<File>)>,
    directory_unsynced: bool,
}

impl Packs {
    pub fn open(directory: PathBuf, disk: Disk) -> Result<Self> {
        if !directory.exists() {
            fs::create_dir(&directory).at("create", &directory)?;
            File::open(directory.join("..")).and_then(|home| home.sync_all()).at("sync", &directory)?;
        }
        let packs = Self { directory, disk, readers: Cache::new(256), writer: Mutex::default() };
        packs.writer.lock().number = packs.numbers()?.pop().unwrap_or(0);
        Ok(packs)
    }

    /// The number of every pack, in ascending order.
    pub fn numbers(&self) -> Result<Vec<u32>> {
        let names = fs::read_dir(&self.directory).at("list", &self.directory)?.flatten().map(|entry| entry.file_name());
        let mut numbers: Vec<u32> =
            names.filter_map(|name| name.to_str()?.strip_suffix(".pack")?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Ends the pack being written, and returns the greatest number so far.
    pub fn close_current(&self) -> u32 {
        let mut writer = self.writer.lock();
        writer.file = None;
        writer.number
    }

    fn metadata(&self, number: u32) -> Result<fs::Metadata> {
        fs::metadata(self.path(number)).at("inspect", self.path(number))
    }

    pub fn len(&self, number: u32) -> Result<u64> {
        Ok(self.metadata(number)?.len())
    }

    /// The disk space that a pack takes. Holes take none.
    pub fn disk_usage(&self, number: u32) -> Result<u64> {
        Ok(self.metadata(number)?.blocks() * 512)
    }

    pub fn remove(&self, number: u32) -> Result<()> {
        let path = self.path(number);
        self.disk.run(|| DiskStep::Remove(path.clone()), || fs::remove_file(&path)).at("remove", &path)?;
        self.readers.remove(&number);
        Ok(())
    }

    /// Turns everything in a pack but the `kept` records, which are in order, into holes. That needs no copying and no
    /// free space.
    pub fn punch_around(&self, number: u32, kept: impl Iterator<Item = Place>) -> Result<Punching> {
        let (path, mut done) = (self.path(number), 0);
        let file = File::options().write(true).open(&path).at("open", &path)?;
        for Place { offset, len, .. } in kept {
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let punch = || Ok(fallocate(&file, flags, done, offset - done)?);
            if offset > done && self.disk.run(|| DiskStep::Write(path.clone()), punch).is_err() {
                return Ok(Punching::Unsupported);
            }
            done = offset + u64::from(len);
        }
        if done < self.len(number)? {
            self.disk.run(|| DiskStep::Write(path.clone()), || file.set_len(done)).at("shorten", &path)?;
        }
        Ok(Punching::Done)
    }

    fn path(&self, number: u32) -> PathBuf {
        self.directory.join(format!("{number:08}.pack"))
    }

    pub fn append(&self, record: &[u8]) -> Result<Place> {
        let mut writer = self.writer.lock();
        let file = match &writer.file {
            Some(file) if writer.len < PACK_SIZE => file.clone(),
            _ => self.start_pack(&mut writer)?,
        };
        let (offset, end) = (writer.len, writer.len + record.len() as u64);
        let write = || check_room(&file, record.len() as u64).and_then(|()| file.write_all_at(record, offset));
        let written = self.disk.run(|| DiskStep::Write(self.path(writer.number)), write);
        if written.is_err() {
            // Give back what a full disk let through. If this fails too, the next record overwrites it.
            let _ = file.set_len(offset);
            written.at("write to the store", self.path(writer.number))?;
        }
        writer.len = end;
        let number = writer.number;
        if writer.unsynced.last().is_none_or(|(last, _)| *last != number) {
            writer.unsynced.push((number, file.clone()));
        }
        let place = Place { pack: number, offset, len: record.len() as u32, is_list: false };
        drop(writer);
        if offset / WRITEBACK_STEP != end / WRITEBACK_STEP {
            // This starts writing dirty pages and leaves them cached; it drops only pages that are already clean.
            let from = offset / WRITEBACK_STEP * WRITEBACK_STEP;
            let _ = fadvise(&*file, from, NonZeroU64::new(end - from), Advice::DontNeed);
        }
        Ok(place)
    }

    fn start_pack(&self, writer: &mut Writer) -> Result<Arc<File>> {
        let path = self.path(writer.number + 1);
        let create = || File::options().write(true).create_new(true).mode(0o600).open(&path);
        let file = Arc::new(self.disk.run(|| DiskStep::Create(path.clone()), create).at("create", &path)?);
        writer.number += 1;
        writer.file = Some(file.clone());
        writer.len = 0;
        writer.directory_unsynced = true;
        Ok(file)
    }

    /// Makes every record appended so far durable.
    pub fn sync(&self) -> Result<()> {
        let (files, directory_unsynced) = {
            let mut writer = self.writer.lock();
            (std::mem::take(&mut writer.unsynced), std::mem::take(&mut writer.directory_unsynced))
        };
        for (number, file) in files {
            let synced = self.disk.run(|| DiskStep::SyncFile(self.path(number)), || file.sync_data());
            synced.at("sync a pack in", &self.directory)?;
        }
        if directory_unsynced {
            let sync = || File::open(&self.directory)?.sync_all();
            self.disk.run(|| DiskStep::SyncDirectory(self.directory.clone()), sync).at("sync", &self.directory)?;
        }
        Ok(())
    }

    /// The bytes at `place`. `None` if the pack is gone or too short.
    pub fn read(&self, place: Place) -> Result<Option<Vec<u8>>> {
        let mut record = vec![0; place.len as usize];
        let file = self.readers.get_or_insert_with(&place.pack, || File::open(self.path(place.pack)).map(Arc::new));
        match file.and_then(|file| file.read_exact_at(&mut record, place.offset)) {
            Ok(()) => Ok(Some(record)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => Ok(None),
            Err(error) => Err(error).at("read", self.path(place.pack)),
        }
    }
}

fn check_room(file: &File, wanted: u64) -> io::Result<()> {
    let disk = fstatvfs(file)?;
    // Some filesystems report no size at all.
    let full = disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < wanted + HEADROOM;
    if full { Err(rustix::io::Errno::NOSPC.into()) } else { Ok(()) }
}
