//! Applying a turn's git commit.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::bench::{Bench, time};
use crate::report::Report;

const COMMIT: &str = "git -c user.name=bench -c user.email=bench@example.com commit -qam edit";
const POLICIES: &str = "[policies.files]\nbase = \"everyday\"\ncommits = false\n";

/// The seconds from the end of a command that edits and commits until its turn has landed.
fn land(bench: &Bench, policy: &str) -> f64 {
    bench.sh("git status -s; sync");
    let script = format!("{}; {COMMIT}; date +%s.%N", bench.edit());
    let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
    command.args(["run", "--policy", policy, "--", "sh", "-ec", &script]);
    let command_ended: f64 = Bench::output(command).parse().unwrap();
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() - command_ended
}

pub fn applying(bench: &Bench, report: &mut Report) {
    let mut samples = Vec::new();
    bench.configure(POLICIES);
    bench.as_repository(|| {
        bench.warm_up();
        let start = bench.sh("git rev-parse HEAD");
        for _ in 0..5 * bench.runs {
            let files_alone = land(bench, "files");
            bench.ours(&["undo"]);

            let with_commit = land(bench, "everyday");
            assert_eq!(bench.sh("git status -s; git rev-parse HEAD~"), start);
            bench.ours(&["undo"]);

            bench.sh(&format!("git status -s; {}; sync", bench.edit()));
            let git = time(|| drop(bench.sh(COMMIT)));
            bench.sh(&format!("git reset -q --hard {start}"));
            samples.push((with_commit - files_alone, git));
        }
    });
    bench.configure("");
    report.compare("What applying a commit adds to a turn", "s", "`git commit -a`", samples).at_most(1.0);
}
