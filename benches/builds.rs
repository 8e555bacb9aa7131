//! Builds from nothing, as whole turns of one thread.

use crate::bench::{Bench, time};
use crate::report::Report;

fn samples(bench: &Bench, build: &str, clean: &str) -> Vec<(f64, f64)> {
    let in_turn = |script| drop(bench.ours(&["run", "--thread", "build", "--", "sh", "-ec", script]));
    in_turn("true");
    let sample = |_| {
        bench.sh("sync");
        let ours = time(|| in_turn(build));
        in_turn(clean);
        bench.sh("sync");
        let native = time(|| drop(bench.sh(build)));
        bench.sh(clean);
        (ours, native)
    };
    (0..bench.runs).map(sample).collect()
}

pub fn kernel(bench: &Bench, report: &mut Report) {
    let samples = samples(bench, "make -s -j2 tinyconfig all && test -s vmlinux", "make -s mrproper");
    report.compare("`make -j2 tinyconfig all`", "s", "native", samples).at_most(1.1);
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
    report.compare("`cargo build`", "s", "native", samples).at_most(1.1);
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
    report.compare("Offline `npm ci`", "s", "native", samples).at_most(1.5);
}
