//! What counts as text, and line diffs of it.

use gix_imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use neuron_model::{BlobId, Content, ReasonCode, Result};

use crate::text::distance::has_few_edits;

/// The size above which a file is neither merged nor published unasked.
pub const LARGE: u64 = 2 << 20;
/// How much of a file's start is searched for a NUL, which makes it binary.
const SNIFFED_BYTES: usize = 8 << 10;

/// The most lines, old and new together, between the first difference and the last, that are diffed whatever they hold.
/// Myers' heuristics bound the work at about n^1.5, which at this size is a second or two.
const MOST_LINES: usize = 200_000;

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0)
}

/// The file's bytes if it is ordinary text, else each reason why it is not.
pub fn read_text(content: &impl Content, blob: BlobId, size: u64) -> Result<Result<Vec<u8>, Vec<ReasonCode>>> {
    let large = size > LARGE;
    let bytes = content.read(blob, 0, if large { SNIFFED_BYTES } else { size as usize })?;
    let binary = is_binary(&bytes);
    let odd = !large && !binary && (str::from_utf8(&bytes).is_err() || has_mixed_line_ends(&bytes));
    let reasons = [(large, ReasonCode::Large), (binary, ReasonCode::Binary), (odd, ReasonCode::Encoding)];
    let reasons: Vec<_> = reasons.into_iter().filter_map(|(holds, code)| holds.then_some(code)).collect();
    Ok(if reasons.is_empty() { Ok(bytes) } else { Err(reasons) })
}

/// Whether some lines end in CRLF and others in LF. Only LF ends a line; a CR elsewhere than before it is an ordinary
/// byte.
pub fn has_mixed_line_ends(bytes: &[u8]) -> bool {
    if !bytes.contains(&b'\r') {
        return false;
    }
    let mut ends = bytes.split_inclusive(|&b| b == b'\n').filter(|line| line.ends_with(b"\n"));
    let Some(first) = ends.next() else { return false };
    ends.any(|line| line.ends_with(b"\r\n") != first.ends_with(b"\r\n"))
}

/// Each line with its end.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&b| b == b'\n').collect()
}

/// The differences as git finds them, or `None` if finding them could take unreasonably long.
pub fn hunks(old: &[&[u8]], new: &[&[u8]]) -> Option<Vec<Hunk>> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_middle, new_middle) = (old.len() - prefix - suffix, new.len() - prefix - suffix);
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let algorithm = if old_middle + new_middle <= MOST_LINES || old_middle.min(new_middle) == 0 {
        Algorithm::Myers
    } else if has_few_edits(&input) {
        Algorithm::MyersMinimal
    } else {
        return None;
    };
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_no_heuristic(&input);
    Some(diff.hunks().collect())
}
