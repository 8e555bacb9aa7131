//! Whole turns.

use crate::bench::{Bench, time};
use crate::report::Report;

pub const EDIT: &str = "echo '/* edited */' >> kernel/sched/core.c";

pub fn one_file(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    let samples = (0..15).map(|_| {
        let theirs = time(|| drop((bench.git_snapshot(), bench.git_snapshot())));
        let ours = time(|| drop(bench.turn(EDIT)));
        bench.ours(&["undo"]);
        bench.git_snapshot();
        (ours, theirs)
    });
    report.compare("A turn that edits one file", "s", "two unchanged shadow git snapshots", samples);
}

/// Also checks, by git's hashes, that the turn lands what `sed` does outside and that undo gives every byte back.
pub fn sed(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    bench.choose_files(1000);
    let before = bench.git_snapshot();
    let samples = (0..3).map(|_| {
        let ours = time(|| drop(bench.edit_chosen()));
        let landed = bench.git_snapshot();
        bench.ours(&["undo"]);
        assert_eq!(bench.git_snapshot(), before);
        let native = time(|| drop(bench.sh("xargs sed -i s/include/INCLUDE/ < ../files")));
        assert!(bench.git_snapshot() == landed && landed != before);
        bench.git(&["read-tree", "-u", "--reset", &before]);
        bench.warm_up();
        (ours, native)
    });
    report.compare("A turn of `sed` over 1,000 files", "s", "`sed` alone", samples);
}

pub fn compile(bench: &Bench, report: &mut Report) {
    const BUILD: &str = "make -s -j2 tinyconfig lib/ && test -s lib/lib.a";
    bench.warm_up();
    let samples = (0..3).map(|_| {
        let ours = time(|| drop(bench.ours(&["run", "--thread", "build", "--", "sh", "-c", BUILD])));
        bench.ours(&["scratch", "clear", "--thread", "build"]);
        let native = time(|| drop(bench.sh(BUILD)));
        bench.sh("make -s mrproper");
        bench.warm_up();
        (ours, native)
    });
    report.compare("`make -j2 tinyconfig lib/` in a turn", "s", "native", samples);
}
