//! Policies: what a turn sees, what lands unasked, and what is checked first.

mod asking;
mod attempts;
mod borrowing;
mod choosing;
mod dependencies;
mod ignored_files;
mod landing_checks;
mod limits;
mod passing;
mod scratch_drops;

use serde_json::Value;

use crate::support::*;

const EVERYDAY: &str = "--policy everyday";

fn warning_codes(document: &Value) -> String {
    document.get("warnings").map(|warnings| listed(warnings, "code")).unwrap_or_default()
}

/// What a turn under `flags` prints on its standard output and its standard error.
fn printed(world: &World, status: i32, flags: &str, script: &str) -> String {
    let output = World::finish(&mut world.run(flags, script), status);
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}
