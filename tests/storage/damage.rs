//! A store whose bytes have rotted.

use std::fs;

use crate::support::*;

/// Flips a byte of the stored copy of `content`, `offset` bytes into it.
fn rot(world: &World, content: &[u8], offset: usize) {
    world.json("daemon stop");
    for pack in fs::read_dir(world.base.join("store/packs")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = fs::read(&pack).unwrap();
        if let Some(at) = bytes.windows(32).position(|window| window == &content[offset..offset + 32]) {
            bytes[at] ^= 0xff;
            return fs::write(pack, bytes).unwrap();
        }
    }
    panic!("no pack has that content");
}

#[test]
fn damage_is_named_never_served_and_healed_from_the_project() {
    let (world, content) = (World::new("mkdir d ~/h"), noise(1, 2 << 20));
    world.write("d/big", &content);
    world.turn("echo a > a");
    rot(&world, &content, 1 << 20);
    let problem = world.exits(1, "fsck")["problems"][0].take();
    assert!(problem["path"] == "d/big" && listed(&problem["affects"], "").contains("t1"), "{problem}");
    world.raw(1, "cat t1.base d/big");
    world.sh("$NS mount ~/h; test -f ~/h/turns/t1/base/d/big
        if cat ~/h/turns/t1/base/d/big > /dev/null; then exit 1; fi
        if $NS export t1.base ~/out; then exit 1; fi
        test ! -e ~/out/d/big; $NS daemon stop");
    assert_eq!(world.json("fsck --repair")["repaired"], 1);
    assert!(world.raw(0, "cat t1.base d/big").stdout == content && world.json("fsck")["ok"] == true);
}

#[test]
fn a_later_snapshot_stores_damaged_content_afresh() {
    // Either the damage has been noticed, or the file has been saved again.
    for step in ["$NS cat s1 big >/dev/null || true; $NS daemon stop", "touch big"] {
        let (world, content) = (World::new(""), noise(2, 1 << 20));
        world.write("big", &content);
        world.sh("$NS snapshot; $NS daemon stop; $NS snapshot");
        rot(&world, &content, 700_000);
        world.sh(&format!("{step}; $NS snapshot; $NS cat s1 big | cmp - big; $NS fsck"));
    }
}

#[test]
fn what_cannot_be_healed_stays_reported_and_does_not_stop_collection() {
    let (world, content) = (World::new("$NS snapshot"), noise(3, 5000));
    world.write("gone", &content);
    world.sh("$NS snapshot; rm gone; $NS snapshot");
    rot(&world, &content, 100);
    assert_eq!(listed(&world.exits(1, "fsck --repair")["problems"], "path"), "gone");
    world.json("gc");
    assert_eq!(world.error(1, "cat s2 gone"), "corrupt");
    world.json(EVERYTHING);
    world.json("fsck");
}

#[test]
fn a_lost_index_is_not_an_empty_store_and_is_rebuilt_from_the_packs() {
    let world =
        World::new("head -c 1M /dev/urandom > big; $NS snapshot; $NS daemon stop; rm $NEURON_STORE_HOME/index/CURRENT");
    assert_eq!(world.error(1, "log"), "corrupt");
    assert_eq!(
        (world.exits(1, "fsck")["ok"].take(), world.json("fsck --repair")["ok"].take()),
        (false.into(), true.into())
    );
    let objects = world.json("fsck")["objects"].take();
    world.sh("$NS cat s1 big | cmp - big; $NS daemon stop; rm -r $NEURON_STORE_HOME/index");
    assert_eq!(world.json("fsck --repair")["objects"], objects);
}

#[test]
fn a_lost_version_is_named_by_its_file_wherever_it_is_needed() {
    let (world, content) = (World::new(""), noise(4, 5000));
    world.write("notes", &content);
    world.turn_with(0, "--yes", "echo new > notes");
    rot(&world, &content, 100);
    for words in ["undo", "restore t1.base --yes", "cat t1.base notes", "diff t1", "export t1.base ../out"] {
        let output = world.raw(1, words);
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(said.contains("a version of notes is damaged"), "{words}: {said}");
    }
    assert_eq!(world.read("notes"), "new\n");
}

#[test]
fn damage_to_the_index_log_is_named_and_the_lost_turns_files_are_kept() {
    let world = World::new("echo 0 > a; $NS run -- true");
    let log = |world: &World| world.sh("ls $NEURON_STORE_HOME/index/*.log").trim().to_owned();
    let intact = fs::metadata(log(&world)).unwrap().len() as usize;
    world.write("notes", "only the store has this\n");
    world.turn_with(0, "--yes", "rm notes");
    kill(world.daemon());
    let mut bytes = fs::read(log(&world)).unwrap();
    bytes[intact + 20] ^= 1;
    fs::write(log(&world), bytes).unwrap();

    assert_eq!(world.error(1, "log"), "corrupt");
    let found = listed(&world.exits(1, "fsck")["problems"], "message");
    assert!(found.contains("t2 (notes)"), "{found}");
    let problems = world.exits(1, "fsck --repair")["problems"].take();
    let lost = problems.as_array().unwrap().iter().find(|problem| listed(&problem["affects"], "") == "t2").unwrap();
    assert_eq!(lost["path"], "notes");
    let snapshot = lost["message"].as_str().unwrap().split(" (before)").next().unwrap().rsplit(' ').next().unwrap();
    world.sh("$NS gc; $NS fsck");
    assert_eq!(world.text(&format!("cat {snapshot} notes")), "only the store has this\n");
    assert_eq!(world.turn("echo 1 > a")["state"], "applied");
}
