//! What everyday commands cost in a store with a long history, beside one with a short history.

use std::fs::{self, File};
use std::io::Write;

use neuron_client::Connection;
use neuron_daemon::Layout;
use neuron_model::ThreadName;
use neuron_model::api::{Begin, End, Place};
use neuron_model::lifecycle::PublishMode;

use crate::bench::{Bench, time};
use crate::report::Report;

/// `HISTORY_TURNS` chooses another number.
const TURNS: usize = 100_000;
const DRAFTS: usize = 2000;
/// Both histories change this file once, so that its log is as long in each.
const WATCHED: &str = "0/0/0.c";

/// Turns take these 999 files in turn.
fn file(n: usize) -> String {
    let n = 1 + n % 999;
    format!("0/{}/{n}.c", n / 100)
}

/// Adds turns through the API, which is several times quicker than starting a sandbox for each.
fn add_turns(bench: &Bench, count: usize, policy: Option<PublishMode>) {
    let (mut daemon, _) = Connection::find(&Layout::new(&bench.home.join("store"), None, None)).unwrap();
    let place = Place { cwd: bench.tree.as_path().into(), home: None };
    for n in 0..count {
        let workspace = daemon.call(Begin::new(place.clone(), ThreadName::default(), "An edit".into())).unwrap();
        let path = workspace.view.as_path().join(file(n));
        File::create(path).and_then(|mut file| writeln!(file, "/* {} */", workspace.turn.id)).unwrap();
        daemon
            .call(End {
                place: place.clone(),
                turn: workspace.turn.id,
                exit_code: Some(0),
                policy,
                include: Vec::new(),
            })
            .unwrap();
    }
}

fn project(name: &str) -> Bench {
    let bench = Bench::of(name, "", 1, |bench| {
        for path in (0..999).map(file).chain([WATCHED.into()]).map(|name| bench.tree.join(name)) {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "/* new */\n")).unwrap();
        }
    });
    bench.forget();
    bench.turn(&format!("echo '/* edited */' >> {WATCHED}"));
    add_turns(&bench, 99, Some(PublishMode::Yes));
    bench
}

pub fn long_history(_: &Bench, report: &mut Report) {
    let turns = std::env::var("HISTORY_TURNS").map_or(TURNS, |number| number.parse().unwrap());
    let (tenth, earlier) = (turns / 10, format!("after {}", turns / 10));
    let (short, long) = (project("short-history"), project("long-history"));
    let collect = |bench: &Bench| time(|| drop(bench.ours(&["gc", "--dry-run"])));
    add_turns(&long, tenth, Some(PublishMode::Yes));
    let (early_memory, early_collection) = (long.daemon_memory("RssAnon"), collect(&long));
    add_turns(&long, turns - tenth, Some(PublishMode::Yes));
    let memory = long.daemon_memory("RssAnon");
    add_turns(&long, DRAFTS, None);
    long.sh("sync");

    let measure = |bench: &Bench, n: usize| {
        let mut turn = String::new();
        let running = time(|| turn = bench.turn(&format!("echo '/* {n} */' >> {}", file(n))));
        let command = |words: &[&str]| {
            let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
            command.args(words);
            time(|| drop(Bench::output(command)))
        };
        [running, command(&["status"]), command(&["log", WATCHED]), command(&["rewind", "--yes", &turn])]
    };
    let samples: Vec<_> = (0..31).map(|n| (measure(&long, n), measure(&short, n))).collect();
    for (at, work) in ["A turn", "`status`", "`log PATH`", "Rewinding one turn"].iter().enumerate() {
        let (work, samples) = (
            format!("{work}, after {turns} turns and {DRAFTS} drafts"),
            samples.iter().map(|(long, short)| (long[at], short[at])),
        );
        report.compare(&work, "s", "after 100 turns", samples).at_most(1.2);
    }
    report.compare(&format!("The daemon's heap after {turns} turns"), "MiB", &earlier, [(memory, early_memory)]);
    report
        .compare(&format!("`gc --dry-run` after {turns} turns"), "s", &earlier, [(collect(&long), early_collection)])
        .at_most(12.0);
    long.forget();
}
