//! The turn file. `docs/format.md` describes it. Nothing in one is trusted: each size is bounded before it is read, and each
//! file's content is checked against its hash.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{BlobId, Bytes, Cancellation, Entry, ExceededLimit, Fault, Leaf, RelPath};
use neuron_store_db::{Store, Trust};
use neuron_worktree::{Limits, MAX_DEPTH, is_metadata_name};
use serde::{Deserialize, Serialize};

use crate::base::Answer;

const SIGNATURE: &[u8] = b"neuron-store turn ";
const VERSION: &[u8] = b"1\n";

/// This is enough for about half a million changed files.
const LARGEST_DESCRIPTION: u64 = 128 << 20;
const LONGEST_NAME: usize = 255;
/// The longest target of a symbolic link.
const LONGEST_TARGET: usize = 4095;
const MOST_REPOSITORIES: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub message: String,
    /// Sorted by path.
    pub changes: Vec<Change>,
    pub repositories: Vec<Repository>,
    /// The dependency directories that the turn would have applied. They stay behind.
    pub dependencies: Vec<RelPath>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub path: RelPath,
    pub before: Option<Leaf>,
    pub after: Option<Leaf>,
}

/// Files of a git directory, each with its hash and its size.
pub type GitFiles = Vec<(RelPath, BlobId, u64)>;

#[derive(Serialize, Deserialize)]
pub struct Repository {
    /// The working directory.
    pub path: RelPath,
    pub is_sha256: bool,
    /// `None` if the turn made the repository.
    pub before: Option<GitFiles>,
    pub after: GitFiles,
}

impl Description {
    /// The hash and the size of every file that is named. Some may come more than once.
    fn named_files(&self) -> impl Iterator<Item = (BlobId, u64)> {
        let leaves = self.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        let of_project = leaves.filter_map(|leaf| match *leaf {
            Leaf::File { blob, size, .. } => Some((blob, size)),
            _ => None,
        });
        let of_git =
            self.repositories.iter().flat_map(|repository| repository.before.iter().flatten().chain(&repository.after));
        of_project.chain(of_git.map(|&(_, blob, size)| (blob, size)))
    }

    /// The files whose content follows the description, in that order.
    pub fn contents(&self) -> BTreeMap<BlobId, u64> {
        self.named_files().collect()
    }

    /// The same files, as the entries that must stay in the store while the turn file is written or imported.
    pub fn entries(&self) -> Vec<Entry> {
        self.contents().into_iter().map(|(blob, size)| Entry::File { blob, size, mode: 0 }).collect()
    }

    /// Says what is wrong with a description that no turn could have.
    fn check(&self) -> Result<(), String> {
        let contents = self.contents();
        if self.named_files().any(|(blob, size)| contents[&blob] != size) {
            return Err("it gives one file two sizes".into());
        }
        if !self.changes.is_sorted_by(|a, b| a.path < b.path) {
            return Err("its paths are repeated or out of order".into());
        }
        let by_path: HashMap<_, _> = self.changes.iter().map(|change| (&change.path, change)).collect();
        for Change { path, before, after } in &self.changes {
            check_project_path(path)?;
            if path.is_root() || before == after || !before.iter().chain(after).all(is_possible) {
                return Err(format!("its change to '{path}' is impossible"));
            }
            let can_hold =
                |own: &Option<Leaf>, above: &Option<Leaf>| own.is_none() || above.as_ref().is_some_and(Leaf::is_dir);
            if let Some(above) = path.ancestors().find_map(|dir| by_path.get(&dir))
                && !(can_hold(before, &above.before) && can_hold(after, &above.after))
            {
                return Err(format!("'{path}' lies in '{}', which is not a directory", above.path));
            }
        }
        if self.repositories.len() > MOST_REPOSITORIES || !self.repositories.is_sorted_by(|a, b| a.path < b.path) {
            return Err("its repositories are too many, repeated or out of order".into());
        }
        for Repository { path, before, after, .. } in &self.repositories {
            check_project_path(path)?;
            before.iter().flatten().chain(after).try_for_each(|(file, ..)| check_length(file))?;
        }
        self.dependencies.iter().try_for_each(check_length)
    }
}

fn check_length(path: &RelPath) -> Result<(), String> {
    let is_too_long = path.components().count() > MAX_DEPTH || path.components().any(|name| name.len() > LONGEST_NAME);
    if is_too_long { Err(format!("the path '{:.200}' is too long", path.to_string())) } else { Ok(()) }
}

fn check_project_path(path: &RelPath) -> Result<(), String> {
    check_length(path)?;
    // Some filesystems ignore case, and some ignore dots and spaces at the end of a name.
    let is_metadata = |name: &[u8]| {
        is_metadata_name(String::from_utf8_lossy(name).to_lowercase().trim_end_matches(['.', ' ']).as_bytes())
    };
    if path.components().any(is_metadata) { Err(format!("'{path}' is version-control metadata")) } else { Ok(()) }
}

