//! `accept --patch`: asks about each hunk of a turn, and collects what the person leaves out.

use std::io::{Write, stderr};

use neuron_model::api::{ApiError, Diff, ErrorCode, HunkName};
use neuron_model::{Bytes, ChangeKind, RevisionCause, TurnId};

use crate::client::Client;
use crate::context::Context;
use crate::render::{self, PatchWriter};
use crate::{Answer, conflicts};

#[derive(Default)]
pub struct LeftOut {
    pub paths: Vec<Bytes>,
    pub hunks: Vec<HunkName>,
}

/// A file's patch as its header and its hunks.
fn split(patch: &[u8]) -> (Vec<u8>, Vec<Vec<u8>>) {
    let (mut header, mut hunks) = (Vec::new(), Vec::new());
    for line in patch.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b"@@") {
            hunks.push(Vec::new());
        }
        hunks.last_mut().unwrap_or(&mut header).extend(line);
    }
    (header, hunks)
}

fn show(patch: &[u8]) {
    let mut writer = PatchWriter::new(stderr(), stderr());
    let _ = writer.write_all(patch).and_then(|()| writer.flush());
}

/// Returns the numbers of the hunks that the person does not want, or `None` if they quit.
fn ask_about_hunks(hunks: &[Vec<u8>]) -> Option<Vec<usize>> {
    let mut unwanted = Vec::new();
    for (hunk, number) in hunks.iter().zip(1..) {
        show(hunk);
        let question = "Apply this hunk: [y]es, [n]o, [a]ll left in file, [d]rop those, [q]uit? ";
        match render::choose(&format!("({number}/{}) {question}", hunks.len()))? {
            'y' => {}
            'n' => unwanted.push(number),
            'a' => break,
            'd' => return Some(unwanted.into_iter().chain(number..=hunks.len()).collect()),
            _ => return None,
        }
    }
    Some(unwanted)
}

/// `None` if the person quits, or wants none of the turn.
pub fn choose(context: &Context, client: &mut Client, id: TurnId) -> Answer<Option<LeftOut>> {
    if !context.has_person() {
        return Err(ApiError::new(ErrorCode::Usage, "--patch asks about each hunk, and there is nobody to ask")
            .hint("use --exclude PATH:N"));
    }
    let top = conflicts::top(client, &context.place())?;
    let Some(turn) = client.show_turn(&top, id)? else { return Ok(None) };
    let resolved: Vec<_> = turn.revisions.iter().filter(|revision| revision.cause == RevisionCause::Resolve).collect();
    let mut left_out = LeftOut::default();
    for change in &turn.changes {
        let paths = change.from.iter().chain([&change.path]).map(|path| path.as_bytes().into()).collect();
        let mut patch = Vec::new();
        client.stream(Diff { paths, ..Diff::of(top.clone(), id) }, &mut patch)?;
        let (header, hunks) = split(&patch);
        let path = Bytes::from(top.cwd.as_path().join(change.path.as_path()).as_path());
        let is_resolved = resolved.iter().any(|revision| revision.paths.contains(&change.path));
        // A patch with a second header is of a file that has become a link, or the other way round.
        let has_one_header = !patch.windows(6).any(|start| start == b"\ndiff ");

        render::to_stderr("\n");
        if change.kind == ChangeKind::Modify && !hunks.is_empty() && has_one_header && !is_resolved {
            show(&header);
            let Some(unwanted) = ask_about_hunks(&hunks) else { return Ok(None) };
            if unwanted.len() == hunks.len() {
                left_out.paths.push(path);
            } else {
                left_out.hunks.extend(unwanted.into_iter().map(|number| HunkName { path: path.clone(), number }));
            }
            continue;
        }
        show(&patch);
        let manner = if is_resolved { " as you resolved it" } else { "" };
        match render::choose(&format!("Apply the change to {}{manner}: [y]es, [n]o, [q]uit? ", change.path)) {
            Some('y') => {}
            Some('n') => left_out.paths.push(path),
            _ => return Ok(None),
        }
    }
    Ok((turn.changes.is_empty() || left_out.paths.len() < turn.changes.len()).then_some(left_out))
}
