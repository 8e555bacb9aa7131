//! Stored trees as directories: mounted, or written out.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_model::api::{ApiError, ErrorCode, Export, MountHistory, UnmountHistory};
use neuron_model::{At, Bytes};
use serde_json::json;

use crate::client::Client;
use crate::context::Context;
use crate::{Answer, exit};

fn canonical(dir: &Path) -> Answer<PathBuf> {
    dir.canonicalize()
        .map_err(|error| ApiError::new(ErrorCode::Usage, format!("cannot use {}: {error}", Bytes::from(dir))))
}

pub fn mount(context: &Context, dir: &Path, rev: Option<String>) -> Answer<u8> {
    // Starting the daemon first clears a dead mount that may be there.
    let (mut client, dir) = (context.client()?, Bytes::from(canonical(dir)?.as_path()));
    client.call(MountHistory {
        place: context.place(),
        dir: dir.clone(),
        rev: rev.map(crate::moment::pin_down).transpose()?,
    })?;
    context.out.tell(
        json!({ "path": dir, "mounted": true }),
        &format!("Mounted, read-only, at {dir}. `neuron-store unmount` ends it."),
    );
    Ok(exit::DONE)
}

pub fn unmount(context: &Context, dir: &Path) -> Answer<u8> {
    let daemon = Client::find(&context.layout, false);
    context.layout.clear_dead_mounts();
    let dir = Bytes::from(canonical(dir)?.as_path());
    let was = daemon.map(|(mut client, _)| client.call(UnmountHistory { dir: dir.clone() })).transpose()? == Some(true);
    let said = if was { format!("Unmounted {dir}.") } else { format!("No history is mounted at {dir}.") };
    context.out.tell(json!({ "path": dir, "mounted": false }), &said);
    Ok(exit::DONE)
}

pub fn export(context: &Context, rev: String, dir: &Path) -> Answer<u8> {
    let (mut client, rev) = (context.client()?, crate::moment::pin_down(rev)?);
    let is_new = dir.symlink_metadata().is_err();
    if is_new {
        fs::create_dir_all(dir).at("create", dir)?;
    }
    let real = Bytes::from(canonical(dir)?.as_path());
    let exported = client.call(Export { place: context.place(), rev: rev.clone(), dir: real.clone() });
    // Only if nothing was written into it.
    exported.inspect_err(|_| _ = is_new.then(|| fs::remove_dir(dir)))?;
    context.out.tell(json!({ "rev": rev, "path": real }), &format!("Wrote it to {real}."));
    Ok(exit::DONE)
}
