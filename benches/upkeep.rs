//! A long history: what it costs to keep, to browse and to collect.

use std::fs;
use std::process::Stdio;

use crate::bench::{Bench, time};
use crate::report::Report;
use crate::turns::time_and_undo_one_file;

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

pub fn beside_fsck(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    let turn = || time_and_undo_one_file(bench);
    let mut samples = Vec::new();
    for _ in 0..bench.runs {
        let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
        let mut fsck = command.arg("fsck").stdout(Stdio::null()).spawn().unwrap();
        let beside = std::iter::repeat_with(turn).take_while(|_| fsck.try_wait().unwrap().is_none());
        let beside: Vec<_> = beside.collect();
        assert!(fsck.wait().unwrap().success());
        samples.extend(beside.into_iter().map(|seconds| (seconds, turn())));
    }
    report.compare("A turn that edits one file, while `fsck` runs", "s", "the same alone", samples).at_most(1.5);
}

/// Another thread's turn has committed, and the git that the daemon asks about that waits until it is told to go on.
pub fn beside_slow_git(_: &Bench, report: &mut Report) {
    let bench = Bench::generated(1000, 100);
    bench.forget();
    bench.as_repository(|| {
        bench.sh(r#"cd ..; rm -rf bin asked go; mkdir bin; mkfifo asked go
            printf '#!/bin/sh\ncase "$*" in *rev-list*) if rm %s/armed; then echo > %s/asked; read _ < %s/go; fi;; esac\nexec %s "$@"' \
                $PWD $PWD $PWD $(command -v git) > bin/git; chmod +x bin/git"#);
        let program = env!("CARGO_BIN_EXE_neuron-store");
        bench.sh(&format!("PATH=$PWD/../bin:$PATH {program} run -- true"));
        let sample = |_| {
            bench.sh("touch ../armed");
            let commit = "git -c user.name=bench -c user.email=bench@example.com commit -q --allow-empty -m slow";
            std::thread::scope(|threads| {
                threads.spawn(|| bench.turn_in("slow", commit));
                bench.sh("read _ < ../asked");
                let beside = time_and_undo_one_file(&bench);
                bench.sh("echo > ../go");
                beside
            })
        };
        let samples: Vec<_> = (0..15).map(|n| (sample(n), time_and_undo_one_file(&bench))).collect();
        report.compare("A turn that edits one file, while another thread's git hangs", "s", "the same alone", samples).at_most(1.5);
    });
    bench.forget();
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
