//! Converts an office document for the review page, in a sandbox.

use std::ffi::OsString;
use std::time::Duration;

use crate::Answer;
use crate::context::Context;
use crate::render::Output;
use crate::supervise::run_offline_here;

const LONGEST_CONVERSION: Duration = Duration::from_secs(120);

/// Runs the program that converts a document for the page, and returns its exit status.
pub fn run_converter(command: &[OsString]) -> Answer<u8> {
    let context = Context::new(None, None, Output::default())?;
    Ok(run_offline_here(&context, command, LONGEST_CONVERSION)?.status as u8)
}
