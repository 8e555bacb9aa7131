//! `purge`: erases a path, a text or an archived branch from the project's history.

mod remains;

use std::io::{self, IsTerminal};
use std::path::Path;

use neuron_model::api::{ApiError, BranchAction, ChangeBranch, ErrorCode, Private, Purge, PurgeText};
use neuron_model::{At, BranchId};
use neuron_planner::Secret;

use crate::args::Consent;
use crate::commands::input::read_input;
use crate::context::Context;
use crate::render::{self, TextPurge};
use crate::{Answer, conflicts, exit};

pub fn path(context: &Context, path: &Path, consent: &Consent) -> Answer<u8> {
    let request = Purge { place: context.place(), path: path.into(), dry_run: false };
    if !consent.yes {
        context.require_person()?;
        context.out.note(&context.client()?.call(Purge { dry_run: true, ..request.clone() })?);
        if !render::confirm() {
            return Ok(exit::NEEDS_DECISION);
        }
    }
    context.print_reply(request)
}

pub fn branch(context: &Context, branch: BranchId, consent: &Consent) -> Answer<u8> {
    if !consent.yes {
        context.require_person()?;
        render::to_stderr(&format!(
            "This erases the files and the output of the turns that only {branch} has. It cannot be undone.\n"
        ));
        if !render::confirm() {
            return Ok(exit::NEEDS_DECISION);
        }
    }
    let change = BranchAction::Purge { branch };
    context.print_reply(ChangeBranch { place: context.place(), thread: context.thread(), change })
}

/// The text is never an argument, which the shell's history and the list of processes would show.
fn read_text() -> Answer<String> {
    if io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("The text to erase (not shown): ").at("read from", "the terminal")?);
    }
    String::from_utf8(read_input(Ok(io::stdin()), Path::new("standard input"))?).map_err(|_| not_utf8())
}

fn not_utf8() -> ApiError {
    ApiError::new(ErrorCode::Usage, "the text is not UTF-8")
}

pub fn text(context: &Context, consent: &Consent) -> Answer<u8> {
    if !consent.yes {
        context.require_person()?;
    }
    let text = read_text()?;
    // UTF-16 without a byte order mark would pass for UTF-8.
    if text.contains('\0') {
        return Err(not_utf8());
    }
    let mut client = context.client()?;
    let request = PurgeText { place: context.place(), text: Private(text.clone()), dry_run: false };
    if !consent.yes {
        context.out.note(&client.call(PurgeText { dry_run: true, ..request.clone() })?);
        if !render::confirm() {
            return Ok(exit::NEEDS_DECISION);
        }
    }
    let (project, agents) = (conflicts::top(&mut client, &context.place())?.cwd, context.settings()?.agents);
    let store = client.call(request)?;
    let remains = Secret::new(&text).map(|secret| remains::find(context, &agents, project.as_path(), &secret));
    context.out.print(&TextPurge { store, remains: remains.unwrap_or_default() });
    Ok(exit::DONE)
}
