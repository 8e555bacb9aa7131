//! Three-way merging of one path.

use std::iter::Peekable;
use std::ops::Range;

use gix_imara_diff::Hunk;
use neuron_model::{Content, Leaf, Result};

use crate::text::{hunks, is_binary, lines, read_text};

/// What a path should be when `base` became `ours` on one side and `theirs` on the other; `None` for a conflict.
pub fn merge_leaf(
    content: &impl Content,
    base: Option<&Leaf>,
    ours: Option<&Leaf>,
    theirs: Option<&Leaf>,
) -> Result<Option<Option<Leaf>>> {
    merge_sides(content, [base, ours, theirs], None)
}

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

/// Merges base, ours and theirs, and takes one side for whatever conflicts: some lines, the permission bits, or all.
pub fn merge_favouring(content: &impl Content, sides: [Option<&Leaf>; 3], favour: Favour) -> Result<Option<Leaf>> {
    Ok(merge_sides(content, sides, Some(favour))?.unwrap_or_else(|| favour.pick(sides[1], sides[2]).cloned()))
}

fn merge_sides(
    content: &impl Content,
    [base, ours, theirs]: [Option<&Leaf>; 3],
    favour: Option<Favour>,
) -> Result<Option<Option<Leaf>>> {
    if let Some(taken) = one_sided(base, ours, theirs) {
        return Ok(Some(taken.cloned()));
    }
    let file = |side: Option<&Leaf>| match side {
        Some(&Leaf::File { blob, size, mode }) => Some(((blob, size), mode)),
        _ => None,
    };
    let (Some(base), Some(ours), Some(theirs)) = (file(base), file(ours), file(theirs)) else { return Ok(None) };
    let Some(mode) = one_sided(base.1, ours.1, theirs.1).or(favour.map(|side| side.pick(ours.1, theirs.1))) else {
        return Ok(None);
    };
    if let Some((blob, size)) = one_sided(base.0, ours.0, theirs.0) {
        return Ok(Some(Some(Leaf::File { blob, size, mode })));
    }
    let text = |(blob, size)| read_text(content, blob, size);
    let (Ok(base), Ok(ours), Ok(theirs)) = (text(base.0)?, text(ours.0)?, text(theirs.0)?) else { return Ok(None) };
    let settle = |[_, ours, theirs]: [&[&[u8]]; 3]| favour.map(|side| side.pick(ours, theirs).concat());
    let Some(merged) = merge_lines([&base, &ours, &theirs], settle) else { return Ok(None) };
    Ok(Some(Some(Leaf::File { blob: content.put(&merged)?, size: merged.len() as u64, mode })))
}

/// The outcome when at most one side changed, or both alike.
fn one_sided<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

/// Merges by line, byte for byte. As in git, different changes conflict when they overlap or touch. `None` for a
/// conflict, and for input too tangled to diff quickly.
pub fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    merge_lines([base, ours, theirs], |_| None)
}

/// As [`merge_favouring`], for text that is not in the store.
pub fn merge_text_favouring(sides: [&[u8]; 3], favour: Favour) -> Vec<u8> {
    merge_lines(sides, |[_, ours, theirs]| Some(favour.pick(ours, theirs).concat()))
        .unwrap_or_else(|| favour.pick(sides[1], sides[2]).into())
}

/// Merges base, ours and theirs with git's conflict markers, for a person to edit outside the project.
pub fn merge_marking(sides: [&[u8]; 3]) -> Option<Vec<u8>> {
    if sides.iter().any(|side| is_binary(side)) {
        return None;
    }
    let is_crlf = lines(sides[1]).first().is_some_and(|line| line.ends_with(b"\r\n"));
    let end: &[u8] = if is_crlf { b"\r\n" } else { b"\n" };
    merge_lines(sides, |[base, ours, theirs]| {
        let mut marked = Vec::new();
        for (marker, lines) in
            [("<<<<<<< mine", ours), ("||||||| base", base), ("=======", theirs), (">>>>>>> theirs", &[])]
        {
            marked.extend([marker.as_bytes(), end, &lines.concat()].concat());
            if !marked.ends_with(b"\n") {
                marked.extend(end);
            }
        }
        Some(marked)
    })
}

/// `settle` is given the three sides of each conflict.
fn merge_lines([base, ours, theirs]: [&[u8]; 3], settle: impl Fn([&[&[u8]]; 3]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let (base, ours, theirs) = (lines(base), lines(ours), lines(theirs));
    let mut sides = [Side::new(&base, &ours)?, Side::new(&base, &theirs)?];
    let (mut merged, mut done) = (Vec::new(), 0);
    while let Some(start) = sides.iter_mut().filter_map(Side::next_start).min() {
        let starts = [sides[0].position(start), sides[1].position(start)];
        let mut end = start;
        while let Some(reach) = sides.iter_mut().find_map(|side| side.take_touching(end)) {
            end = end.max(reach);
        }
        let (ours, theirs) = (&ours[starts[0]..sides[0].position(end)], &theirs[starts[1]..sides[1].position(end)]);
        let was = &base[start..end];
        merged.extend(base[done..start].concat());
        merged.extend(one_sided(was, ours, theirs).map(<[_]>::concat).or_else(|| settle([was, ours, theirs]))?);
        done = end;
    }
    merged.extend(base[done..].concat());
    Some(merged)
}

/// One side's hunks, consumed in order.
struct Side {
    hunks: Peekable<std::vec::IntoIter<Hunk>>,
    /// Where the last hunk taken ends, in the base and in this side.
    ends: (usize, usize),
}

impl Side {
    fn new(base: &[&[u8]], side: &[&[u8]]) -> Option<Self> {
        Some(Self { hunks: hunks(base, side)?.into_iter().peekable(), ends: (0, 0) })
    }

    fn next_start(&mut self) -> Option<usize> {
        self.hunks.peek().map(|hunk| hunk.before.start as usize)
    }

    /// Takes the next hunk if it starts at or before base line `line`, and returns where it ends in the base.
    fn take_touching(&mut self, line: usize) -> Option<usize> {
        let Hunk { before: Range { end: before, .. }, after: Range { end: after, .. } } =
            self.hunks.next_if(|hunk| hunk.before.start as usize <= line)?;
        self.ends = (before as usize, after as usize);
        Some(before as usize)
    }

    /// Where a base line that follows the hunks taken so far is in this side.
    fn position(&self, line: usize) -> usize {
        self.ends.1 + line - self.ends.0
    }
}
