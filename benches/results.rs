//! Writes `docs/benchmarks.md`, which has a heading and a table for each measurement.

use std::fs;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/benchmarks.md");

/// Replaces the table of the measurement `name`, or appends one. The other tables stay, so that a run of a few
/// measurements loses no figures.
pub fn record(name: &str, table: &str) {
    let page = fs::read_to_string(PATH).unwrap();
    let heading = format!("\n## {name}\n\n");
    let (before, rest) = page.split_once(&heading).unwrap_or((&page, ""));
    let after = rest.find("\n## ").map_or("", |next| &rest[next..]);
    fs::write(PATH, [before, &heading, table, after].concat()).unwrap();
}
