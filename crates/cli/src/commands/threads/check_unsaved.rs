//! `check --unsaved`: runs a command on the project's files with an editor's unsaved text in the place of some.
//!
//! The text is mounted over the view, so it reaches neither the daemon nor the store. What the command makes of it is dropped.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::stdin;
use std::path::Path;

use neuron_model::api::{ApiError, ErrorCode, TrialState};
use neuron_model::{RelPath, TurnId};

use super::check::policys_check;
use crate::args::Confinement;
use crate::commands::deciding::meant::newest_turn;
use crate::commands::input::read_input;
use crate::context::Context;
use crate::supervise::{Checker, hold_signals, require_sandbox};
use crate::{Answer, render};

/// The text of each file, by its path from the project's top.
fn read_texts() -> Answer<BTreeMap<RelPath, String>> {
    let input = read_input(Ok(stdin()), Path::new("standard input"))?;
    // The parser's own message could quote the text.
    serde_json::from_slice(&input).map_err(|_| {
        ApiError::new(ErrorCode::Usage, "standard input is no JSON object of paths and texts")
            .hint(r#"give it as {"src/main.c": "…"}, with paths from the project's top"#)
    })
}

/// `turn` only says which policy applies.
pub fn run(context: &Context, turn: Option<TurnId>, confinement: &Confinement, command: Vec<OsString>) -> Answer<u8> {
    require_sandbox()?;
    let (texts, mut client, place) = (read_texts()?, context.client()?, &context.place());
    let turn = turn.or(newest_turn(context, &mut client)?.map(|turn| turn.id));
    let turn =
        turn.ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("thread {} has no turn", context.thread())))?;
    let signals = &hold_signals()?;
    let checker = Checker { context, place, confinement, signals };
    let ending = checker.in_trial(&mut client, turn, TrialState::Saved, |sandbox, workspace| {
        let command =
            if command.is_empty() { policys_check(&mut context.client()?, place, workspace)? } else { command };
        let paths = render::several(&Vec::from_iter(texts.keys()), usize::MAX);
        render::to_stderr(&format!("Checking with the unsaved text of: {paths}\n"));
        sandbox.replace_files(texts)?;
        sandbox.run(&command, signals, None)
    })?;
    Ok(ending.status as u8)
}
