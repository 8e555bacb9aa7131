//! Finds the files that were renamed, with or without changes. As in git, half of the content must be the same.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use neuron_model::{BlobId, Content, Found, Leaf, RelPath, Result};

use crate::text::lines::{LARGE, lines};
use crate::trees::diff::Delta;

/// The least share of their bytes, in percent, that two versions of one file have in common.
const LEAST_SIMILARITY: u64 = 50;
/// How many files one file is compared with. Those of the same name come first.
const MOST_CANDIDATES: usize = 1000;

#[derive(Clone, Copy)]
struct File<'a> {
    path: &'a RelPath,
    blob: BlobId,
    size: u64,
}

fn file<'a>(path: &'a RelPath, side: &Found) -> Option<File<'a>> {
    if let Found::Leaf(Leaf::File { blob, size: size @ 1.., .. }) = *side {
        Some(File { path, blob, size })
    } else {
        None
    }
}

/// The old and the new path of each file among `wanted` that `deltas` rename. Only those files cost a comparison.
pub fn find_renames(content: &impl Content, deltas: &[Delta], wanted: &[&RelPath]) -> Result<Vec<(RelPath, RelPath)>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let wanted: HashSet<_> = wanted.iter().copied().collect();
    let deleted =
        deltas.iter().filter(|delta| delta.to == Found::Absent).filter_map(|delta| file(&delta.path, &delta.from));
    let created =
        deltas.iter().filter(|delta| delta.from == Found::Absent).filter_map(|delta| file(&delta.path, &delta.to));
    let (mut deleted, mut created): (Vec<_>, Vec<_>) = (deleted.collect(), created.collect());

    let mut renames = pair_by(&mut deleted, &mut created, |file| (file.blob, file.path.name().to_vec()));
    renames.extend(pair_by(&mut deleted, &mut created, |file| file.blob));
    renames.retain(|(from, _)| wanted.contains(from));

    let mut comparer = Comparer { content, fingerprints: HashMap::new() };
    for source in deleted.iter().filter(|file| wanted.contains(file.path)) {
        let Some(at) = comparer.most_similar(source, &created)? else { continue };
        // Another deleted file may be more like the new one.
        if comparer.most_similar(&created[at], &deleted)?.is_some_and(|best| deleted[best].path == source.path) {
            renames.push((source.path.clone(), created.remove(at).path.clone()));
        }
    }
    renames.sort();
    Ok(renames)
}

/// Takes the files that have equal keys out of both lists, and pairs them in order.
fn pair_by<K: Eq + std::hash::Hash>(
    deleted: &mut Vec<File<'_>>,
    created: &mut Vec<File<'_>>,
    key: impl Fn(&File<'_>) -> K,
) -> Vec<(RelPath, RelPath)> {
    let mut waiting: HashMap<K, Vec<&RelPath>> = HashMap::new();
    for file in deleted.iter().rev() {
        waiting.entry(key(file)).or_default().push(file.path);
    }
    let mut pairs = Vec::new();
    created.retain(|file| {
        let source = waiting.get_mut(&key(file)).and_then(Vec::pop);
        pairs.extend(source.map(|source| (source.clone(), file.path.clone())));
        source.is_none()
    });
    let paired: HashSet<_> = pairs.iter().map(|(from, _)| from).collect();
    deleted.retain(|file| !paired.contains(file.path));
    pairs
}

struct Comparer<'a, C> {
    content: &'a C,
    /// The hash and the length of each line of a file, sorted.
    fingerprints: HashMap<BlobId, Vec<(u64, u64)>>,
}

impl<C: Content> Comparer<'_, C> {
    /// The position of the candidate that is most like `file`, if any is like it enough. One of the same name wins.
    fn most_similar(&mut self, file: &File<'_>, candidates: &[File<'_>]) -> Result<Option<usize>> {
        let is_near = |other: &File<'_>| {
            file.size.max(other.size) <= LARGE.min(file.size.min(other.size) * 100 / LEAST_SIMILARITY)
        };
        for has_same_name in [true, false] {
            let group = candidates
                .iter()
                .enumerate()
                .filter(|(_, other)| is_near(other) && (other.path.name() == file.path.name()) == has_same_name);
            let mut best = None;
            for (at, other) in group.take(MOST_CANDIDATES) {
                let similarity = self.similarity(file, other)?;
                if similarity >= LEAST_SIMILARITY && best.is_none_or(|(most, _)| similarity > most) {
                    best = Some((similarity, at));
                }
            }
            if let Some((_, at)) = best {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn similarity(&mut self, a: &File<'_>, b: &File<'_>) -> Result<u64> {
        for file in [a, b] {
            if let Entry::Vacant(vacant) = self.fingerprints.entry(file.blob) {
                let (text, hasher) = (
                    self.content.read(file.blob, 0, file.size as usize)?,
                    BuildHasherDefault::<DefaultHasher>::default(),
                );
                let mut fingerprint: Vec<_> = lines(&text)
                    .into_iter()
                    .map(|line| (hasher.hash_one(line.trim_ascii_end()), line.len() as u64))
                    .collect();
                fingerprint.sort_unstable();
                vacant.insert(fingerprint);
            }
        }
        let (mut others, mut common) = (self.fingerprints[&b.blob].iter().peekable(), 0);
        for &(line, length) in &self.fingerprints[&a.blob] {
            while others.next_if(|(other, _)| *other < line).is_some() {}
            common += others.next_if(|(other, _)| *other == line).map_or(0, |&(_, other)| length.min(other));
        }
        Ok(common * 100 / a.size.max(b.size))
    }
}
