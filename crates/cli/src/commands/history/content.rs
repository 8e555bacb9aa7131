//! `cat`, `export --bundle` and `export --turn`, which stream bytes rather than print a document.

use std::fs::{self, File};
use std::io::{Write, stdout};
use std::path::Path;

use neuron_model::api::{ApiError, Bundle, Cat, ErrorCode, ExportTurn, Method};
use neuron_model::{At, Bytes, TurnId};
use serde_json::json;

use crate::context::Context;
use crate::{Answer, exit};

pub fn cat(context: &Context, rev: String, path: &Path) -> Answer<u8> {
    let mut out = stdout().lock();
    context.client()?.stream(Cat { place: context.place(), rev, path: path.into() }, &mut out)?;
    out.flush().at("write to", "the output")?;
    Ok(exit::DONE)
}

/// Writes what `request` streams to a new file, which is removed again if that fails.
fn stream_to_file(context: &Context, request: impl Method<Reply = ()>, path: &Path) -> Answer<()> {
    let mut client = context.client()?;
    let name = Bytes::from(path);
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
            return Err(ApiError::new(ErrorCode::Usage, format!("{name} already exists")).hint("name a new file"));
        }
        created => created.at("create", path)?,
    };
    if let Err(error) = client.stream(request, &mut file) {
        let _ = fs::remove_file(path);
        return Err(error);
    }
    Ok(())
}

pub fn turn_file(context: &Context, turn: TurnId, path: &Path) -> Answer<u8> {
    stream_to_file(context, ExportTurn { place: context.place(), turn }, path)?;
    let name = Bytes::from(path);
    let said = format!("Wrote {name}. `neuron-store import` brings it into another copy of the project.");
    context.out.tell(json!({ "turn": turn, "file": name }), &said);
    Ok(exit::DONE)
}

pub fn bundle(context: &Context, turn: TurnId, path: &Path, repository: Option<&Path>) -> Answer<u8> {
    stream_to_file(context, Bundle { place: context.place(), turn, repository: repository.map(Into::into) }, path)?;
    let name = Bytes::from(path);
    context.out.tell(
        json!({ "turn": turn, "bundle": name }),
        &format!("Wrote {name}. `git bundle list-heads` shows what can be fetched from it."),
    );
    Ok(exit::DONE)
}
