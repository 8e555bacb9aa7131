//! Times the release binary beside its peers, interleaved in one run.
//!
//! Run it with `make bench`, or `make bench ONLY='turn undo'` for some of the measurements.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod builds;
mod chart;
mod commits;
mod dependencies;
mod editor;
mod history;
mod long_history;
mod network;
mod page;
mod reading;
mod report;
mod results;
mod scale;
mod snapshots;
mod trees;
mod turns;
mod upkeep;
mod writing;

use bench::Bench;
use report::{Report, table};

type Measurement = fn(&Bench, &mut Report);

const ON_LINUX: &[(&str, Measurement)] = &[
    ("first", snapshots::first),
    ("others", snapshots::beside_others),
    ("unchanged", snapshots::unchanged),
    ("turn", turns::one_file),
    ("copy", turns::in_a_copy),
    ("undo", history::undo),
    ("commit", commits::applying),
    ("read", reading::cold_and_warm),
    ("untar", writing::small_files),
    ("compile", builds::kernel),
    ("cargo", builds::cargo),
    ("npm", builds::npm),
    ("proxy", network::proxy),
    ("dependencies", dependencies::applying),
    ("large", writing::large_files),
    ("append", writing::append),
    ("memory", reading::memory),
    ("sed", turns::sed),
    ("rewind", history::rewind),
    ("apply", history::apply_many),
    ("editor", editor::blocked),
    ("page", page::first_screen),
    ("previews", page::large_files),
    ("growth", upkeep::growth),
    ("history", long_history::long_history),
    ("fsck", upkeep::beside_fsck),
    ("slowgit", upkeep::beside_slow_git),
    ("restic", upkeep::beside_restic),
];

const AT_SCALE: &[(&str, Measurement)] =
    &[("sixteen", scale::sixteen), ("tenth", scale::tenth), ("million", scale::million), ("wide", scale::wide)];

fn main() {
    let only: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let known = || ON_LINUX.iter().chain(AT_SCALE);
    let names: Vec<_> = known().map(|(name, _)| *name).collect();
    assert!(only.iter().all(|word| names.contains(&&**word)), "the measurements are: {}", names.join(" "));

    let bench = Bench::linux();
    let json = bench::workplace().join("results.json");
    let chart = json.with_extension("svg");
    for (name, measure) in known().filter(|(name, _)| only.is_empty() || only.iter().any(|word| word == name)) {
        let mut report = Report::default();
        measure(&bench, &mut report);
        let table = table(&report.0);
        println!("{name}\n\n{table}");
        results::record(name, &table);

        let all = report.keep(name, &json);
        let charted = ON_LINUX.iter().filter_map(|(name, _)| all.get(*name)).flatten();
        std::fs::write(&chart, chart::svg(charted)).unwrap();
    }
    println!("Wrote docs/benchmarks.md, {} and {}", json.display(), chart.display());
}
