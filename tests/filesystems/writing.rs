//! Filesystems with fixed modes, without links, with writers that leases do not see, or with changing inode numbers.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::*;

#[test]
fn every_verb_works_where_permission_bits_are_fixed() {
    for filesystem in ["exfat", "ntfs"] {
        let world = World::on(filesystem, "echo 1 > a; echo 1 > gone");
        let before = world.picture();
        world.turn_with(0, "--yes", "echo 2 > a; chmod 600 a; rm gone; mkdir -m 500 d; echo 2 > b; chmod +x b");
        assert_eq!(world.json("show o1")["verified"], true, "{filesystem}");
        let after = world.picture();
        for (verb, wanted) in
            [("undo", &before), ("redo", &after), ("rewind t1 --yes", &before), ("reapply t1", &after)]
        {
            assert_eq!(world.json(verb)["verified"], true, "{filesystem}, {verb}");
            assert_eq!(world.picture(), *wanted, "{filesystem}, {verb}");
        }
    }
}

#[test]
fn permission_bits_that_cannot_be_kept_hold_no_turn() {
    let world = World::on("ntfs", "cp ../lines a");
    let turn = world.paused("", "sed s/line/LINE/ a > new; chmod 600 new; mv new a; echo same > b; echo c > c", "");
    world.write("b", "same\n");
    let turn = turn.resume(0);
    assert_eq!((&turn["state"], listed(&turn["revisions"], "cause")), (&"applied".into(), String::new()));
    assert_eq!(world.sh("head -n 1 a; cat b c"), "LINE 1\nsame\nc\n");
}

#[test]
fn a_write_to_the_backing_file_after_the_move_is_rescued() {
    let world = World::on("bindfs", "echo old > a");
    let backing = world.base.join("backing/project/a");
    let mut writer = File::options().append(true).open(&backing).unwrap();
    let turn = world.run("--json", "echo new > a").stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| fs::read(&backing).is_ok_and(|content| content == b"new\n"));
    // Not a wait: the write is to come well after the pause that a local filesystem gets.
    std::thread::sleep(std::time::Duration::from_millis(150));
    writer.write_all(b"late\n").unwrap();
    assert!(turn.wait_with_output().unwrap().status.success());
    assert_eq!(world.text("cat o1.rescued a"), "old\nlate\n");
    assert_eq!(world.sh("ls -A"), "a\n");
}

#[test]
fn a_save_to_the_backing_file_just_before_an_undo_is_not_overwritten() {
    let world = World::on("bindfs", "echo old > a");
    world.turn("echo new > a");
    world.sh("cat a; echo person >> ../../backing/project/a");
    assert_eq!(reasons(&world.exits(3, "undo")), "changed");
    assert_eq!(world.sh("cat ../../backing/project/a"), "new\nperson\n");
}

#[test]
fn no_save_by_rename_is_lost_while_files_are_copied_into_place() {
    let world = World::on("exfat", "for n in $(seq 100); do echo old > f$n; done");
    world.turn("for n in $(seq 100); do echo new > f$n; done");
    let (done, mut saved) = (AtomicBool::new(false), Vec::new());
    std::thread::scope(|threads| {
        threads.spawn(|| {
            // Each file is saved once, at the moment when the operation has moved it aside.
            for name in (1..=100).map(|n| format!("f{n}")).cycle().take_while(|_| !done.load(Relaxed)) {
                if !saved.contains(&name) && !world.exists(&name) {
                    world.write("../draft", format!("precious {name}\n"));
                    if fs::rename(world.home.join("draft"), world.project.join(&name)).is_ok() {
                        saved.push(name);
                    }
                }
            }
        });
        world.sh("for n in 1 2 3; do $NS undo || true; $NS redo || true; done >/dev/null");
        done.store(true, Relaxed);
    });
    assert!(!saved.is_empty());
    let rescued = listed(&world.json("status")["rescued"], "id");
    let rescued: String = rescued
        .split_whitespace()
        .map(|id| world.sh(&format!("$NS export {id}.rescued ../{id} >&2; cat ../{id}/*")))
        .collect();
    for name in saved {
        let words = format!("precious {name}\n");
        assert!(world.read(&name).contains(&words) || rescued.contains(&words), "{name}");
    }
}

#[test]
fn a_copy_that_would_not_fit_is_refused_before_the_file_is_touched() {
    let world = World::on("exfat", "head -c 24M /dev/urandom > a; cp a ../../a");
    assert_eq!(world.turn_with(1, "--yes", "echo more >> a")["failure"]["code"], "disk_full");
    assert_eq!(world.sh("cmp a ../../a; ls -A"), "a\n");
}

#[test]
fn a_file_that_a_full_disk_left_missing_comes_back_with_finish_or_rollback() {
    for (verb, rest) in [("finish", "more\n"), ("rollback", "")] {
        let world = World::on("exfat", "head -c 8M /dev/urandom > a; cp a ../../a");
        world.turn_with(0, "--review", "echo more >> a");
        let plan = world.json("plan accept");
        // This leaves room to stage the new file, and none to copy either file into place.
        world.sh("head -c 42M /dev/zero > ../filler");
        assert_eq!(world.exits(4, &format!("apply {}", id(&plan)))["state"], "recovery_required");
        world.sh(&format!("rm ../filler; $NS {verb} o1; printf '{rest}' >> ../../a"));
        assert_eq!(world.sh("cmp a ../../a; ls -A"), "a\n");
    }
}

#[test]
fn history_survives_a_copy_up_and_a_new_directory_there_is_another_project() {
    let world = World::on("overlay", "echo 1 > a");
    world.turn("echo 2 > a");
    world.sh("$NS daemon stop; $NS undo");
    assert_eq!(world.read("a"), "1\n");
    world.sh("cd ..; rm -r project; mkdir project");
    assert_eq!(world.error(2, "show t1"), "not_found");
}

#[test]
fn history_survives_a_remount_that_changes_inode_numbers() {
    let world = World::on("exfat", "echo 1 > a; mkdir ../x ../y");
    world.turn("echo 2 > a");
    let inode = world.sh("stat -c %i .");
    let remount = "$NS daemon stop; umount home; mount -o loop -t exfat-fuse image home; ls home/x home/y";
    World::finish(world.command("sh").current_dir(&world.base).args(["-ec", remount]), 0);
    assert_ne!(world.sh("stat -c %i ."), inode);
    world.json("undo");
    assert_eq!(world.read("a"), "1\n");
}
