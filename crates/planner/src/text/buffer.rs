//! Converts between a file's bytes and an editor's lines.

use neuron_model::api::{LineEdit, Private, TextFormat};
use neuron_model::{Content, Leaf, Result};

use crate::text::lines::{has_mixed_line_ends, hunks, is_binary, read_text};

const BOM: &str = "\u{feff}";

/// The content of a file that can be merged.
pub fn plain_text(content: &impl Content, leaf: Option<&Leaf>) -> Result<Option<Vec<u8>>> {
    let Some(&Leaf::File { blob, size, .. }) = leaf else { return Ok(None) };
    Ok(read_text(content, blob, size)?.ok())
}

fn split(lines: &[u8]) -> Vec<&[u8]> {
    lines.split_inclusive(|&b| b == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect()
}

/// What the editor would write. Each of `lines` ends in an LF.
pub fn buffer_bytes(lines: &[u8], TextFormat { bom, crlf, final_newline }: TextFormat) -> Vec<u8> {
    let end: &[u8] = if crlf { b"\r\n" } else { b"\n" };
    let last = if final_newline && !lines.is_empty() { end } else { b"" };
    [if bom { BOM.as_bytes() } else { b"" }, &split(lines).join(end), last].concat()
}

/// The fewest edits, and the format, that make a buffer hold exactly `wanted`. `None` if that is not plain text.
pub fn line_edits(lines: &[u8], format: TextFormat, wanted: &[u8]) -> Option<(Vec<LineEdit>, TextFormat)> {
    let text = str::from_utf8(wanted).ok().filter(|_| !is_binary(wanted) && !has_mixed_line_ends(wanted))?;
    let (bom, text) = text.strip_prefix(BOM).map_or((false, text), |rest| (true, rest));
    // What the text does not show stays as it is.
    let crlf = if text.contains('\n') { text.contains("\r\n") } else { format.crlf };
    let final_newline = if text.is_empty() { format.final_newline } else { text.ends_with('\n') };
    let new: Vec<_> = text.split_terminator(if crlf { "\r\n" } else { "\n" }).collect();

    let found = hunks(&split(lines), &new.iter().map(|line| line.as_bytes()).collect::<Vec<_>>())?;
    let edits = found.into_iter().map(|hunk| LineEdit {
        start: hunk.before.start,
        end: hunk.before.end,
        lines: Private(
            new[hunk.after.start as usize..hunk.after.end as usize].iter().map(|&line| line.into()).collect(),
        ),
    });
    Some((edits.collect(), TextFormat { bom, crlf, final_newline }))
}
