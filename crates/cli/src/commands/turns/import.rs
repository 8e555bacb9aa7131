//! `import`: brings in a turn that ran elsewhere.

use std::fs::File;
use std::io::{self, stdin};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use neuron_model::At;
use neuron_model::api::ImportTurn;

use super::report::report;
use crate::Answer;
use crate::context::Context;

pub fn import(context: &Context, path: &Path) -> Answer<u8> {
    let mut client = context.client()?;
    // The daemon reads the file itself, so what comes through a pipe or a descriptor is saved first.
    let is_stream = ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|dir| path.starts_with(dir))
        || path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    let mut saved = None;
    if path == "-" || is_stream {
        let copy = saved.insert(tempfile::NamedTempFile::new().at("create a file in", std::env::temp_dir())?);
        if path == "-" {
            io::copy(&mut stdin(), copy)
        } else {
            File::open(path).and_then(|mut pipe| io::copy(&mut pipe, copy))
        }
        .at("read", path)?;
    }
    let file = saved.as_ref().map_or(path, |saved| saved.path()).into();
    let turn = client.call(ImportTurn { place: context.place(), thread: context.thread(), file })?;
    Ok(report(context, &mut client, &turn))
}
