//! Whole projects: their sizes, moving, forgetting, and purging a file.

use crate::support::*;

/// Whether any file of the store has these bytes.
fn store_has(world: &World, secret: &[u8]) -> bool {
    let files = picture(&world.base.join("store"));
    files.values().any(|(_, bytes)| bytes.windows(32).any(|window| window == &secret[..32]))
}

#[test]
fn du_tells_projects_pins_and_scratch_apart_and_forget_gives_the_space_back() {
    let world = World::new(
        "echo out > .gitignore; head -c 2M /dev/urandom > a; $NS snapshot; $NS pin s1; head -c 1M /dev/urandom > a",
    );
    world.turn("head -c 4M /dev/zero > out");
    world.sh("mkdir ../other; cd ../other; echo kept > b; $NS snapshot");
    let usage = world.json("du")["projects"].take();
    let mebibytes = |field: &str| usage[0][field].as_u64().unwrap() >> 20;
    assert_eq!(
        (["bytes", "pinned_bytes", "scratch_bytes"].map(mebibytes), listed(&usage, "id")),
        ([3, 2, 4], "p1 p2".into())
    );
    assert_eq!([world.error(2, "forget"), world.error(2, "forget p9 --yes")], ["usage", "not_found"]);
    let before = world.picture();
    world.json("forget --yes");
    assert_eq!(
        (listed(&world.json("projects")["projects"], "id"), world.packed(), world.picture()),
        ("p2".into(), 0, before)
    );
    assert_eq!((world.text("-C ../other cat s1 b"), id(&world.json("snapshot"))), ("kept\n".into(), "s1"));
}

#[test]
fn a_moved_project_keeps_its_history_and_can_be_attached() {
    let mut world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    world.sh("mkdir ../elsewhere; if $NS -C ../elsewhere projects attach p1; then exit 1; fi; mv ../project ../moved");
    world.project = world.home.join("moved");
    world.json("gc");
    assert_eq!(
        (world.json("projects")["projects"][0]["present"].take(), world.error(2, "show t1")),
        (false.into(), "not_found".into())
    );
    assert_eq!(world.json("projects attach ../project")["present"], true);
    world.sh("$NS daemon stop; $NS undo");
    assert_eq!(world.output("cat a"), "0\n");
}

#[test]
fn purge_erases_every_stored_version_and_nothing_else() {
    let (world, secrets) = (World::new("mkdir d ~/h; echo fine > d/other"), [noise(1, 100), noise(2, 1 << 20)]);
    world.write("d/key", &secrets[0]);
    let manifest = world.json("snapshot")["manifest"].take();
    world.write("../next", &secrets[1]);
    world.turn_with(0, "--yes", "cp ~/next d/key");
    world.sh("rm d/key; $NS mount ~/h; cat ~/h/snapshots/s1/d/key >/dev/null");
    assert!(secrets.iter().all(|secret| store_has(&world, secret)) && world.error(2, "purge d/key") == "usage");
    assert_eq!(world.json("purge d/key --yes")["versions"], 2);
    world.sh("if cat ~/h/snapshots/s1/d/key; then exit 1; fi; $NS daemon stop");
    assert!(!secrets.iter().any(|secret| store_has(&world, secret)));
    for words in ["cat s1 d/key", "cat t1.result d/key", "restore s1 --yes", "diff t1"] {
        assert_eq!(world.error(1, words), "expired", "{words}");
    }
    assert_eq!((world.json("show s1")["manifest"].take(), world.text("cat s1 d/other")), (manifest, "fine\n".into()));
    world.sh("$NS fsck --repair; $NS gc; $NS run -- true");
}

#[test]
fn a_purged_file_that_is_still_there_is_stored_again() {
    let world = World::new("echo secret > key; $NS run -- true");
    assert_eq!(world.json("purge key --yes")["still_present"], true);
    assert_eq!(world.output("cat key"), "secret\n");
}

#[test]
fn a_save_outside_any_project_makes_one_and_no_other_directory_shares_its_history() {
    let world = World::new("echo old > f; mkdir ../other; echo new > ../other/f");
    let wish = serde_json::json!({ "verb": "save", "path": "f", "base": "old\n", "content": "new\n" });
    assert_eq!(world.rpc().here("perform", serde_json::json!({ "wish": wish }))["state"], "committed");
    assert_eq!(world.json("-C ../other undo")["state"], "empty");
    assert_eq!(world.sh("$NS gc >&2; $NS undo >&2; cat f ../other/f"), "old\nnew\n");
}

#[test]
fn a_turn_whose_folder_is_replaced_says_how_to_reach_its_work() {
    for replace in
        ["mv project aside; cp -a aside project", "mv project aside; mkdir project; $NS -C project workspace open"]
    {
        let world = World::new("echo old > a");
        let turn = world.paused("", "echo agent > a", "");
        world.sh(&format!("cd ..; {replace}"));
        let hint = turn.resume(1)["failure"]["hint"].take();
        assert!(hint.as_str().unwrap().contains("neuron-store projects attach p1"), "{hint}");
        wait_until(|| {
            world
                .command(binary())
                .args(["-C", "../aside", "projects", "attach", "p1"])
                .output()
                .unwrap()
                .status
                .success()
        });
        assert_eq!(world.sh("cd ../aside; cat a; $NS accept t1 >&2; cat a"), "old\nagent\n");
    }
}
