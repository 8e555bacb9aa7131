//! `cat` and `export --bundle`, which stream bytes rather than print a document.

use std::fs::{self, File};
use std::io::{Write, stdout};
use std::path::Path;

use neuron_model::api::{ApiError, Bundle, Cat, ErrorCode};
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
