//! Snapshots beside shadow git's `add -A` and `write-tree`.

use crate::bench::{Bench, time};
use crate::report::Report;

pub fn first(bench: &Bench, report: &mut Report) {
    let (mut times, mut sizes, mut memory) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..3 {
        bench.forget();
        bench.sh("find . -type f -exec cat {} + >/dev/null");
        let ours = time(|| drop(bench.ours(&["snapshot"])));
        memory.push(bench.daemon_memory("VmHWM"));
        bench.ours(&["daemon", "stop"]);
        times.push((ours, time(|| drop(bench.git_snapshot()))));
        sizes.push((bench.mebibytes("store"), bench.mebibytes("shadow")));
    }
    report.compare("First snapshot", "s", "shadow git", times);
    report.compare("… stored", "MiB", "shadow git", sizes);
    report.alone("… the daemon's peak memory", "MiB", memory);
}

pub fn unchanged(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    let samples = (0..15).map(|_| (time(|| drop(bench.ours(&["snapshot"]))), time(|| drop(bench.git_snapshot()))));
    report.compare("Unchanged snapshot", "s", "shadow git", samples);
}