fn is_possible(leaf: &Leaf) -> bool {
    match leaf {
        Leaf::File { mode, .. } | Leaf::Dir { mode } => *mode <= 0o7777,
        Leaf::Symlink { target } => (1..=LONGEST_TARGET).contains(&target.len()) && !target.contains(&0),
    }
}

/// The description as one line of the file. This fails for one that [`read`] would refuse.
pub fn encode(description: &Description) -> Result<Vec<u8>, String> {
    description.check()?;
    let mut line = serde_json::to_vec(description).map_err(|error| error.to_string())?;
    line.push(b'\n');
    if line.len() as u64 > LARGEST_DESCRIPTION { Err("it changes too many files".into()) } else { Ok(line) }
}

/// `line` is what [`encode`] made of `description`.
pub fn write(store: &Store, description: &Description, line: &[u8], out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&[SIGNATURE, VERSION].concat())?;
    let mut body = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    body.include_checksum(true)?;
    body.write_all(line)?;
    for blob in description.contents().into_keys() {
        store.reader(blob).copy_to(&mut body)?;
    }
    body.finish().map(drop)
}

/// Reads the file at `path` from `source`, and puts its contents into the store.
pub fn read(
    store: &Store,
    source: impl Read,
    path: &Path,
    limits: Limits,
    cancellation: &Cancellation,
) -> Answer<Description> {
    let refuse = |code, why: &str| ApiError::new(code, format!("cannot import {}: {why}", Bytes::from(path)));
    let damaged =
        |why: &str| refuse(ErrorCode::Usage, &format!("{why}; export the turn again, and copy the file as it is"));
    let unreadable = |error: io::Error| match error.kind() {
        _ if cancellation.check().is_err() => Fault::Cancelled.into(),
        ErrorKind::UnexpectedEof => damaged("it is cut short"),
        _ => damaged(&format!("it is damaged ({error})")),
    };

    let (mut source, mut first_line) = (BufReader::new(source), Vec::new());
    source.by_ref().take(64).read_until(b'\n', &mut first_line).map_err(unreadable)?;
    match first_line.strip_prefix(SIGNATURE) {
        Some(VERSION) => {}
        Some(version) if version.ends_with(b"\r\n") => return Err(damaged("its line ends have been converted")),
        Some(version) if version.ends_with(b"\n") => {
            return Err(refuse(ErrorCode::Usage, "a newer neuron-store wrote it"));
        }
        None if first_line.starts_with(b"PK") => {
            return Err(refuse(ErrorCode::Usage, "it is a zip archive; unpack it first"));
        }
        _ => return Err(refuse(ErrorCode::Usage, "it is not a file that `export --turn` wrote")),
    }
    let mut body = BufReader::new(cancellation.guard(zstd::Decoder::with_buffer(source).map_err(unreadable)?));
    let mut line = Vec::new();
    body.by_ref().take(LARGEST_DESCRIPTION).read_until(b'\n', &mut line).map_err(unreadable)?;
    if line.len() as u64 == LARGEST_DESCRIPTION && !line.ends_with(b"\n") {
        return Err(refuse(ErrorCode::Limit, "its list of changes is larger than 128 MiB"));
    }
    let description: Description = serde_json::from_slice(&line)
        .map_err(|error| refuse(ErrorCode::Usage, &format!("{:.300}", error.to_string())))?;
    drop(line);
    description.check().map_err(|why| refuse(ErrorCode::Usage, &why))?;

    let contents = description.contents();
    if contents.values().copied().fold(0, u64::saturating_add) > limits.new_bytes {
        return Err(refuse(
            ErrorCode::Limit,
            &format!("it has more than {}", ExceededLimit::NewBytes(limits.new_bytes)),
        ));
    }
    for (blob, size) in contents {
        let mut content = Watched { source: body.by_ref().take(size), failure: None };
        let stored = store.put_stream(&mut content, size, path, Trust::Index);
        match (content.failure, stored) {
            (Some(error), _) => return Err(unreadable(error)),
            (None, stored) if stored.as_ref().is_ok_and(|&(_, len)| len < size) => {
                return Err(damaged("it is cut short"));
            }
            (None, stored) => {
                if stored? != (blob, size) {
                    return Err(damaged("a file in it does not have its hash"));
                }
            }
        }
    }
    // This also has the checksum at the end compared.
    if body.fill_buf().map_err(unreadable)?.is_empty() {
        Ok(description)
    } else {
        Err(damaged("something follows its end"))
    }
}

/// Tells a failure of the source from one of the store that reads it.
struct Watched<R> {
    source: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).map_err(|error| self.failure.insert(error).kind().into())
    }
}
