//! Times the release binary beside its peers, interleaved in one run.
//!
//! Run it with `make bench`, or `make bench ONLY='turn undo'` for some of the measurements.

#![allow(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod builds;
mod chart;
mod editor;
mod history;
mod page;
mod reading;
mod report;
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
    ("undo", history::undo),
    ("read", reading::cold_and_warm),
    ("untar", writing::small_files),
    ("compile", builds::kernel),
    ("cargo", builds::cargo),
    ("npm", builds::npm),
    ("large", writing::large_files),
    ("memory", reading::memory),
    ("sed", turns::sed),
    ("rewind", history::rewind),
    ("apply", history::apply_many),
    ("editor", editor::blocked),
    ("page", page::first_screen),
    ("growth", upkeep::growth),
    ("restic", upkeep::beside_restic),
];

const AT_SCALE: &[(&str, Measurement)] =
    &[("sixteen", scale::sixteen), ("tenth", scale::tenth), ("million", scale::million), ("wide", scale::wide)];

fn main() {
    let only: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let known = || ON_LINUX.iter().chain(AT_SCALE);
    let names: Vec<_> = known().map(|(name, _)| *name).collect();
    assert!(only.iter().all(|word| names.contains(&&**word)), "the measurements are: {}", names.join(" "));

    let (bench, results) = (Bench::linux(), bench::workplace().join("results"));
    for (name, measure) in known().filter(|(name, _)| only.is_empty() || only.iter().any(|word| word == name)) {
        let mut report = Report::default();
        measure(&bench, &mut report);
        println!("{name}\n\n{}", table(&report.0));

        let all = report.keep(name, &results.with_extension("json"));
        let rows = |part: &[(&str, Measurement)]| {
            part.iter().filter_map(|(name, _)| all.get(*name)).flatten().collect::<Vec<_>>()
        };
        std::fs::write(results.with_extension("md"), table(rows(ON_LINUX)) + "\n" + &table(rows(AT_SCALE))).unwrap();
        std::fs::write(results.with_extension("svg"), chart::svg(rows(ON_LINUX).into_iter())).unwrap();
    }
    println!("The latest figures of every measurement: {}.md, .json and .svg", results.display());
}
