//! Applying a dependency directory with its turn.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::bench::{Bench, time};
use crate::report::Report;

const PACKAGES: &str = "eslint@9 express@4 jest@29 typescript@5 webpack@5 core-js@3 date-fns@4 lodash@4 rxjs@7 \
    @mui/material@5 @angular/core@17 aws-sdk@2 ramda@0.30 antd@5";

fn project() -> Bench {
    Bench::of("dependencies", "index.js", 5, |bench| {
        bench.sh(&format!(
            "echo node_modules > .gitignore; touch index.js; mkdir ../packages; cd ../packages; echo {{}} > package.json
            npm install --ignore-scripts --no-audit --no-fund --legacy-peer-deps {PACKAGES}
            find node_modules -type f | LC_ALL=C sort | tail -n +30001 | xargs -d '\\n' rm
            find node_modules -type d -empty -delete
            test $(find node_modules -type f | wc -l) = 30000"
        ));
    })
}

/// The seconds from the end of an installing command until its turn has landed.
fn land(bench: &Bench) -> f64 {
    let script = "cp -a ../packages/node_modules ../packages/package.json .; date +%s.%N";
    let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
    command.args(["run", "--policy", "everyday", "--allow", "../packages", "--", "sh", "-ec", script]);
    let command_ended: f64 = Bench::output(command).parse().unwrap();
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() - command_ended
}

pub fn applying(_: &Bench, report: &mut Report) {
    let bench = project();
    let edit = || {
        bench.sh("sync");
        time(|| drop(bench.ours(&["run", "--policy", "everyday", "--", "sh", "-c", &bench.edit()])))
    };
    let sample = |_| {
        // Content that the store already has would be cheaper to capture.
        bench.stop_daemon();
        bench.sh("rm -rf ../store; sync");
        edit();
        let usual_turn = edit();
        let ours = land(&bench);
        let next_turn = edit();
        bench.sh(
            "diff -r --no-dereference node_modules ../packages/node_modules; rm -r node_modules package.json; sync",
        );
        let copy = time(|| drop(bench.sh("cp -a ../packages/node_modules .; sync")));
        bench.sh("rm -r node_modules");
        [(ours, copy), (next_turn, usual_turn)]
    };
    let samples: Vec<_> = (0..bench.runs).map(sample).collect();
    let pairs = |at: usize| samples.iter().map(move |sample| sample[at]);
    report.compare("Applying a `node_modules` of 30,000 files", "s", "`cp -a` and `sync`", pairs(0)).at_most(2.0);
    report.compare("The next turn, which edits one file", "s", "the same turn before", pairs(1)).at_most(1.5);
}
