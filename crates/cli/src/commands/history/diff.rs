//! `diff`: a patch, its numbers of lines, or a turn's conflicts.

use std::io::{self, IsTerminal, Write, stdout};
use std::path::PathBuf;

use neuron_model::api::{Diff, DiffStat, ListConflicts};
use neuron_model::{At, Bytes, Id, Rev, TurnId};
use serde_json::json;

use crate::args::Comparing;
use crate::client::Client;
use crate::commands::deciding::meant::{is_waiting, turn_to_read, waiting_turn};
use crate::context::{Context, bytes};
use crate::moment::pin_down;
use crate::render::{self, Conflicts, Extent, PatchWriter, Printer};
use crate::{Answer, conflicts, exit};

/// Whether a word in the place of a revision can only mean a path: it is no id, and there is such a file or directory.
fn is_path(word: &str) -> bool {
    let is_id = word.starts_with('@') || word.parse::<Id>().is_ok() || word.parse::<Rev>().is_ok();
    !is_id && (word.contains('/') || std::fs::symlink_metadata(word).is_ok())
}

pub fn run(context: &Context, Comparing { mut from, mut to, stat, conflicts, mut paths }: Comparing) -> Answer<u8> {
    for word in [&mut from, &mut to] {
        paths.extend(word.take_if(|word| is_path(word)).map(PathBuf::from));
    }
    let (mut client, place) = (context.client()?, context.place());
    if conflicts {
        let turn = waiting_turn(context, &mut client, from)?;
        return show_conflicts(context, &mut client, turn, &paths);
    }
    let from = match from.or_else(|| to.take()) {
        Some(named) => pin_down(named)?,
        None => turn_to_read(context, &mut client, "diff")?.to_string(),
    };
    let (to, paths) = (to.map(pin_down).transpose()?, bytes(&paths));
    if stat {
        context.out.page(&client.call(DiffStat { place, from, to, paths })?);
        return Ok(exit::DONE);
    }
    let request = Diff { to, paths, ..Diff::of(place, from) };
    if context.out.json {
        render::print_json(json!({ "patch": whole_patch(&mut client, request)? }));
        return Ok(exit::DONE);
    }
    // What a pipe gets must stay a patch.
    let is_whole_turn = request.to.is_none() && request.paths.is_empty() && stdout().is_terminal();
    let ahead = is_whole_turn.then(|| conflicts_of(&mut client, &request)).flatten().unwrap_or_default();
    let mut pager = context.out.pager();
    let _ = pager.write_all(Printer::for_stream(&stdout()).render(&ahead).trim_start().as_bytes());
    write_patch(&mut client, request, &mut pager).map(|()| exit::DONE)
}

/// `None` unless the request is for a turn that waits.
fn conflicts_of(client: &mut Client, Diff { place, from, .. }: &Diff) -> Option<Conflicts> {
    let turn = client.show_turn(place, from.parse::<TurnId>().ok()?).ok()?.filter(is_waiting)?;
    conflicts::read(client, place, turn.id, Extent::DETAILS).ok()
}

fn show_conflicts(context: &Context, client: &mut Client, turn: TurnId, paths: &[PathBuf]) -> Answer<u8> {
    let (place, top) = (context.place(), conflicts::top(client, &context.place())?);
    let mut list = client.call(ListConflicts { place: place.clone(), turn })?;
    if !paths.is_empty() {
        let within = client.call(DiffStat { place, from: turn.to_string(), to: None, paths: bytes(paths) })?.files;
        list.paths.retain(|path| within.iter().any(|file| file.path == *path));
    }
    let files: Vec<_> = list.paths.iter().filter_map(|path| conflicts::read_file(client, &top, turn, path)).collect();
    if context.out.json {
        render::print_json(json!({ "paths": list.paths, "other_changes": list.other_changes, "conflicts": files }));
        return Ok(exit::DONE);
    }
    let all = Conflicts { turn: Some(turn), list, files, extent: Extent::ALL };
    let mut text = Printer::for_stream(&stdout()).render(&all).trim_start().to_owned();
    for path in &all.list.paths {
        if !all.files.iter().any(|file| file.path == *path && !all.hunks(file).is_empty()) {
            text += &format!("{path} cannot be merged line by line.\n");
        }
    }
    if all.list.paths.is_empty() {
        text = format!("{turn} has no conflict{}.\n", if paths.is_empty() { "" } else { " there" });
    }
    let _ = context.out.pager().write_all(text.as_bytes());
    Ok(exit::DONE)
}

pub fn whole_patch(client: &mut Client, request: Diff) -> Answer<Bytes> {
    let mut patch = Vec::new();
    client.stream(request, &mut patch).map(|()| patch.into())
}

/// Writes a patch that is to appear on standard output.
pub fn write_patch(client: &mut Client, request: Diff, out: &mut impl Write) -> Answer<()> {
    let mut writer = PatchWriter::new(out, stdout());
    client.stream(request, &mut writer)?;
    match writer.flush() {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        flushed => Ok(flushed.at("write to", "the output")?),
    }
}
