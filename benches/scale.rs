//! The same measurements on more of everything. The targets of the Linux tree do not apply here.

use crate::bench::{Bench, time};
use crate::report::{Report, Row};
use crate::{history, reading, snapshots, turns};

fn generated(name: &str, files: usize, each: usize, report: &mut Report) {
    let bench = Bench::generated(files, each);
    for measure in [
        snapshots::first,
        snapshots::unchanged,
        turns::one_file,
        turns::in_a_copy,
        history::undo,
        reading::cold_and_warm,
        reading::memory,
    ] {
        measure(&bench, report);
    }
    report.0.retain(|row| row.peer.is_some() || row.work != "… stored");
    for row in &mut report.0 {
        (row.work, row.target) = (format!("{name}: {}", row.work), None);
    }
}

pub fn tenth(_: &Bench, report: &mut Report) {
    generated("100,000 files", 100_000, 100, report);
}

pub fn million(_: &Bench, report: &mut Report) {
    generated("1,000,000 files", 1_000_000, 100, report);
}

pub fn wide(_: &Bench, report: &mut Report) {
    generated("200,000 in one directory", 200_000, 200_000, report);
    let beside_git = |row: &&mut Row| row.peer.as_ref().is_some_and(|(peer, _)| peer == "two shadow git snapshots");
    report.0.iter_mut().find(beside_git).unwrap().at_most(1.0 / 5.0);
}

/// Sixteen threads, each editing a file of its own, then reading, then writing.
pub fn sixteen(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    bench.stop_daemon();
    bench.choose_files(16);
    let files = std::fs::read_to_string(bench.home.join("files")).unwrap();
    let turn = |file: &str| {
        let turn = bench.ours(&["run", "--thread", file, "--", "sh", "-ec", &format!("echo '/* edited */' >> {file}")]);
        assert_eq!(turn["state"], "applied");
    };
    let timed = |work: &dyn Fn()| {
        let seconds = time(work);
        files.lines().for_each(|file| drop(bench.ours(&["undo", "--thread", file])));
        seconds
    };
    let at_once =
        || std::thread::scope(|threads| files.lines().for_each(|file| drop(threads.spawn(move || turn(file)))));
    timed(&at_once);
    let samples = (0..5).map(|_| (timed(&at_once), timed(&|| files.lines().for_each(turn))));
    report.compare("16 one-file turns at once", "s", "one after another", samples);
    report.alone("… the daemon's peak memory", "MiB", [bench.daemon_memory("VmHWM")]);

    bench.sh("tar -cf ../part.tar fs");
    let untar = format!("mkdir new; tar -C new -xf {}/part.tar; rm -r new", bench.home.display());
    for (work, script, is_cold) in [
        ("cold `find -ls`", "find . -ls", true),
        ("warm `find -ls`", "find . -ls", false),
        ("untar and `rm -r` of `fs`", &untar, false),
    ] {
        let turn = |thread: &str| _ = bench.steps_in_turn(thread, [script]);
        let timed = |work: &dyn Fn()| {
            if is_cold {
                bench.stop_daemon();
            }
            time(work)
        };
        let at_once =
            || std::thread::scope(|threads| files.lines().for_each(|file| drop(threads.spawn(move || turn(file)))));
        let sample = (timed(&at_once), timed(&|| files.lines().for_each(turn)));
        report.compare(&format!("16 turns of {work} at once"), "s", "one after another", [sample]);
    }
    report.alone("… the daemon's peak memory", "MiB", [bench.daemon_memory("VmHWM")]).at_most(400.0);
    bench.stop_daemon();
}
