//! How soon the review page shows a large turn.

use crate::bench::Bench;
use crate::report::Report;

pub fn first_screen(bench: &Bench, report: &mut Report) {
    let turns = [
        (
            "a turn of 10,000 files",
            "for d in $(seq 100); do mkdir -p d$d; for f in $(seq 100); do echo $RUN $d $f > d$d/f$f.c; done; done",
        ),
        ("a diff of 50,000 lines", r#"sed -i "s/\$/ $RUN/" long.c"#),
    ];
    for (work, script) in turns {
        bench.sh("rm -rf ../shown; mkdir -p ../shown/.git; cat kernel/sched/*.c | head -n 25000 > ../shown/long.c");
        let mut command = bench.command("node");
        command.current_dir(bench.home.join("shown"));
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../clients/web/tests/first-screen.js"));
        command.args([env!("CARGO_BIN_EXE_neuron-store"), script]);
        let samples: Vec<(f64, f64)> = serde_json::from_str(&Bench::output(command)).unwrap();
        report
            .alone(&format!("The page's first screen: {work}"), "s", samples.iter().map(|(ours, _)| *ours))
            .at_most(1.0);
        report.compare("… the same", "s", "a turn of one line", samples);
    }
}
