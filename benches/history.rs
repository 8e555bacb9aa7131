//! Taking changes back.

use crate::bench::{Bench, time};
use crate::report::Report;

pub fn undo(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    let samples = (0..5 * bench.runs).map(|_| {
        bench.turn(&bench.edit());
        let ours = time(|| drop(bench.ours(&["undo"])));
        bench.sh(&bench.edit());
        (ours, time(|| drop(bench.git(&["checkout", "--", &bench.edited]))))
    });
    report.compare("Undo of a one-file turn", "s", "`git checkout` of the file", samples).at_most(2.0);
}

pub fn rewind(bench: &Bench, report: &mut Report) {
    let edit = |n: usize| format!("echo '/* {n} */' >> kernel/{}.c", ["fork", "exit", "sys", "pid", "cpu"][n % 5]);
    let take_back = |turn: &str| {
        let seconds = time(|| drop(bench.ours(&["rewind", "--yes", turn])));
        bench.ours(&["undo"]);
        seconds
    };
    bench.warm_up();
    let many: Vec<_> = (0..100).map(|n| bench.turn(&edit(n))).collect();
    let ours: Vec<_> = (0..15).map(|_| take_back(&many[0])).collect();
    bench.ours(&["rewind", "--yes", &many[0]]);
    let single = bench.turn(&(0..100).map(edit).collect::<Vec<_>>().join("\n"));
    let theirs: Vec<_> = (0..15).map(|_| take_back(&single)).collect();
    bench.ours(&["revert", &single]);
    report.compare(
        "Rewinding 100 turns over 5 files",
        "s",
        "rewinding one turn with the same net change",
        ours.into_iter().zip(theirs),
    );
}

pub fn apply_many(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    bench.choose_files(10_000);
    let before = bench.git_snapshot();
    let turn = bench.edit_chosen("main");
    let after = bench.git_snapshot();
    let commit = |tree: &str| {
        bench.git(&["-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit-tree", "-m", "state", tree])
    };
    let (before, after) = (commit(&before), commit(&after));
    let samples = (0..5).map(|_| {
        bench.git(&["checkout", "-qf", &after]);
        bench.sh("sync");
        let theirs = time(|| drop((bench.git(&["checkout", "-q", &before]), bench.sh("sync"))));
        bench.git(&["checkout", "-q", &after]);
        let plan = bench.ours(&["plan", "revert", &turn]);
        bench.sh("sync");
        let ours = time(|| drop(bench.ours(&["apply", plan["id"].as_str().unwrap()])));
        bench.ours(&["undo"]);
        (ours, theirs)
    });
    report.compare("Applying a plan of 10,000 files", "s", "`git checkout`, then `sync`", samples);
    bench.ours(&["revert", &turn]);
}
