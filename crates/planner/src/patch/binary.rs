//! Git's binary patch: both sides' object ids, then the new content deflated and in base 85.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use neuron_model::{Content, Leaf};

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE: usize = 52;
const PIECE: usize = 1 << 20;

pub fn write(content: &impl Content, old: Option<&Leaf>, new: Option<&Leaf>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "index {}..{}\nGIT binary patch", object_id(content, old)?, object_id(content, new)?)?;
    writeln!(out, "literal {}", size(new))?;
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
    for_each_piece(content, new, |piece| {
        deflater.write_all(piece)?;
        let whole_lines = deflater.get_ref().len() / LINE * LINE;
        write_base85(deflater.get_mut().drain(..whole_lines).as_slice(), out)
    })?;
    write_base85(&deflater.finish()?, out)?;
    writeln!(out)
}

fn size(side: Option<&Leaf>) -> u64 {
    if let Some(&Leaf::File { size, .. }) = side { size } else { 0 }
}

fn for_each_piece(
    content: &impl Content,
    side: Option<&Leaf>,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let Some(&Leaf::File { blob, size, .. }) = side else { return Ok(()) };
    (0..size).step_by(PIECE).try_for_each(|offset| take(&content.read(blob, offset, PIECE)?))
}

fn object_id(content: &impl Content, side: Option<&Leaf>) -> io::Result<gix_hash::ObjectId> {
    if side.is_none() {
        return Ok(gix_hash::Kind::Sha1.null());
    }
    let mut hasher = gix_hash::hasher(gix_hash::Kind::Sha1);
    hasher.update(format!("blob {}\0", size(side)).as_bytes());
    for_each_piece(content, side, |piece| {
        hasher.update(piece);
        Ok(())
    })?;
    hasher.try_finalize().map_err(|error| io::Error::other(error.to_string()))
}

fn write_base85(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    for line in bytes.chunks(LINE) {
        // The line's length in bytes: A to Z for 1 to 26, then a to z.
        let mut text = vec![DIGITS[9 + line.len()]];
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let word = u32::from_be_bytes(word);
            text.extend((0..5).rev().map(|place| DIGITS[(word / 85u32.pow(place) % 85) as usize]));
        }
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(())
}
