//! A turn's base costs what changed, and misses nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Signal, kill_process};

use crate::support::{World, listed, reasons};

const TREE: &str =
    "mkdir -p a/b/c d; for dir in . a a/b a/b/c d; do cp ../lines $dir/file; done; echo '*.o' > .gitignore";

/// A turn begins from what a whole walk finds.
#[track_caller]
fn assert_misses_nothing(world: &World) {
    let turn = world.turn("true");
    let snapshot = world.json("snapshot");
    let name = |document: &serde_json::Value| document["id"].as_str().unwrap().to_owned();
    assert_eq!(world.text(&format!("diff {}.base {}", name(&turn), name(&snapshot))), "");
}

fn watches(world: &World) -> usize {
    world
        .sh(&format!("cat /proc/{}/fdinfo/* 2>/dev/null || true", world.daemon().as_raw_pid()))
        .matches("inotify wd")
        .count()
}

#[test]
fn a_save_an_instant_before_a_turn_is_in_its_base() {
    let world = World::new(TREE);
    let script = "for n in $(seq 15); do echo $n > a/b/c/file; $NS run -- cat a/b/c/file 2>/dev/null; done";
    assert_eq!(world.sh(script), world.sh("seq 15"));
    assert_eq!(watches(&world), 5);
}

#[test]
fn moved_directories_are_followed() {
    let world = World::new(TREE);
    for change in [
        "true",
        "mv a/b d/e",
        "echo more >> d/e/c/file",
        "mv d ../away; mkdir -p d/e/c; echo new > d/e/c/file",
        "echo unseen >> ../away/e/c/file; mv ../away a/back",
        "echo again >> a/back/e/c/file",
        "mv a x; mv d a; mv x d",
        "echo one >> a/e/c/file; echo two >> d/back/e/c/file",
    ] {
        world.sh(change);
        assert_misses_nothing(&world);
    }
}

#[test]
fn changed_ignore_rules_are_noticed_wherever_they_are_kept() {
    let world = World::with_git(&format!(
        "{TREE}; mkdir -p a/out/deep; echo /a/out >> .gitignore; touch a/out/deep/x a/b/c/x.o"
    ));
    world.sh("git config core.excludesFile ~/excludes; touch a/b/c/loose");
    for (change, path, is_tracked) in [
        ("true", "a/out/deep/x", false),
        ("sed -i /out/d .gitignore", "a/out/deep/x", true),
        ("touch a/out/deep/y", "a/out/deep/y", true),
        ("echo loose > ~/excludes", "a/b/c/loose", false),
        ("rm ~/excludes", "a/b/c/loose", true),
        ("echo deep >> .git/info/exclude", "a/out/deep/y", false),
        ("git add -f a/b/c/x.o", "a/b/c/x.o", true),
        ("git add -f a/out/deep/x", "a/out/deep/x", true),
        ("git rm -q --cached a/b/c/x.o", "a/b/c/x.o", false),
        ("echo '!x.o' > a/.neuronignore", "a/b/c/x.o", true),
    ] {
        world.sh(change);
        world.raw(
            if is_tracked { 0 } else { 2 },
            &format!("cat {}.base {path}", crate::support::id(&world.turn("true"))),
        );
    }
}

#[test]
fn an_overflowing_queue_loses_no_save() {
    let world = World::new(TREE);
    world.turn("true");
    let queue: usize = world.sh("cat /proc/sys/fs/inotify/max_queued_events").trim().parse().unwrap();
    let daemon = world.daemon();
    kill_process(daemon, Signal::STOP).unwrap();
    // In turn, because the kernel folds an event into an equal one before it.
    let mut files = ["d/1.o", "d/2.o"].map(|name| File::create(world.project.join(name)).unwrap());
    (0..queue + 10).for_each(|n| files[n % 2].write_all(b"x").unwrap());
    world.sh("echo late > a/b/c/file; mkdir a/new");
    kill_process(daemon, Signal::CONT).unwrap();
    assert_eq!(world.output("cat a/b/c/file"), "late\n");
    world.write("a/new/file", "later\n");
    assert_eq!(world.output("cat a/new/file"), "later\n");
}

#[test]
fn what_cannot_be_watched_is_walked() {
    for limit in ["watches=2", "watches=0", "instances=0"] {
        let (name, most) = limit.split_once('=').unwrap();
        // The limit is that of a user namespace of the test's own.
        let script = format!(
            "echo {most} > /proc/sys/user/max_inotify_{name}
            for n in 1 2 3; do
                for dir in . a a/b a/b/c d; do echo $n > $dir/file; done
                $NS run -- cat file a/file a/b/file a/b/c/file d/file 2>/dev/null | tr -d '\\n'
            done"
        );
        assert_eq!(World::new(TREE).sh_on("--unshare-user --uid 0 --gid 0", &script), "111112222233333", "{limit}");
    }
}

