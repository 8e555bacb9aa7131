//! Whole turns.

use crate::bench::{Bench, COPY, time};
use crate::report::Report;

/// The seconds that a turn takes which edits one file. Its undo is not timed.
pub fn time_and_undo_one_file(bench: &Bench) -> f64 {
    let seconds = time(|| drop(bench.turn(&bench.edit())));
    bench.ours(&["undo"]);
    seconds
}

pub fn one_file(bench: &Bench, report: &mut Report) {
    let (small, mut samples) = (Bench::generated(100, 10), Vec::new());
    bench.as_repository(|| {
        small.as_repository(|| {
            bench.warm_up();
            small.warm_up();
            for _ in 0..5 * bench.runs {
                bench.git_snapshot();
                let git = time(|| drop((bench.git_snapshot(), bench.git_snapshot())));
                bench.sh("sync");
                samples.push([time_and_undo_one_file(bench), time_and_undo_one_file(&small), git]);
            }
        })
    });
    let beside = |at: usize| samples.iter().map(move |sample| (sample[0], sample[at]));
    report.compare("A turn that edits one file", "s", "two shadow git snapshots", beside(2)).at_most(1.0 / 8.0);
    report.compare("A turn that edits one file", "s", "the same among 100 files", beside(1)).at_most(1.5);
}

/// The first turn makes the copy, with those of the caches in the home directory.
pub fn in_a_copy(bench: &Bench, report: &mut Report) {
    bench.as_repository(|| {
        bench.stop_daemon();
        bench.sh("rm -rf ../store");
        bench.warm_up();
        let turn = || {
            let seconds = time(|| assert_eq!(bench.turn_in(COPY, &bench.edit())["state"], "applied"));
            bench.ours(&["undo", "--thread", COPY]);
            seconds
        };
        let first = (turn(), time(|| drop(bench.sh("cp -a . ../copied"))));
        bench.sh("rm -rf ../copied; sync");
        report.compare("A thread's first turn in a copy", "s", "`cp -a` of the project", [first]);
        let samples = (0..5 * bench.runs).map(|_| {
            bench.git_snapshot();
            let git = time(|| drop((bench.git_snapshot(), bench.git_snapshot())));
            bench.sh("sync");
            (turn(), git)
        });
        report
            .compare("A later turn in a copy, which edits one file", "s", "two shadow git snapshots", samples)
            .at_most(1.0);
    });
}

/// Also checks, by git's hashes, that the turn lands what `sed` does outside and that undo gives every byte back.
pub fn sed(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    bench.choose_files(1000);
    let before = bench.git_snapshot();
    bench.turn_in(COPY, "true");
    let in_thread = |thread| {
        bench.turn_in(thread, "true");
        bench.warm_up();
        let seconds = time(|| drop(bench.edit_chosen(thread)));
        let landed = bench.git_snapshot();
        bench.ours(&["undo", "--thread", thread]);
        assert_eq!(bench.git_snapshot(), before);
        (seconds, landed)
    };
    let samples = (0..3).map(|_| {
        let [(view, landed), (copy, landed_from_copy)] = ["main", COPY].map(in_thread);
        bench.warm_up();
        let native = time(|| drop(bench.sh("xargs sed -i s/include/INCLUDE/ < ../files")));
        assert!(bench.git_snapshot() == landed && landed == landed_from_copy && landed != before);
        bench.git(&["read-tree", "-u", "--reset", &before]);
        [view, copy, native]
    });
    report.compare_both("A turn of `sed` over 1,000 files", "`sed` alone", samples, [2.0, 2.0]);
}
