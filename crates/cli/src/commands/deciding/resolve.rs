//! `resolve`: settles one file's conflict, all conflicts at once, or each conflict as the person says.

use std::fs::File;
use std::path::PathBuf;

use neuron_model::api::{self, ApiError, Choice, ConflictDoc, ErrorCode, MergeRegion, Place, TurnDoc};
use neuron_model::{Bytes, RelPath, Side, TurnId};

use super::meant::waiting_turn;
use super::merge_tool;
use crate::args::Resolution;
use crate::client::Client;
use crate::commands::input::read_input;
use crate::context::{Context, sender};
use crate::render::{self, Conflicts, Extent, Summary};
use crate::{Answer, conflicts, exit};

pub fn run(context: &Context, turn: Option<PathBuf>, path: Option<PathBuf>, all: bool, how: Resolution) -> Answer<u8> {
    let (mut client, place) = (context.client()?, context.place());
    // A single word that is no turn's id is the path.
    let is_id = |word: &PathBuf| path.is_some() || all || word.to_string_lossy().parse::<TurnId>().is_ok();
    let (turn, path) = if turn.as_ref().is_none_or(is_id) { (turn, path) } else { (None, turn) };
    let turn = waiting_turn(context, &mut client, turn.map(|id| id.to_string_lossy().into()))?;
    let path = path.as_deref().map(Bytes::from);
    let resolve =
        |path, choice| api::Resolve { place: place.clone(), turn, path, choice, seen: None, by_driver: false };
    let resolved = match (how, path) {
        (Resolution { instruct: Some(text), .. }, None) => {
            let (exclude, exclude_hunks) = Default::default();
            return context.print_reply(api::Instruct { place, turn, text, sender: sender(), exclude, exclude_hunks });
        }
        (Resolution { mine, .. }, _) if all => {
            client.call(api::ResolveAll { place, turn, side: if mine { Side::Mine } else { Side::Theirs } })?
        }
        (Resolution { tool: true, .. }, Some(path)) => merge_tool::resolve(context, &place, turn, path)?,
        (Resolution { from: Some(file), .. }, Some(path)) => {
            client.call(resolve(path, Choice::Content(read_input(File::open(&file), &file)?.into())))?
        }
        (Resolution { mine: true, .. }, Some(path)) => client.call(resolve(path, Choice::Mine))?,
        (Resolution { theirs: true, .. }, Some(path)) => client.call(resolve(path, Choice::Theirs))?,
        (Resolution { mine: false, theirs: false, tool: false, from: None, instruct: None }, path)
            if context.has_person() =>
        {
            walk(context, &mut client, turn, path)?
        }
        _ => {
            return Err(ApiError::new(ErrorCode::Usage, "say which conflicts to resolve, and how")
                .hint("give PATH or --all, with --mine or --theirs; on a terminal, `resolve TURN` asks about each"));
        }
    };
    let left = conflicts::for_summary(&mut client, &context.place(), &resolved);
    context.out.print_as(&resolved, &Summary(&resolved, &left));
    Ok(exit::DONE)
}

/// What the person wants for one file.
enum Decision {
    Resolve(Choice),
    OpenTool,
    Skip,
    Quit,
}

/// Asks about each conflict of the turn, or of one file. Each file is resolved as soon as all its conflicts are answered.
pub fn walk(context: &Context, client: &mut Client, turn: TurnId, only: Option<Bytes>) -> Answer<TurnDoc> {
    let (place, top) = (context.place(), conflicts::top(client, &context.place())?);
    let list = client.call(api::ListConflicts { place: place.clone(), turn })?;
    let paths = match only {
        Some(path) => vec![client.call(api::ReadConflict { place: place.clone(), turn, path })?.path],
        None => list.paths.clone(),
    };
    let all = Conflicts { turn: Some(turn), list, files: Vec::new(), extent: Extent::ALL };
    if paths.is_empty() {
        render::to_stderr(&format!("{turn} has no conflict.\n"));
    }
    for path in &paths {
        let file = conflicts::read_file(client, &top, turn, path);
        let decision = match file.as_ref().filter(|file| !all.hunks(file).is_empty()) {
            Some(file) => ask_about_hunks(context, &all, file, turn),
            None => ask_about_whole_file(&all, path, turn),
        };
        if matches!(decision, Decision::Quit) {
            break;
        }
        // A file that has changed meanwhile, or a tool that fails, leaves the other files to be decided.
        if let Err(error) = carry_out(context, client, (&top, turn, path), file, decision) {
            context.out.error(error);
        }
    }
    render::to_stderr("\n");
    let shown = client.show_turn(&place, turn)?;
    shown.ok_or_else(|| ApiError::new(ErrorCode::Daemon, format!("the daemon did not describe {turn}")))
}

fn carry_out(
    context: &Context,
    client: &mut Client,
    (top, turn, path): (&Place, TurnId, &RelPath),
    file: Option<ConflictDoc>,
    decision: Decision,
) -> Answer<()> {
    let (path, seen) = (path.as_bytes().into(), file.map(|file| file.seen));
    match decision {
        Decision::Resolve(choice) => {
            client.call(api::Resolve { place: top.clone(), turn, path, choice, seen, by_driver: false }).map(drop)
        }
        Decision::OpenTool => merge_tool::resolve(context, top, turn, path).map(drop),
        Decision::Skip | Decision::Quit => Ok(()),
    }
}

fn sides(all: &Conflicts, path: &RelPath, turn: TurnId) -> String {
    format!("[m]ine ({}), [t]heirs ({turn})", all.author(path))
}

fn ask_about_whole_file(all: &Conflicts, path: &RelPath, turn: TurnId) -> Decision {
    render::to_stderr(&format!("\n{path} cannot be merged line by line.\n"));
    match render::choose(&format!("Keep all of {}, or [s]kip, [q]uit? ", sides(all, path, turn))) {
        Some('m') => Decision::Resolve(Choice::Mine),
        Some('t') => Decision::Resolve(Choice::Theirs),
        Some('s') => Decision::Skip,
        _ => Decision::Quit,
    }
}

fn ask_about_hunks(context: &Context, all: &Conflicts, file: &ConflictDoc, turn: TurnId) -> Decision {
    let (hunks, mut content) = (all.hunks(file), Vec::new());
    let mut numbered = hunks.iter().zip(1..);
    for region in file.regions.iter().flatten() {
        if let MergeRegion::Merged { text } = region {
            content.extend_from_slice(text);
        } else if let Some((hunk, number)) = numbered.next() {
            context.out.note(hunk);
            let ([_, mine, theirs], sides) = (hunk.sides, sides(all, &file.path, turn));
            match render::choose(&format!("({number}/{}) {sides}, [b]oth, [e]dit, [s]kip file, [q]uit? ", hunks.len()))
            {
                Some('m') => content.extend(mine),
                Some('t') => content.extend(theirs),
                Some('b') => append_both(&mut content, mine, theirs),
                Some('e') => return Decision::OpenTool,
                Some('s') => return Decision::Skip,
                _ => return Decision::Quit,
            }
        }
    }
    Decision::Resolve(Choice::Content(content.into()))
}

/// The last line of a file may have no end, and must not run into the line that follows it.
fn append_both(content: &mut Vec<u8>, first: &[u8], second: &[u8]) {
    content.extend(first);
    if !first.is_empty() && !first.ends_with(b"\n") {
        let has_crlf = [&content[..], second].iter().any(|text| text.windows(2).any(|pair| pair == b"\r\n"));
        content.extend(if has_crlf { &b"\r\n"[..] } else { b"\n" });
    }
    content.extend(second);
}
