//! Three-way merging of one path.

use neuron_model::api::MergeRegion;
use neuron_model::{Content, Leaf, Result, Unmergeable};

use crate::text::lines::{LARGE, is_binary, lines};
use crate::text::regions::{Region, one_sided, regions};

/// Whose change counts where two conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Favour {
    Ours,
    Theirs,
}

impl Favour {
    fn pick<T>(self, ours: T, theirs: T) -> T {
        if self == Self::Ours { ours } else { theirs }
    }
}

/// Merges base, ours and theirs, and takes one side for the lines and the permission bits that conflict. Where
/// [`why_unmergeable`] gives a cause, it takes that side's whole file.
pub fn merge_favouring(content: &impl Content, sides: [Option<&Leaf>; 3], favour: Favour) -> Result<Option<Leaf>> {
    Ok(match merge_sides(content, sides, Some(favour))? {
        Outcome::Merged(leaf) => leaf,
        Outcome::Conflict | Outcome::Unmergeable(_) => favour.pick(sides[1], sides[2]).cloned(),
    })
}

/// Why base, ours and theirs cannot be merged line by line, so that choosing a side drops all of the other's changes.
pub fn why_unmergeable(content: &impl Content, sides: [Option<&Leaf>; 3]) -> Result<Option<Unmergeable>> {
    Ok(match merge_sides(content, sides, None)? {
        Outcome::Unmergeable(cause) => Some(cause),
        Outcome::Merged(_) | Outcome::Conflict => None,
    })
}

/// The outcome of merging one path.
pub enum Outcome {
    /// The merged state of the path. `None` means that nothing is there.
    Merged(Option<Leaf>),
    /// Some lines or the permission bits conflict, and no side is favoured.
    Conflict,
    Unmergeable(Unmergeable),
}

/// What a path should be when `base` became `ours` on one side and `theirs` on the other.
pub fn merge_sides(
    content: &impl Content,
    [base, ours, theirs]: [Option<&Leaf>; 3],
    favour: Option<Favour>,
) -> Result<Outcome> {
    if let Some(taken) = one_sided(base, ours, theirs) {
        return Ok(Outcome::Merged(taken.cloned()));
    }
    let file = |side: Option<&Leaf>| match side {
        Some(&Leaf::File { blob, size, mode }) => Some(((blob, size), mode)),
        _ => None,
    };
    let (Some((ours, our_mode)), Some((theirs, their_mode))) = (file(ours), file(theirs)) else {
        return Ok(Outcome::Unmergeable(Unmergeable::NotAFile));
    };
    let Some((base, base_mode)) = file(base) else { return Ok(Outcome::Unmergeable(Unmergeable::NoBase)) };
    let mode = one_sided(base_mode, our_mode, their_mode).or(favour.map(|side| side.pick(our_mode, their_mode)));
    if let Some((blob, size)) = one_sided(base, ours, theirs) {
        return Ok(mode.map_or(Outcome::Conflict, |mode| Outcome::Merged(Some(Leaf::File { blob, size, mode }))));
    }

    if [base, ours, theirs].iter().any(|&(_, size)| size > LARGE) {
        return Ok(Outcome::Unmergeable(Unmergeable::Large));
    }
    let read = |(blob, size)| content.read(blob, 0, size as usize);
    let texts = [&read(base)?[..], &read(ours)?, &read(theirs)?];
    if texts.into_iter().any(is_binary) {
        return Ok(Outcome::Unmergeable(Unmergeable::Binary));
    }
    let Some(regions) = regions(texts) else { return Ok(Outcome::Unmergeable(Unmergeable::TooDifferent)) };
    let (Some(merged), Some(mode)) = (join(regions, favour), mode) else { return Ok(Outcome::Conflict) };
    Ok(Outcome::Merged(Some(Leaf::File { blob: content.put(&merged)?, size: merged.len() as u64, mode })))
}

/// The merged text. `None` if there is a conflict and no side is favoured.
fn join(regions: Vec<Region>, favour: Option<Favour>) -> Option<Vec<u8>> {
    let mut merged = Vec::new();
    for region in regions {
        merged.extend(match region {
            Region::Merged(text) => text,
            Region::Conflict { ours, theirs, .. } => favour?.pick(ours, theirs),
        });
    }
    Some(merged)
}

/// Merges by line, byte for byte. `None` for a conflict, and for input too different to diff quickly.
pub fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    join(regions([base, ours, theirs])?, None)
}

/// Merges base, ours and theirs, and keeps both sides' lines where they conflict, as git's `merge=union` does. `None` if a side
/// is binary or too different to diff quickly.
pub fn merge_union(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    let mut merged = Vec::new();
    for region in regions(sides).filter(|_| !sides.into_iter().any(is_binary))? {
        match region {
            Region::Merged(text) => merged.extend(text),
            Region::Conflict { ours, theirs, .. } => {
                let (ours, theirs) = (lines(&ours), lines(&theirs));
                // The lines with which both sides begin or end are kept once.
                let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
                let end =
                    ours[start..].iter().rev().zip(theirs[start..].iter().rev()).take_while(|(a, b)| a == b).count();
                merged.extend(ours[..ours.len() - end].concat());
                if start < theirs.len() && merged.last().is_some_and(|&last| last != b'\n') {
                    merged.push(b'\n');
                }
                merged.extend(theirs[start..].concat());
            }
        }
    }
    Some(merged)
}

/// As [`merge_favouring`], for text that is not in the store.
pub fn merge_text_favouring(sides: [&[u8]; 3], favour: Favour) -> Vec<u8> {
    let merged = regions(sides).and_then(|regions| join(regions, Some(favour)));
    merged.unwrap_or_else(|| favour.pick(sides[1], sides[2]).into())
}

/// Why [`merge_text_favouring`] takes a whole side, if it does.
pub fn why_text_unmergeable(sides: [&[u8]; 3]) -> Option<Unmergeable> {
    regions(sides).is_none().then_some(Unmergeable::TooDifferent)
}

/// The merge of base, ours and theirs as data, for a client that lets a person decide each conflict. `None` if a side
/// is binary or too different to diff quickly.
pub fn merge_regions(sides: [&[u8]; 3]) -> Option<Vec<MergeRegion>> {
    if sides.into_iter().any(is_binary) {
        return None;
    }
    let describe = |region| match region {
        Region::Merged(text) => MergeRegion::Merged { text: text.into() },
        Region::Conflict { base, ours, theirs } => {
            MergeRegion::Conflict { base: base.into(), mine: ours.into(), theirs: theirs.into() }
        }
    };
    Some(regions(sides)?.into_iter().map(describe).collect())
}

/// Merges base, ours and theirs with git's conflict markers, for a person to edit outside the project. A program cannot
/// read the sides back from the result, since a line of the text may look like a marker: see [`merge_regions`].
pub fn merge_marking(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    let is_crlf = lines(sides[1]).first().is_some_and(|line| line.ends_with(b"\r\n"));
    let end: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    let mut marked = Vec::new();
    for region in merge_regions(sides)? {
        match region {
            MergeRegion::Merged { text } => marked.extend_from_slice(&text),
            MergeRegion::Conflict { base, mine, theirs } => {
                for (marker, text) in [("<<<<<<< mine", mine), ("||||||| base", base), ("=======", theirs)] {
                    marked.extend([marker.as_bytes(), end, &text].concat());
                    if !marked.ends_with(b"\n") {
                        marked.extend(end);
                    }
                }
                marked.extend([b">>>>>>> theirs", end].concat());
            }
        }
    }
    Some(marked)
}
