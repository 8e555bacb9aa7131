//! Real kills and real races. `crates/apply/tests/faults` enumerates the points; these cover the wiring.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::support::*;

/// Enough files that a kill comes while they are being written. FUSE filesystems are slow enough with few, and so is
/// the processor that `scripts/test-kernels` emulates.
fn file_count() -> usize {
    let is_slow = [filesystem::VARIABLE, "IS_EMULATED"].iter().any(|name| std::env::var_os(name).is_some());
    if is_slow { 100 } else { 2000 }
}

fn last_file() -> usize {
    999 + file_count()
}

fn many_files() -> World {
    World::new(&format!("for n in $(seq 1000 {}); do echo old > f$n; done", last_file()))
}

/// Kills client and daemon part of the way through reverting t1.
fn interrupt_revert(world: &World) {
    loop {
        let (plan, daemon) = (world.json("plan revert t1"), world.daemon());
        let mut client = world.command(binary()).args(["apply", id(&plan)]).stdout(Stdio::null()).spawn().unwrap();
        // Without rename flags, a file is missing for a moment while it is replaced.
        wait_until(|| fs::read(world.project.join("f1000")).is_ok_and(|content| content == b"old\n"));
        client.kill().unwrap();
        kill(daemon);
        client.wait().unwrap();
        if fs::read(world.project.join(format!("f{}", last_file()))).is_ok_and(|content| content == b"new\n") {
            return;
        }
        // It got to the end before the kill.
        world.json("reapply t1");
    }
}

#[test]
fn a_kill_during_apply_is_rolled_back_before_any_command_answers() {
    let world = many_files();
    world.turn("sed -i s/old/new/ f*");
    let new = world.picture();
    interrupt_revert(&world);
    assert_eq!(world.json("log -n 1")["operations"][0]["state"], "rolled_back");
    assert!(world.picture() == new && world.json("show t1")["state"] == "applied");
}

#[test]
fn an_edit_after_a_crash_waits_for_finish_or_rollback_and_is_left_alone() {
    for (verb, rest, state) in [("finish", "old", "reverted"), ("rollback", "new", "applied")] {
        let world = many_files();
        world.turn("sed -i s/old/new/ f*");
        interrupt_revert(&world);
        world.write("f1001", "person\n");
        let torn = world.json("status")["recovery"][0].take();
        assert_eq!(world.error(125, "run -- true"), "recovery_required");
        assert_eq!(world.error(4, "plan undo"), "recovery_required");
        assert_eq!(world.exits(4, &format!("apply {}", torn["plan"].as_str().unwrap()))["replayed"], true);
        assert_eq!(listed(&world.json(&format!("{verb} {}", id(&torn)))["skipped"], ""), "f1001");
        assert_eq!(
            world.sh("ls -A | wc -l; cat f1001; cat f* | grep -v person | sort -u"),
            format!("{}\nperson\n{rest}\n", file_count())
        );
        assert_eq!(
            (world.json("show t1")["state"].take(), world.turn("true")["state"].take()),
            (state.into(), "no_change".into())
        );
    }
}

#[test]
fn a_save_into_a_displaced_file_is_rescued_by_a_command_that_status_names() {
    let world = many_files();
    world.turn("sed -i s/old/new/ f*");
    world.sh("ln f1000 ../same-inode");
    interrupt_revert(&world);
    world.sh("echo precious >> ../same-inode");
    let status = world.text("status");
    let command = status.lines().find_map(|line| line.split_once("neuron-store cat ")).unwrap().1;
    assert_eq!(world.sh(&format!("$NS cat {command}")), "new\nprecious\n");
    let torn = command.split('.').next().unwrap();
    world.sh(&format!("$NS finish {torn}; $NS restore {torn}.rescued --yes; $NS dismiss {torn}"));
    assert_eq!(
        (world.read("f1000"), listed(&world.json("status")["rescued"], "id")),
        ("new\nprecious\n".into(), String::new())
    );
}