#[test]
fn a_mount_inside_the_project_is_noticed() {
    let script = "$NS run -- true; mount -t tmpfs none a/b; echo over > a/b/file; $NS run -- cat a/b/file
        umount a/b; $NS run -- head -n 1 a/b/file";
    assert_eq!(World::new(TREE).sh_on("", script), "over\nline 1\n");
}

#[test]
fn files_with_several_links_are_checked_every_time() {
    let world = World::new(&format!("{TREE}; ln d/file ../outside"));
    world.turn("true");
    world.sh("echo outside > ../outside");
    assert_eq!(world.output("cat d/file"), "outside\n");
    world.sh("ln a/b/file twin; echo twin > twin");
    assert_eq!(world.output("cat a/b/file"), "twin\n");
}

#[test]
fn a_write_through_a_new_link_from_outside_is_never_overwritten() {
    let world = World::new(TREE);
    world.turn("true");
    world.sh("ln a/b/file ../outside; printf LINE 1<> ../outside");
    let turn = world.turn_with(3, "--yes", "head -n 1 a/b/file > seen; sed -i 1s/.*/turn/ a/b/file");
    assert_eq!((world.text("cat t2.result seen"), reasons(&turn)), ("line 1\n".into(), "conflict hardlink".into()));
    assert!(world.read("a/b/file").starts_with("LINE 1\n"));
    let rescanned = world.turn_with(0, "--thread other --rescan", "head -n 1 a/b/file > seen");
    assert_eq!((listed(&rescanned["changes"], "path"), world.read("seen")), ("seen".into(), "LINE 1\n".into()));
}

#[test]
fn a_write_through_a_live_mapping_is_never_overwritten() {
    let world = World::new(TREE);
    let program = "import mmap, sys
file = open('a/file', 'r+b'); m = mmap.mmap(file.fileno(), 0); m[:4] = b'line'; print(flush=True)
input(); m[:4] = b'LINE'; print(flush=True); sys.stdin.read()";
    let mut mapper =
        world.command("python3").args(["-c", program]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut steps = BufReader::new(mapper.stdout.take().unwrap()).lines();
    steps.next();
    world.turn("true");
    mapper.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    steps.next();

    let turn = world.turn_with(3, "--yes", "sed -i 30s/.*/turn/ a/file");
    assert_eq!(reasons(&turn), "busy");
    mapper.wait().unwrap();
    world.json("accept");
    assert_eq!(world.output("sed -n '1p;30p' a/file"), "LINE 1\nturn\n");
}

#[test]
fn past_a_limit_a_snapshot_is_refused_and_names_the_largest() {
    let world = World::new(
        "mkdir -p src deps/lib; touch src/a; cd deps/lib; seq 50 | xargs touch; truncate -s 40G ../../disk.img",
    );
    let error = &world.exits(1, "snapshot")["error"];
    assert_eq!((&error["code"], listed(&error["paths"], "")), (&"limit".into(), "disk.img".into()));
    assert!(error["hint"].as_str().unwrap().contains(".neuronignore"));
    assert_eq!(world.packed(), 0);

    world.write(".neuronignore", "*.img\n");
    world.configure("limits.files = 30");
    let error = &world.exits(125, "run -- true")["error"];
    assert!(
        error["message"].as_str().unwrap().contains("more than 30 files; the largest: deps/lib (50 files)"),
        "{error}"
    );
    world.write(".neuronignore", "*.img\ndeps\n");
    world.turn("true");
}

#[test]
fn borrowed_files_that_changed_just_before_a_turn_are_seen() {
    let world = World::new("echo deps > .gitignore; mkdir -p deps/in; echo 0 > deps/in/file; ln -s 0 deps/link");
    for n in 1..6 {
        let look = format!("cat deps/in/file; readlink deps/link; ls deps/in | wc -l; test ! -e deps/in/{n}");
        assert_eq!(world.output(&format!("{look}; echo > deps/own")), format!("{0}\n{0}\n{n}\n", n - 1));
        world.sh(&format!("echo {n} > deps/in/file; ln -sfn {n} deps/link; touch deps/in/{n}"));
    }
}

#[test]
fn what_did_not_change_stays_in_the_kernels_cache_from_turn_to_turn() {
    let world =
        World::new("echo deps > .gitignore; mkdir deps; cp ../lines deps/file; cp ../lines file; cp ../lines other");
    // A file that is looked at in the tick in which it changed is not trusted, so the first turn does not count.
    world.turn("true");
    let look = "stat -c %i file deps/file";
    let first = world.output(&format!("cat file deps/file >/dev/null; {look}; echo >> other; echo > deps/own"));
    assert_eq!(world.output(look), first);
    assert_eq!(world.output("fincore -no PAGES file deps/file | tr -d ' '"), "1\n1\n");
}
