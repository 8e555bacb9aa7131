//! Reading a whole project through a view.

use std::time::Duration;

use crate::bench::{Bench, COPY};
use crate::report::Report;

const READERS: [(&str, &str); 3] = [
    ("rg", "rg -l 'copy_from_user|value_7_'"),
    ("find -ls", "find . -name .git -prune -o -ls"),
    ("git status", "git status"),
];

/// Cold is the first command in a new mount. Warm is the same in the thread's next turn, after one that edited a file.
pub fn cold_and_warm(bench: &Bench, report: &mut Report) {
    bench.as_repository(|| {
        for (name, reader) in READERS {
            let (mut cold, mut warm) = (Vec::new(), Vec::new());
            for _ in 0..bench.runs {
                bench.stop_daemon();
                bench.steps(".", [reader]);
                cold.push((bench.steps_in_turn("main", [reader])[0], bench.steps_in_overlay([reader])[0]));
                for _ in 0..3 {
                    bench.turn(&bench.edit());
                    warm.push((bench.steps_in_turn("main", [reader])[0], bench.steps(".", [reader])[0]));
                    bench.ours(&["undo"]);
                }
                bench.sh("git status");
            }
            report.compare(&format!("Warm `{name}`"), "s", "native", warm).at_most(1.15);
            report.compare(&format!("Cold `{name}`"), "s", "fuse-overlayfs", cold).at_most(0.35);
        }
        bench.turn_in(COPY, "true");
        bench.sh("sync");
        for (name, reader) in READERS {
            let samples =
                (0..3 * bench.runs).map(|_| (bench.steps_in_turn(COPY, [reader])[0], bench.steps(".", [reader])[0]));
            report.compare(&format!("`{name}`, in a copy"), "s", "native", samples).at_most(1.15);
        }
    });
}

pub fn memory(bench: &Bench, report: &mut Report) {
    bench.as_repository(|| {
        bench.warm_up();
        bench.stop_daemon();
        bench.steps_in_turn("main", [READERS[1].1, READERS[0].1]);
        report
            .alone("Daemon's peak memory, tree walked and read", "MiB", [bench.daemon_memory("VmHWM")])
            .at_most(200.0);
        bench.configure("retention.idle_seconds = 1");
        bench.ours(&["status"]);
        let after = |seconds| {
            std::thread::sleep(Duration::from_secs(seconds));
            [bench.daemon_memory("VmRSS")]
        };
        report.alone("… briefly idle, still mounted", "MiB", after(5));
        report.alone("… idle", "MiB", after(15)).at_most(50.0);
        bench.configure("");
    });
}
