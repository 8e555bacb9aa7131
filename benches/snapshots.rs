//! Snapshots beside shadow git's `add -A` and `write-tree`, jj and restic.

use crate::bench::{Bench, time};
use crate::report::Report;

fn first_snapshot(bench: &Bench) -> (f64, f64) {
    bench.stop_daemon();
    bench.sh("rm -rf ../store; sync; find . -type f -exec cat {} + >/dev/null");
    let seconds = time(|| drop(bench.ours(&["snapshot"])));
    let memory = bench.daemon_memory("VmHWM");
    bench.stop_daemon();
    (seconds, memory)
}

pub fn first(bench: &Bench, report: &mut Report) {
    let (mut times, mut sizes, mut memory) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..bench.runs {
        bench.forget();
        let (ours, peak) = first_snapshot(bench);
        memory.push(peak);
        times.push((ours, time(|| drop(bench.git_snapshot()))));
        sizes.push((bench.mebibytes("store"), bench.mebibytes("shadow")));
    }
    report.compare("First snapshot", "s", "shadow git", times).at_most(1.0 / 12.0);
    report.alone("… stored", "MiB", sizes.iter().map(|(ours, _)| *ours)).at_most(280.0);
    report.compare("… stored", "MiB", "shadow git", sizes);
    report.alone("… the daemon's peak memory", "MiB", memory);
}

pub fn beside_others(bench: &Bench, report: &mut Report) {
    const JJ: &str = "jj --quiet git init --no-colocate; jj --quiet --config snapshot.max-new-file-size=0 log -n 1";
    // Once is enough for ratios this far from 1.
    let samples = (0..1).map(|_| {
        let ours = (first_snapshot(bench).0, bench.mebibytes("store"));
        bench.sh("rm -rf ../restic ../restic-cache .git; restic -q init");
        let jj = (time(|| drop(bench.sh(JJ))), bench.mebibytes("tree/.jj"));
        assert!(bench.sh("jj file list | wc -l").parse::<u32>().unwrap() > 70_000, "jj took no snapshot");
        bench.sh("rm -rf .jj; mkdir .git; sync");
        [ours, jj, (time(|| drop(bench.sh("restic -q backup ."))), bench.mebibytes("restic"))]
    });
    let samples: Vec<_> = samples.collect();
    for (at, peer) in [(1, "jj"), (2, "restic")] {
        report.compare("First snapshot", "s", peer, samples.iter().map(|sample| (sample[0].0, sample[at].0)));
        report.compare("… stored", "MiB", peer, samples.iter().map(|sample| (sample[0].1, sample[at].1)));
    }
}

pub fn unchanged(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    // Only a turn starts a watcher.
    bench.stop_daemon();
    bench.ours(&["snapshot"]);
    let sample = |_| (time(|| drop(bench.ours(&["snapshot"]))), time(|| drop(bench.git_snapshot())));
    report.compare("Unchanged snapshot, no watcher", "s", "shadow git", (0..5 * bench.runs).map(sample)).at_most(1.0);
}
