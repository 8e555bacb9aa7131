//! The store's directory and its format version.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use neuron_model::{At, Fault, Result, printable};

/// The format that this version reads and writes.
pub const FORMAT: u32 = 1;

const PREFIX: &str = "neuron-store format ";

/// Checks that `home` is a store of a known format, or makes it one if it is missing or empty. Anything else is
/// refused untouched. Any number of processes may do this at once.
pub fn prepare(home: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(home).at("create the store", home)?;
    let directory = File::open(home).at("open the store", home)?;
    directory.lock().at("lock the store", home)?;
    let marker = home.join("format");
    let refuse = |found: String| Err(Fault::Format { path: home.to_owned(), found });
    match fs::read(&marker) {
        Ok(text) if text == format!("{PREFIX}{FORMAT}\n").as_bytes() => {}
        Ok(text) => {
            let found = printable(text[..text.len().min(40)].trim_ascii());
            return refuse(format!("it says '{found}', and this version knows format {FORMAT}"));
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut names = fs::read_dir(home).at("list", home)?.flatten().map(|entry| entry.file_name());
            if names.any(|name| name != "format.new" && name != "lost+found") {
                return refuse("it holds other files and no format marker".into());
            }
            let draft = home.join("format.new");
            let mut file = File::create(&draft).at("create", &draft)?;
            writeln!(file, "{PREFIX}{FORMAT}").and_then(|()| file.sync_all()).at("write", &draft)?;
            fs::rename(&draft, &marker).and_then(|()| directory.sync_all()).at("write", &marker)?;
        }
        Err(error) => return Err(error).at("read", &marker),
    }
    // The store holds whatever secrets the project does.
    if directory.metadata().at("inspect", home)?.permissions().mode() & 0o077 != 0 {
        directory.set_permissions(Permissions::from_mode(0o700)).at("protect", home)?;
    }
    Ok(())
}
