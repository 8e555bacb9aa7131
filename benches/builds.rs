//! Builds from nothing, as whole turns of one thread.

use crate::bench::{Bench, COPY, time};
use crate::report::Report;

/// Each sample has the seconds in a view, in a copy and outside.
fn samples(bench: &Bench, build: &str, clean: &str) -> Vec<[f64; 3]> {
    let threads = ["build", COPY];
    for thread in threads {
        bench.turn_in(thread, "true");
    }
    let in_thread = |thread| {
        // This turn takes up what the earlier runs have changed.
        bench.turn_in(thread, "true");
        bench.sh("sync");
        let seconds = time(|| drop(bench.turn_in(thread, build)));
        bench.turn_in(thread, clean);
        seconds
    };
    let sample = |_| {
        let [view, copy] = threads.map(in_thread);
        bench.sh("sync");
        let native = time(|| drop(bench.sh(build)));
        bench.sh(clean);
        [view, copy, native]
    };
    (0..bench.runs).map(sample).collect()
}

pub fn kernel(bench: &Bench, report: &mut Report) {
    let samples = samples(bench, "make -s -j2 tinyconfig all && test -s vmlinux", "make -s mrproper");
    report.compare_both("`make -j2 tinyconfig all`", "native", samples, [1.1, 1.03]);
}

/// This project's planner and its dependencies. The toolchain and the registry are borrowed through the view.
pub fn cargo(_: &Bench, report: &mut Report) {
    let bench = Bench::of("cargo", "", 7, |bench| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
        bench.sh(&format!(
            "cd '{source}'; cp -r Cargo.* .gitignore crates fuzz tests benches '{}'",
            bench.tree.display()
        ));
    });
    let samples = samples(&bench, "cargo build -q --offline --locked -p neuron-planner", "rm -r target");
    report.compare_both("`cargo build`", "native", samples, [1.1, 1.03]);
}

/// A project with a lockfile, whose packages are all in npm's cache.
pub fn npm_project(name: &str) -> Bench {
    Bench::of(name, "", 5, |bench| {
        bench.sh("echo node_modules > .gitignore; echo {} > package.json
            npm install --ignore-scripts --no-audit --no-fund --omit-lockfile-registry-resolved=false eslint@9 express@4 jest@29 typescript@5 webpack@5
            rm -r node_modules");
    })
}

pub fn npm(_: &Bench, report: &mut Report) {
    let bench = npm_project("npm");
    let samples = samples(&bench, "npm ci --offline --ignore-scripts --no-audit --no-fund", "rm -r node_modules");
    report.compare_both("Offline `npm ci`", "native", samples, [1.15, 1.15]);
}
