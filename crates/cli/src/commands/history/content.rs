//! `diff`, `cat` and `export --bundle`, which stream bytes rather than print a document.

use std::fs::{self, File};
use std::io::{Write, stdout};
use std::path::Path;

use neuron_model::api::{ApiError, Bundle, Cat, Diff, ErrorCode, Log};
use neuron_model::{At, Bytes, TurnId};
use serde_json::json;

use crate::context::Context;
use crate::render::{self, PatchWriter};
use crate::{Answer, exit};

/// The id that the person named, or else the id of the thread's newest turn.
pub fn or_newest_turn(context: &Context, named: Option<String>) -> Answer<String> {
    if let Some(named) = named {
        return Ok(named);
    }
    let request = Log { place: context.place(), thread: Some(context.thread()), limit: Some(1), path: None };
    context.client()?.call(request)?.turns.first().map(|turn| turn.id.to_string()).ok_or_else(|| {
        ApiError::new(ErrorCode::NotFound, format!("thread {} has no turn", context.thread()))
            .hint("`neuron-store log` lists what there is")
    })
}

pub fn diff(context: &Context, from: String, to: Option<String>) -> Answer<u8> {
    let mut client = context.client()?;
    let request = Diff { place: context.place(), from, to, hide: Vec::new() };
    if context.out.json {
        let mut patch = Vec::new();
        client.stream(request, &mut patch)?;
        render::print_json(json!({ "patch": Bytes::from(patch) }));
    } else {
        client.stream(request, &mut PatchWriter::new(stdout()))?;
    }
    Ok(exit::DONE)
}

pub fn cat(context: &Context, rev: String, path: &Path) -> Answer<u8> {
    let mut out = stdout().lock();
    context.client()?.stream(Cat { place: context.place(), rev, path: path.into() }, &mut out)?;
    out.flush().at("write to", "the output")?;
    Ok(exit::DONE)
}

pub fn bundle(context: &Context, turn: TurnId, path: &Path, repository: Option<&Path>) -> Answer<u8> {
    let mut client = context.client()?;
    let name = Bytes::from(path);
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
            return Err(ApiError::new(ErrorCode::Usage, format!("{name} already exists")).hint("name a new file"));
        }
        created => created.at("create", path)?,
    };
    let request = Bundle { place: context.place(), turn, repository: repository.map(Into::into) };
    if let Err(error) = client.stream(request, &mut file) {
        let _ = fs::remove_file(path);
        return Err(error);
    }
    context.out.tell(
        json!({ "turn": turn, "bundle": name }),
        &format!("Wrote {name}. `git bundle list-heads` shows what can be fetched from it."),
    );
    Ok(exit::DONE)
}
