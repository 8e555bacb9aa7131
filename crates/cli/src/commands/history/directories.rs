//! `mount`, `unmount` and `export`, which show stored trees as directories.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_client::Connection;
use neuron_model::api::{ApiError, ErrorCode, Export, MountHistory, UnmountHistory};
use neuron_model::{At, Bytes};
use serde_json::json;

use crate::context::Context;
use crate::moment::pin_down;
use crate::{Answer, exit};

fn canonical(dir: &Path) -> Answer<PathBuf> {
    dir.canonicalize()
        .map_err(|error| ApiError::new(ErrorCode::Usage, format!("cannot use {}: {error}", Bytes::from(dir))))
}

pub fn mount(context: &Context, dir: &Path, rev: Option<String>) -> Answer<u8> {
    // Starting the daemon first clears a dead mount that may be there.
    let mut client = context.client()?;
    let dir = Bytes::from(canonical(dir)?.as_path());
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
    let daemon = Connection::find(&context.layout);
    context.layout.clear_dead_mounts();
    let dir = Bytes::from(canonical(dir)?.as_path());
    let was_mounted = match daemon {
        Some((mut daemon, _)) => daemon.call(UnmountHistory { dir: dir.clone() })?,
        None => false,
    };
    let said = if was_mounted { format!("Unmounted {dir}.") } else { format!("No history is mounted at {dir}.") };
    context.out.tell(json!({ "path": dir, "mounted": false }), &said);
    Ok(exit::DONE)
}

pub fn export(context: &Context, rev: String, dir: &Path) -> Answer<u8> {
    let mut client = context.client()?;
    let rev = pin_down(rev)?;
    let is_new = dir.symlink_metadata().is_err();
    if is_new {
        fs::create_dir_all(dir).at("create", dir)?;
    }
    let real = Bytes::from(canonical(dir)?.as_path());
    if let Err(error) = client.call(Export { place: context.place(), rev: rev.clone(), dir: real.clone() }) {
        if is_new {
            // This removes the directory only if nothing was written into it.
            let _ = fs::remove_dir(dir);
        }
        return Err(error);
    }
    context.out.tell(json!({ "rev": rev, "path": real }), &format!("Wrote it to {real}."));
    Ok(exit::DONE)
}
