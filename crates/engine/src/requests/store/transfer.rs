//! Requests that take a turn to a file, and back.

use neuron_model::api::{ExportTurn, ImportTurn, TurnDoc};
use neuron_worktree::open_to_read;
use rustix::fs::CWD;

use crate::access::{read, with_lock_for};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::usage;
use crate::engine::Engine;
use crate::transfer::{export, import};

pub fn export(engine: &Engine, ExportTurn { place, turn }: ExportTurn, context: &Context) -> Answer<()> {
    let (_, journal) = read(&engine.core, &place)?;
    export::export(&engine.core, journal, &journal.find_unexpired(&turn)?, context)
}

pub fn import(engine: &Engine, ImportTurn { place, thread, file }: ImportTurn, context: &Context) -> Answer<TurnDoc> {
    let refuse = |why: &dyn std::fmt::Display| usage(format!("cannot import {file}: {why}"));
    let path = engine.core.links.resolve(&place.cwd.as_path().join(file.as_path()));
    if engine.core.host().mount_points().iter().any(|dir| path.starts_with(dir)) {
        return Err(refuse(&"it lies in a mount of neuron-store's; copy it elsewhere first"));
    }
    let source = open_to_read(CWD, &neuron_model::Bytes::from(&*path)).map_err(|errno| refuse(&errno))?;
    if !source.metadata().is_ok_and(|found| found.is_file()) {
        return Err(refuse(&"it is not a regular file"));
    }
    let received = import::receive(&engine.core, source, file.as_path(), context)?;
    let project = engine.core.find_or_create_project(&place)?;
    with_lock_for(&engine.core, &project, context, &[], |locked| import::import(locked, &received, thread, context))
}
