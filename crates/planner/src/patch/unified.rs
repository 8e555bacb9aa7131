//! The hunks of a text patch.

use std::io::{self, Write};

use gix_imara_diff::Hunk;

use crate::text::lines::{hunks, lines};

const CONTEXT: u32 = 3;

/// The differences that each `@@` line covers.
fn groups(old: &[&[u8]], new: &[&[u8]]) -> Vec<Vec<Hunk>> {
    let everything = || vec![Hunk { before: 0..old.len() as u32, after: 0..new.len() as u32 }];
    let hunks = hunks(old, new).unwrap_or_else(everything);
    hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT).map(<[_]>::to_vec).collect()
}

/// `new` without the hunks of those numbers, which count from 1. The error is how many there are.
pub fn leave_out(old: &[u8], new: &[u8], unwanted: &[usize]) -> Result<Vec<u8>, usize> {
    let (old, new) = (lines(old), lines(new));
    let (groups, mut kept, mut done) = (groups(&old, &new), Vec::new(), 0);
    if unwanted.iter().any(|number| !(1..=groups.len()).contains(number)) {
        return Err(groups.len());
    }
    for (group, _) in groups.iter().zip(1..).filter(|(_, number)| !unwanted.contains(number)) {
        for Hunk { before, after } in group {
            kept.extend(old[done..before.start as usize].concat());
            kept.extend(new[after.start as usize..after.end as usize].concat());
            done = before.end as usize;
        }
    }
    kept.extend(old[done..].concat());
    Ok(kept)
}

pub fn write(old: &[u8], new: &[u8], out: &mut impl Write) -> io::Result<()> {
    let (old, new) = (lines(old), lines(new));
    for group in groups(&old, &new) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (lead, trail) = (first.before.start.min(CONTEXT), (old.len() as u32 - last.before.end).min(CONTEXT));
        let span = |start: u32, end: u32| match end + trail - (start - lead) {
            0 => format!("{start},0"),
            count => format!("{},{count}", start - lead + 1),
        };
        writeln!(
            out,
            "@@ -{} +{} @@",
            span(first.before.start, last.before.end),
            span(first.after.start, last.after.end)
        )?;
        let mut done = first.before.start - lead;
        for Hunk { before, after } in &group {
            write_lines(b' ', &old[done as usize..before.start as usize], out)?;
            write_lines(b'-', &old[before.start as usize..before.end as usize], out)?;
            write_lines(b'+', &new[after.start as usize..after.end as usize], out)?;
            done = before.end;
        }
        write_lines(b' ', &old[done as usize..(done + trail) as usize], out)?;
    }
    Ok(())
}

fn write_lines(sign: u8, lines: &[&[u8]], out: &mut impl Write) -> io::Result<()> {
    for line in lines {
        out.write_all(&[sign])?;
        out.write_all(line)?;
        if !line.ends_with(b"\n") {
            out.write_all(b"\n\\ No newline at end of file\n")?;
        }
    }
    Ok(())
}
