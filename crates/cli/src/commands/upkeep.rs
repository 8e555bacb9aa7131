//! The commands that look after the store.

use std::path::Path;

use neuron_model::api::{Attach, Collect, ErrorCode, FindProject, Forget, Fsck, FsckDoc, Problem, Retention};

use crate::args::Consent;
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
    context.print_reply(Collect { retention, dry_run })
}

pub fn fsck(context: &Context, request: Fsck) -> Answer<u8> {
    let report = match context.client() {
        Ok(mut client) => client.call(request)?,
        Err(error) if error.code != ErrorCode::Corrupt => return Err(error),
        Err(_) if request.repair => neuron_client::start_salvaging(&context.layout)?.call(request)?,
        // The daemon cannot open the store, so that is the one problem to report.
        Err(error) => {
            let problem =
                Problem { message: error.message, hash: None, project: None, path: None, affects: Vec::new() };
            FsckDoc { ok: false, problems: vec![problem], objects: 0, repaired: 0 }
        }
    };
    context.out.print(&report);
    Ok(if report.ok { exit::DONE } else { exit::FAILED })
}

pub fn forget(context: &Context, project: Option<&Path>, consent: &Consent) -> Answer<u8> {
    if !consent.yes {
        context.require_person()?;
    }
    let mut client = context.client()?;
    let project = client.call(FindProject { place: context.place(), project: project.map(Into::into) })?;
    if !consent.yes {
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
    context.print_reply(Attach { place: context.place(), project })
}
