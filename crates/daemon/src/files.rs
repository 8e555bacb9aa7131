//! The project's files as they are saved now: listing, searching, reading, and planning the person's own edit.

use std::io::Write;
use std::sync::Arc;

use neuron_model::api::{
    ApiError, EntryDoc, ErrorCode, FileMatch, FilesDoc, ListFiles, ListedFile, MatchesDoc, Place, ReadFile, SearchFiles,
};
use neuron_model::{Bytes, Content, Entry, Found, Leaf, Present, RelPath, Result, TreeId};
use neuron_planner::{Delta, Manner, Outline, plain_text};
use neuron_worktree::{Progress, is_metadata_name};
use rayon::prelude::*;

use crate::Answer;
use crate::dispatch::Call;
use crate::project::Locked;
use crate::service::Service;

const LISTED: usize = 500;
const MATCHES: usize = 100;
const QUOTED: usize = 200;
/// A search ends with the batch in which it has found enough.
const BATCH: usize = 512;
const LARGEST_READ: u64 = 64 << 20;

fn usage(why: String) -> ApiError {
    ApiError::new(ErrorCode::Usage, why)
}

fn lines_with(path: &RelPath, text: &[u8], query: &str) -> Vec<FileMatch> {
    let text = String::from_utf8_lossy(text);
    let folded = text.to_ascii_lowercase();
    if !folded.contains(query) {
        return Vec::new();
    }
    let found = folded.lines().zip(text.lines()).zip(1..).filter_map(|((folded, line), number)| {
        let rest = line[line.floor_char_boundary(folded.find(query)?.saturating_sub(24))..].trim_start();
        Some(FileMatch {
            path: path.clone(),
            line: Some(number),
            text: rest[..rest.floor_char_boundary(QUOTED)].into(),
        })
    });
    found.take(MATCHES + 1).collect()
}

impl Service {
    /// The project's manifest now, which can be read without the lock for as long as the hold lives.
    fn present(&self, place: &Place, progress: &Progress) -> Answer<(TreeId, Arc<[Entry]>)> {
        let project = self.locate(place, true)?;
        let mut locked = self.lock(&project)?;
        let tree = locked.catch_up(progress)?.listing.tree;
        Ok((tree, self.hold(vec![Entry::Dir { tree, mode: 0 }])))
    }

    pub fn list_files(&self, ListFiles { place, dir, after }: ListFiles, call: &Call) -> Answer<FilesDoc> {
        let (root, _held) = self.present(&place, &call.progress)?;
        let tree = self.store.entry(root, &dir)?.and_then(|entry| entry.tree());
        let tree = self
            .store
            .tree(tree.ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("{dir} is no tracked directory")))?)?;
        let is_wanted = |name: &[u8]| !is_metadata_name(name) && after.as_ref().is_none_or(|after| name > after.name());
        let mut entries = tree.entries().iter().filter(|(name, _)| is_wanted(name)).map(|(name, entry)| ListedFile {
            path: dir.join(name),
            r#type: entry.leaf().map(|leaf| EntryDoc::from(&leaf).r#type),
        });
        Ok(FilesDoc { entries: entries.by_ref().take(LISTED).collect(), more: entries.next().is_some() })
    }

    fn gather(&self, dir: &RelPath, tree: TreeId, files: &mut Vec<(RelPath, Leaf)>) -> Result<()> {
        for (name, entry) in self.store.tree(tree)?.entries() {
            match entry.tree() {
                Some(tree) => self.gather(&dir.join(name), tree, files)?,
                None => files.extend(entry.leaf().map(|leaf| (dir.join(name), leaf))),
            }
        }
        Ok(())
    }

    pub fn search_files(&self, SearchFiles { place, query }: SearchFiles, call: &Call) -> Answer<MatchesDoc> {
        if query.is_empty() {
            return Err(usage("there is nothing to search for".into()));
        }
        let ((root, _held), query, mut files) =
            (self.present(&place, &call.progress)?, query.to_ascii_lowercase(), Vec::new());
        self.gather(&RelPath::root(), root, &mut files)?;
        let is_named = |path: &&RelPath| String::from_utf8_lossy(path.as_bytes()).to_ascii_lowercase().contains(&query);
        let named = files.iter().map(|(path, _)| path).filter(is_named).take(MATCHES + 1);
        let mut matches: Vec<_> =
            named.map(|path| FileMatch { path: path.clone(), line: None, text: String::new() }).collect();

        let mut lines = Vec::new();
        for batch in files.chunks(BATCH) {
            let search = |(path, leaf): &(RelPath, Leaf)| {
                Ok(plain_text(&*self.store, Some(leaf))?
                    .map(|text| lines_with(path, &text, &query))
                    .unwrap_or_default())
            };
            lines.extend(batch.par_iter().map(search).collect::<Result<Vec<_>>>()?.concat());
            if lines.len() > MATCHES {
                break;
            }
        }
        let more = matches.len().max(lines.len()) > MATCHES;
        matches.truncate(MATCHES);
        matches.extend(lines.into_iter().take(MATCHES));
        Ok(MatchesDoc { matches, more })
    }

    /// Only what is tracked, since an ignored file may be a secret.
    pub fn read_file(&self, ReadFile { place, path }: ReadFile, call: &Call) -> Answer<()> {
        let (root, _held) = self.present(&place, &call.progress)?;
        match self.store.entry(root, &path)? {
            Some(Entry::File { blob, size: ..=LARGEST_READ, .. }) => call.stream_file(&self.store, &path, blob),
            Some(Entry::File { .. }) => {
                Err(ApiError::new(ErrorCode::Limit, format!("{path} is over 64 MiB"))
                    .hint("open it with another program"))
            }
            Some(Entry::Symlink { target }) => call.stream(|out| out.write_all(&target)),
            Some(_) => Err(usage(format!("{path} is a directory, is ignored, or cannot be read"))),
            None => Err(ApiError::new(ErrorCode::NotFound, format!("the project has no {path}"))),
        }
    }
}

impl Locked<'_> {
    pub fn plan_save(&self, path: RelPath, base: Option<Bytes>, content: &Bytes, manner: Manner) -> Answer<Outline> {
        let live = self.live();
        if path.is_root() {
            return Err(usage(format!("'{path}' is not a file that can be saved")));
        }
        let mode = match live.look(&path)? {
            Found::Leaf(Leaf::File { mode, .. }) => mode,
            Found::Absent => 0o644,
            _ => return Err(usage(format!("{path} is not a plain file that can be read"))),
        };
        let file =
            |bytes: &Bytes| self.store.put(bytes).map(|blob| Leaf::File { blob, size: bytes.len() as u64, mode });
        let (from, to) = (base.as_ref().map(file).transpose()?.into(), Found::Leaf(file(content)?));
        Ok(self.reconcile(&live, &[Delta { path, from, to }], manner)?)
    }
}
