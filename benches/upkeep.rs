//! A long history: what it costs to keep, to browse and to collect.

use std::fs;
use std::process::Stdio;

use crate::bench::{Bench, time};
use crate::report::Report;

pub fn growth(bench: &Bench, report: &mut Report) {
    let before = bench.git_snapshot();
    bench.choose_files(1000);
    let files = fs::read_to_string(bench.home.join("files")).unwrap();
    bench.ours(&["daemon", "stop"]);
    bench.sh("rm -rf ../store");
    let stored = || {
        bench.ours(&["daemon", "stop"]);
        bench.mebibytes("store")
    };
    bench.ours(&["snapshot"]);
    let commands: [&[&str]; 3] = [&["status"], &["log", "-n", "20"], &["run", "--", "true"]];
    let (first, mut costs) = (stored(), Vec::new());
    for (done, file) in files.lines().enumerate() {
        bench.turn(&format!("echo '/* edited */' >> '{file}'"));
        if matches!(done + 1, 100 | 1000) {
            costs.push(commands.map(|words| (0..15).map(|_| time(|| drop(bench.ours(words)))).collect::<Vec<_>>()));
        }
    }
    report.alone("Added by 1,000 turns that each edit another file", "MiB", [stored() - first]);
    for (n, words) in commands.iter().enumerate() {
        let samples = costs[1][n].iter().copied().zip(costs[0][n].iter().copied());
        report.compare(&format!("`{}` after 1,000 turns", words.join(" ")), "s", "after 100", samples);
    }
    bench.git_snapshot();
    bench.git(&["read-tree", "-u", "--reset", &before]);
}

/// Both tools keep six versions of the tree, each with 5,000 files changed, and then only the first and the last.
pub fn beside_restic(bench: &Bench, report: &mut Report) {
    let before = bench.git_snapshot();
    bench.choose_files(5000);
    bench.ours(&["daemon", "stop"]);
    bench.sh("rm -rf ../store ../restic ../restic-cache; mkdir -p ../mount; restic -q init");
    for version in 0..6 {
        if version > 0 {
            bench.sh(&format!("while read -r file; do echo '/* {version} */' >> \"$file\"; done < ../files"));
        }
        bench.ours(&["snapshot"]);
        bench.sh(&format!("restic -q backup --tag v{} .", if version % 5 == 0 { "kept" } else { "passing" }));
    }
    bench.git_snapshot();
    bench.git(&["read-tree", "-u", "--reset", &before]);

    let search = |dir: &str| {
        let mut found = String::new();
        (time(|| found = bench.sh(&format!("rg -uu -l copy_from_user ../mount/{dir}/ | wc -l"))), found)
    };
    let samples = (0..3).map(|_| {
        bench.ours(&["daemon", "stop"]);
        bench.ours(&["mount", "../mount"]);
        let ours = search("latest");
        bench.ours(&["unmount", "../mount"]);
        let mut restic = bench
            .command("restic")
            .args(["mount", "../mount"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        bench.sh("until test -e ../mount/snapshots; do sleep 0.1; done");
        let theirs = search("snapshots/latest");
        bench.sh("fusermount3 -u ../mount");
        restic.wait().unwrap();
        assert_eq!(ours.1, theirs.1);
        (ours.0, theirs.0)
    });
    report.compare("`rg` over a fresh history mount", "s", "`restic mount`", samples);

    bench.ours(&["daemon", "stop"]);
    bench.sh("restic -q forget $(restic snapshots --tag vpassing -c | grep -o '^[0-9a-f]\\{8\\}'); cd ..; mkdir whole; mv store restic whole");
    let mut dead = Vec::new();
    let samples = (0..3).map(|_| {
        bench.ours(&["daemon", "stop"]);
        bench.sh("cd ..; rm -rf store restic; cp -a whole/* .; sync");
        let ours = time(|| drop(bench.ours(&["gc", "--keep-days", "0", "--keep-last", "1"])));
        let usage = bench.ours(&["du"]);
        dead.push(100.0 - 100.0 * usage["live_bytes"].as_f64().unwrap() / usage["pack_bytes"].as_f64().unwrap());
        (ours, time(|| drop(bench.sh("restic -q prune"))))
    });
    report.compare("Collecting four of six versions", "s", "`restic prune`", samples);
    report.alone("… dead share of the packs afterwards", "%", dead);
    bench.sh("rm -r ../whole");
}
