//! Divides three versions of a text into the stretches that merge and those that conflict.

use std::iter::Peekable;
use std::ops::Range;

use gix_imara_diff::Hunk;

use crate::text::lines::{hunks, lines};

/// One stretch of a merge. Every byte in it is a byte of one of the three versions.
pub enum Region {
    /// Lines that at most one side changed, or that both changed alike.
    Merged(Vec<u8>),
    Conflict {
        base: Vec<u8>,
        ours: Vec<u8>,
        theirs: Vec<u8>,
    },
}

/// The outcome when at most one side changed, or both alike.
pub fn one_sided<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

/// The regions of a merge, from start to end. As in git, different changes conflict when they overlap or touch. `None`
/// if a side differs too much from the base to be diffed quickly.
pub fn regions([base, ours, theirs]: [&[u8]; 3]) -> Option<Vec<Region>> {
    let (base, ours, theirs) = (lines(base), lines(ours), lines(theirs));
    let mut sides = [Side::new(&base, &ours)?, Side::new(&base, &theirs)?];
    let (mut regions, mut done) = (Vec::new(), 0);
    while let Some(start) = sides.iter_mut().filter_map(Side::next_start).min() {
        let starts = [sides[0].position(start), sides[1].position(start)];
        let mut end = start;
        while let Some(reach) = sides.iter_mut().find_map(|side| side.take_touching(end)) {
            end = end.max(reach);
        }
        let (ours, theirs) = (&ours[starts[0]..sides[0].position(end)], &theirs[starts[1]..sides[1].position(end)]);
        let was = &base[start..end];
        push_merged(&mut regions, &base[done..start]);
        match one_sided(was, ours, theirs) {
            Some(merged) => push_merged(&mut regions, merged),
            None => regions.push(Region::Conflict { base: was.concat(), ours: ours.concat(), theirs: theirs.concat() }),
        }
        done = end;
    }
    push_merged(&mut regions, &base[done..]);
    Some(regions)
}

/// Adds `lines` to the last region if that merged too.
fn push_merged(regions: &mut Vec<Region>, lines: &[&[u8]]) {
    if let Some(Region::Merged(text)) = regions.last_mut() {
        text.extend(lines.concat());
    } else if !lines.is_empty() {
        regions.push(Region::Merged(lines.concat()));
    }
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