#[test]
fn no_line_that_is_appended_during_undo_and_redo_is_lost() {
    let world = World::new("cp ../lines a");
    world.turn(&edit("a", 3, "agent"));
    let (done, longest_pause) = (AtomicBool::new(false), AtomicU64::new(20_000));
    let mut third_lines = Vec::new();
    let saved = std::thread::scope(|threads| {
        let saver = threads.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            let save = |n: &usize| {
                let append = |mut file: File| file.write_all(format!("save {n}.\n").as_bytes()).unwrap();
                // Without rename flags, a file is missing for a moment while it is replaced.
                wait_until(|| File::options().append(true).open(world.project.join("a")).map(append).is_ok());
                // Not a wait: it spreads the saves over every moment of an operation.
                std::thread::sleep(std::time::Duration::from_micros(random.u64(..longest_pause.load(Relaxed))));
            };
            (0..).take_while(|_| !done.load(Relaxed)).inspect(save).count()
        });
        for _ in 0..120 {
            let verb = ["undo", "redo"][third_lines.len() % 2];
            // Saves that come too fast make an operation give up. Their pace adapts so that about half succeed.
            let pause = longest_pause.load(Relaxed);
            if world.command(binary()).args([verb, "--merge"]).output().unwrap().status.success() {
                third_lines.push(world.read("a").lines().nth(2).unwrap_or_default().to_owned());
                longest_pause.store((pause / 2).max(5_000), Relaxed);
            } else {
                longest_pause.store((pause * 2).min(2_000_000), Relaxed);
            }
        }
        done.store(true, Relaxed);
        saver.join().unwrap()
    });
    assert!(third_lines.len() >= 20 && saved >= 20, "{} operations met {saved} saves", third_lines.len());
    assert!(third_lines.chunks_exact(2).all(|pair| pair == ["line 3", "agent"]), "{third_lines:?}");
    let rescued = listed(&world.json("status")["rescued"], "id");
    let kept =
        rescued.split_whitespace().fold(world.read("a"), |kept, id| kept + &world.text(&format!("cat {id}.rescued a")));
    assert!((0..saved).all(|n| kept.contains(&format!("save {n}.\n"))));
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 1);
}

#[test]
fn synced_work_survives_a_kill_of_the_daemon_and_its_mount_is_cleared() {
    let world = World::new("cp ../lines a; mkdir d; touch d/x gone; echo '*.o' > .gitignore");
    let turn = world.paused("", "echo precious > new; echo more >> a; mv d e; rm gone; touch built.o; sync new", "");
    kill(world.daemon());
    assert_eq!(turn.resume(1)["state"], "draft");
    assert_eq!(
        (changes(&world.json("status")["pending"][0]), world.mounts()),
        ("modify a, delete d/x, create e/x, delete gone, create new".into(), 0)
    );
    world.json("accept");
    assert_eq!(world.output("cat new built.o; tail -n 2 a"), "precious\nline 30\nmore\n");
}

#[test]
fn unsynced_work_is_checkpointed_by_itself() {
    let world = World::new("");
    let turn = world.paused("", "exec 3> $(echo xx | tr x q)-unsynced; echo unsynced >&3", "");
    // The checkpoint shows as the file's name in RocksDB's log.
    wait_until(|| !world.sh("grep -ls qq-unsynced $NEURON_STORE_HOME/index/*.log || true").is_empty());
    kill(world.daemon());
    turn.resume(1);
    assert_eq!(world.text("cat t1.result qq-unsynced"), "unsynced\n");
}

#[test]
fn a_turn_whose_client_is_killed_becomes_a_draft() {
    let world = World::new("");
    let turn = world.paused("", "echo half > a", "");
    kill(turn.pid());
    turn.end(None);
    wait_until(|| listed(&world.json("status")["pending"], "state") == "draft");
    assert_eq!((world.text("cat t1.result a"), world.output("ls")), ("half\n".into(), String::new()));
}

#[test]
fn a_turn_whose_writes_died_with_the_daemon_does_not_say_that_it_changed_nothing() {
    let world = World::new("");
    // A checkpoint may come between the write and the kill, and then nothing is lost.
    let lost = std::iter::repeat_with(|| {
        let turn = world.paused("", "echo gone > a", "");
        kill(world.daemon());
        turn.resume(1)
    });
    let turn = lost.take(10).find(|turn| changes(turn).is_empty()).unwrap();
    assert_eq!((&turn["state"], listed(&turn["warnings"], "code")), (&"draft".into(), "lost_writes".into()));

    let idle = world.paused("", "true", "");
    kill(world.daemon());
    assert_eq!(idle.resume(1)["state"], "no_change");
}

#[test]
fn recovery_does_not_read_a_file_that_the_person_has_made_huge() {
    let world = many_files();
    world.turn("sed -i s/old/new/ f*");
    interrupt_revert(&world);
    world.sh("truncate -s 1T f1001; timeout 50 $NS status || test $? = 4");
    assert_eq!(listed(&world.json("rollback o2")["skipped"], ""), "f1001");
}
