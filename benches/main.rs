//! Times the release binary beside its peers on the Linux source tree, interleaved in one run.
//!
//! Run it with `make bench`, or `make bench ONLY='turn undo'` for some of the measurements.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod history;
mod report;
mod snapshots;
mod turns;
mod upkeep;

use bench::Bench;
use report::Report;

type Measurement = fn(&Bench, &mut Report);

const MEASUREMENTS: &[(&str, Measurement)] = &[
    ("first", snapshots::first),
    ("unchanged", snapshots::unchanged),
    ("turn", turns::one_file),
    ("undo", history::undo),
    ("rewind", history::rewind),
    ("apply", history::apply_many),
    ("sed", turns::sed),
    ("compile", turns::compile),
    ("growth", upkeep::growth),
    ("restic", upkeep::beside_restic),
];

fn main() {
    let only: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (bench, mut report) = (Bench::new(), Report::default());
    for (name, measure) in
        MEASUREMENTS.iter().filter(|(name, _)| only.is_empty() || only.iter().any(|word| word == name))
    {
        eprintln!("measuring: {name}");
        measure(&bench, &mut report);
    }
    report.print(&bench.home.join("results.json"));
}
