//! The commands that look after the store.

use std::path::Path;

use neuron_model::api::{Attach, Collect, ErrorCode, FindProject, Forget, Fsck, Purge, Retention};

use super::ask;
use crate::client::Client;
use crate::context::Context;
use crate::render::{self, Forgotten};
use crate::{Answer, exit};

pub fn collect(context: &Context, keep_days: Option<u64>, keep_last: Option<u64>, dry_run: bool) -> Answer<u8> {
    let rules = context.settings()?.retention.rules();
    let retention = Retention {
        keep_days: keep_days.unwrap_or(rules.keep_days),
        keep_last: keep_last.unwrap_or(rules.keep_last),
        ..rules
    };
    ask(context, Collect { retention, dry_run })
}

pub fn check(context: &Context, repair: bool) -> Answer<u8> {
    let report = match context.client() {
        Err(error) if error.code == ErrorCode::Corrupt && repair => {
            Client::start_salvaging(&context.layout)?.call(Fsck { repair })?
        }
        Err(error) if error.code == ErrorCode::Corrupt => {
            let problem = neuron_model::api::Problem {
                message: error.message,
                hash: None,
                project: None,
                path: None,
                affects: Vec::new(),
            };
            neuron_model::api::FsckDoc { ok: false, problems: vec![problem], objects: 0, repaired: 0 }
        }
        client => client?.call(Fsck { repair })?,
    };
    context.out.print(&report);
    Ok(if report.ok { exit::DONE } else { exit::FAILED })
}

pub fn purge(context: &Context, path: &Path, yes: bool) -> Answer<u8> {
    context.require_consent(yes)?;
    let request = |dry_run| Purge { place: context.place(), path: path.into(), dry_run };
    if !yes {
        context.out.note(&context.client()?.call(request(true))?);
        if !render::confirm() {
            return Ok(exit::NEEDS_DECISION);
        }
    }
    ask(context, request(false))
}

pub fn forget(context: &Context, project: Option<&Path>, yes: bool) -> Answer<u8> {
    context.require_consent(yes)?;
    let mut client = context.client()?;
    let project = client.call(FindProject { place: context.place(), project: project.map(Into::into) })?;
    if !yes {
        context.out.note(&project);
        render::to_stderr("All of its history will be erased, for good. Its files stay as they are.\n");
        if !render::confirm() {
            return Ok(exit::NEEDS_DECISION);
        }
    }
    context.out.print(&Forgotten(client.call(Forget { project: project.id })?));
    Ok(exit::DONE)
}

pub fn attach(context: &Context, project: &Path) -> Answer<u8> {
    let project = context.client()?.call(FindProject { place: context.place(), project: Some(project.into()) })?.id;
    ask(context, Attach { place: context.place(), project })
}
