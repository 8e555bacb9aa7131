//! Patches in git's format.

mod binary;
mod unified;

use std::collections::HashMap;
use std::io::{self, Write};

use neuron_model::api::Lines;
use neuron_model::{Action, Content, Fault, Leaf, RelPath, Result};

use crate::text::lines::{LARGE, hunks, is_binary, lines};
use crate::trees::changes::summarise;
use crate::trees::diff::Delta;

/// The size above which a file is streamed as a binary patch, so that it is not held in memory.
const LARGEST_TEXT: u64 = 16 << 20;

/// Writes a patch that `git apply` takes. Git's format has no directories and no permission bit but "executable", so
/// changes to those are left out.
pub fn write_patch(content: &impl Content, actions: &[Action], out: &mut impl Write) -> io::Result<()> {
    let by_path: HashMap<&RelPath, &Action> = actions.iter().map(|action| (&action.path, action)).collect();
    for change in summarise(&actions.iter().cloned().map(Delta::from).collect::<Vec<_>>()) {
        let path = &change.path;
        let (old, new) = (by_path[change.from.as_ref().unwrap_or(path)].old_leaf(), by_path[path].new_leaf());
        let mut write = |old, new| {
            let written = write_file(content, path, old, new, out);
            written.map_err(|error| {
                error.downcast::<Fault>().map_or_else(|other| other, |fault| fault.in_file(path).into())
            })
        };
        match (&change.from, old, new) {
            (Some(from), Some(old), Some(new)) => {
                writeln!(out, "diff --git {} {}", quoted("a/", from), quoted("b/", path))?;
                write_modes(old, new, out)?;
                writeln!(
                    out,
                    "similarity index 100%\nrename from {}\nrename to {}",
                    quoted("", from),
                    quoted("", path)
                )?;
            }
            (_, Some(old), Some(new)) if std::mem::discriminant(old) != std::mem::discriminant(new) => {
                write(Some(old), None)?;
                write(None, Some(new))?;
            }
            _ => write(old, new)?,
        }
    }
    Ok(())
}

/// How many lines the action adds and removes. `None` unless both sides are text or absent.
pub fn count_lines(content: &impl Content, action: &Action) -> Result<Option<Lines>> {
    let sides = [action.old_leaf(), action.new_leaf()];
    if !sides.iter().flatten().any(|leaf| matches!(leaf, Leaf::File { .. })) {
        return Ok(None);
    }
    let (Some(old), Some(new)) = (text(content, sides[0], LARGE)?, text(content, sides[1], LARGE)?) else {
        return Ok(None);
    };
    Ok(hunks(&lines(&old), &lines(&new)).map(|hunks| Lines {
        added: hunks.iter().map(|hunk| hunk.after.len() as u32).sum(),
        removed: hunks.iter().map(|hunk| hunk.before.len() as u32).sum(),
    }))
}

/// The action's target without those hunks of its patch, which count from 1. The error is how many there are.
pub fn without_hunks(
    content: &impl Content,
    action: &Action,
    unwanted: &[usize],
) -> Result<Result<Option<Leaf>, usize>> {
    let (old, new) = (action.old_leaf(), action.new_leaf());
    let (Some(before), Some(after)) = (text(content, old, LARGEST_TEXT)?, text(content, new, LARGEST_TEXT)?) else {
        return Ok(Err(0));
    };
    Ok(match (unified::leave_out(&before, &after, unwanted), old, new) {
        (Err(count), ..) => Err(count),
        (Ok(kept), Some(Leaf::File { .. }), Some(&Leaf::File { mode, .. })) => {
            Ok(Some(Leaf::File { blob: content.put(&kept)?, size: kept.len() as u64, mode }))
        }
        // Anything else is one hunk.
        _ => Ok(action.expected.clone()),
    })
}

fn write_file(
    content: &impl Content,
    path: &RelPath,
    old: Option<&Leaf>,
    new: Option<&Leaf>,
    out: &mut impl Write,
) -> io::Result<()> {
    let same_content = old.map(Leaf::hash) == new.map(Leaf::hash);
    if same_content && old.map(git_mode) == new.map(git_mode) {
        return Ok(());
    }
    writeln!(out, "diff --git {} {}", quoted("a/", path), quoted("b/", path))?;
    match (old, new) {
        (Some(old), Some(new)) => write_modes(old, new, out)?,
        (Some(old), None) => writeln!(out, "deleted file mode {:o}", git_mode(old))?,
        (None, Some(new)) => writeln!(out, "new file mode {:o}", git_mode(new))?,
        (None, None) => {}
    }
    if same_content {
        return Ok(());
    }
    match (text(content, old, LARGEST_TEXT)?, text(content, new, LARGEST_TEXT)?) {
        (Some(before), Some(after)) if before == after => Ok(()),
        (Some(before), Some(after)) => {
            for (sign, prefix, side) in [("---", "a/", old), ("+++", "b/", new)] {
                let name = side.map_or("/dev/null".into(), |_| quoted(prefix, path));
                // The tab tells patch programs where a name with spaces ends.
                writeln!(out, "{sign} {name}{}", if name.contains(' ') { "\t" } else { "" })?;
            }
            unified::write(&before, &after, out)
        }
        _ => binary::write(content, old, new, out),
    }
}

fn write_modes(old: &Leaf, new: &Leaf, out: &mut impl Write) -> io::Result<()> {
    let (old, new) = (git_mode(old), git_mode(new));
    if old == new { Ok(()) } else { writeln!(out, "old mode {old:o}\nnew mode {new:o}") }
}

/// A side as text; nothing there is empty text.
fn text(content: &impl Content, side: Option<&Leaf>, largest: u64) -> Result<Option<Vec<u8>>> {
    Ok(match side {
        Some(&Leaf::File { size, .. }) if size > largest => None,
        Some(&Leaf::File { blob, size, .. }) => Some(content.read(blob, 0, size as usize)?).filter(|b| !is_binary(b)),
        Some(Leaf::Symlink { target }) => Some(target.to_vec()),
        Some(Leaf::Dir { .. }) | None => Some(Vec::new()),
    })
}

fn git_mode(leaf: &Leaf) -> u32 {
    match leaf {
        Leaf::Symlink { .. } => 0o120000,
        _ if leaf.mode() & 0o100 != 0 => 0o100755,
        _ => 0o100644,
    }
}

/// Git's C-style quoting, used when a name has anything but printable ASCII.
fn quoted(prefix: &str, path: &RelPath) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let name: String = path.as_bytes().iter().map(escape).collect();
    if name.contains('\\') { format!("\"{prefix}{name}\"") } else { format!("{prefix}{name}") }
}
