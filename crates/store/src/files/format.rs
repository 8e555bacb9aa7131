//! The store's directory and its format version.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use neuron_model::{At, Fault, Result, printable};

/// The format that this version writes. It reads every earlier one.
pub const FORMAT: u32 = 8;

const PREFIX: &str = "neuron-store format ";

fn marker_of(format: u32) -> Vec<u8> {
    format!("{PREFIX}{format}\n").into_bytes()
}

/// Marks the store as having this version's format.
///
/// Each format only adds kinds of records and phases, which an older version must not meet. So the marker is all that
/// changes: one byte, in place, which needs no free space and cannot be torn.
pub fn upgrade(home: &Path) -> Result<()> {
    let (path, current) = (home.join("format"), marker_of(FORMAT));
    if fs::read(&path).at("read", &path)? == current {
        return Ok(());
    }
    let mut marker = File::options().write(true).open(&path).at("open", &path)?;
    marker.write_all(&current).and_then(|()| marker.sync_all()).at("write", &path)
}

/// Checks that `home` is a store of a known format, or makes it one if it is missing or empty. Anything else is
/// refused untouched. Any number of processes may do this at once.
pub fn prepare(home: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(home).at("create the store", home)?;
    let directory = File::open(home).at("open the store", home)?;
    directory.lock().at("lock the store", home)?;
    let marker = home.join("format");
    let refuse = |found: String| Err(Fault::Format { path: home.to_owned(), found });
    match fs::read(&marker) {
        Ok(text) if (1..=FORMAT).any(|known| text == marker_of(known)) => {}
        Ok(text) => {
            let found = printable(text[..text.len().min(40)].trim_ascii());
            return refuse(format!("it says '{found}', and this version knows formats up to {FORMAT}"));
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut names = fs::read_dir(home).at("list", home)?.flatten().map(|entry| entry.file_name());
            if names.any(|name| name != "format.new" && name != "lost+found") {
                return refuse("it holds other files and no format marker".into());
            }
            let temporary = home.join("format.new");
            let mut file = File::create(&temporary).at("create", &temporary)?;
            file.write_all(&marker_of(FORMAT)).and_then(|()| file.sync_all()).at("write", &temporary)?;
            fs::rename(&temporary, &marker).and_then(|()| directory.sync_all()).at("write", &marker)?;
        }
        Err(error) => return Err(error).at("read", &marker),
    }
    // The store holds whatever secrets the project does.
    if directory.metadata().at("inspect", home)?.permissions().mode() & 0o077 != 0 {
        directory.set_permissions(Permissions::from_mode(0o700)).at("protect", home)?;
    }
    Ok(())
}
