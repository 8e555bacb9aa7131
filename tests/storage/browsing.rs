//! History as directories, and the person's own versions.

use std::fs::{self, File};
use std::io::Read;

use crate::support::*;

#[test]
fn a_mount_shows_every_version_as_it_appears_and_takes_no_writes() {
    let world = World::new(
        "mkdir d empty ~/h; echo 0 > d/a; chmod 751 d/a; ln -s d/a l; head -c 1M /dev/urandom > big; $NS mount ~/h",
    );
    let (history, before) = (world.home.join("h"), world.picture());
    assert_eq!(
        world.sh("ls ~/h/turns ~/h/snapshots | grep -c '^[ts]' || true; test ! -e ~/h/turns/t1; test ! -e ~/h/latest"),
        "0\n"
    );
    world.json("snapshot");
    assert_eq!(
        (picture(&history.join("snapshots/s1")), picture(&history.join("latest"))),
        (before.clone(), before.clone())
    );
    world.turn("echo 1 > d/a");
    assert_eq!(
        (picture(&history.join("turns/t1/base")), picture(&history.join("turns/t1/result"))),
        (before, world.picture())
    );
    assert_eq!(
        world.sh("diff -r . ~/h/latest/; cat ~/h/by-date/*/*-s1/l ~/h/by-date/*/*-t1/result/l; ls ~/h/turns"),
        "0\n1\nt1\n"
    );
    assert!(fs::write(history.join("turns/t1/base/d/a"), "x").is_err());
    world.json("unmount ../h");
    assert!(picture(&history).is_empty());
}

#[test]
fn a_mount_may_lie_in_the_project_but_not_over_it_or_in_the_store() {
    let world = World::new("mkdir h; $NS snapshot");
    for dir in [".", "..", "../../store", "../../store/packs", "nowhere"] {
        assert_eq!(world.error(2, &format!("mount {dir}")), "usage", "{dir}");
    }
    world.json("mount h");
    assert_eq!(world.error(2, "mount h/turns"), "usage");
    assert_eq!((world.json("snapshot")["files"].take(), world.output("ls")), (0.into(), String::new()));
    assert_eq!(reasons(&world.turn_with(3, "", "mkdir h; echo x > h/x")), "conflict conflict");
    world.json("restore s1 --yes");
    kill(world.daemon());
    world.json("unmount h");
    assert_eq!((world.sh("ls -A h"), world.mounts()), (String::new(), 0));
}

#[test]
fn a_mount_pins_what_is_open_and_nothing_else() {
    let world = World::new("mkdir ~/h ~/one; $NS snapshot");
    for seed in 2..6 {
        world.write("big", noise(seed, 4 << 20));
        world.json("snapshot");
    }
    world.sh("$NS mount ~/h; $NS mount ~/one --rev s3; ls -R ~/h/snapshots/s4");
    let mut open = File::open(world.home.join("h/snapshots/s2/big")).unwrap();
    world.json(EVERYTHING);
    let mut content = Vec::new();
    open.read_to_end(&mut content).unwrap();
    assert!(content == noise(2, 4 << 20) && fs::read(world.home.join("one/big")).unwrap() == noise(3, 4 << 20));
    assert_eq!((world.sh("ls ~/h/snapshots; test ! -e ~/h/snapshots/s4"), world.packed()), ("s1\n".into(), 12));
}

#[test]
fn export_writes_a_tree_into_a_new_or_empty_directory() {
    let world =
        World::new("mkdir -p d/empty ro; echo a > d/a; touch ro/in; chmod 555 ro; ln -s nowhere l; $NS snapshot");
    world.json("export s1 ../new/copy");
    assert_eq!(picture(&world.home.join("new/copy")), world.picture());
    assert_eq!([world.error(2, "export s1 ../new"), world.error(2, "export s9 ../other")], ["usage", "not_found"]);
    assert!(!world.home.join("other").exists());
}

#[test]
fn the_log_of_a_file_lists_every_version_and_each_can_be_restored() {
    let world = World::new("echo mine > a; $NS snapshot; echo later > a");
    world.turn("echo agent > a");
    world.sh("rm a; $NS snapshot; $NS snapshot");
    let versions = world.json("log a")["versions"].take();
    assert_eq!(listed(&versions, "rev"), "s2 o1.after t1.base s1");
    assert!(versions[1]["turn"] == "t1" && versions[2]["operation"].is_null() && versions[0]["entry"].is_null());
    for (rev, content) in [("s1", "mine\n"), ("o1.after", "agent\n"), ("t1.base", "later\n")] {
        world.json(&format!("restore {rev} a --yes"));
        assert_eq!(world.read("a"), content);
    }
}

#[test]
fn a_revision_may_be_a_time() {
    let mut world = World::new("echo 0 > a; $NS snapshot");
    world.env.insert("TZ", "XXX-5".into());
    let now = || world.sh("date +%FT%T.%N").trim().to_owned();
    let first = now();
    world.turn("echo 1 > a");
    let second = now();
    world.turn("echo 2 > a");
    assert_eq!([first, second, "0s".into()].map(|time| world.text(&format!("cat @{time} a"))), ["0\n", "1\n", "2\n"]);
    assert_eq!(
        [world.error(2, "cat @10m a"), world.error(2, "cat @2001-03-01T09:00 a"), world.error(2, "cat @soon a")],
        ["not_found", "not_found", "usage"]
    );
}

#[test]
fn watching_groups_saves_and_outlives_the_daemon() {
    let world = World::new("echo 0 > a; mkdir d");
    let versions = |path: &str| world.json(&format!("log {path}"))["versions"].as_array().unwrap().len();
    assert_eq!(world.json("watch on")["watched"], true);
    world.sh("echo 1 > a; echo 2 > a; echo 3 > a");
    world.json("watch off");
    assert_eq!(world.text(&format!("cat {} a", world.json("log a")["versions"][0]["rev"].as_str().unwrap())), "3\n");

    world.configure("[watch]\nquiet_seconds = 0");
    world.sh("$NS watch on; $NS daemon stop; $NS status; mkdir -p d/new");
    for count in 1..4 {
        world.sh(&format!("echo {count} > ../next; mv ../next d/new/b"));
        wait_until(|| versions("d/new/b") == count);
    }
    assert_eq!(world.json("watch off")["watched"], false);
}
