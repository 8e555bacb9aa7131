//! Sparse files, limits on turns, and cancelling what takes long.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

/// With this, reading a file of a terabyte is allowed, and takes far longer than any test may.
const NO_LIMIT: &str = "[limits]\nnew_size = \"2 TiB\"";

/// Returns once the daemon has opened a file of a terabyte, and has had the time to store its first chunk.
fn wait_until_reading(world: &World) {
    let zeros = neuron_model::BlobId::of(&vec![0; 384 << 10]).0;
    wait_until(|| {
        let packs = fs::read_dir(world.base.join("store/packs")).into_iter().flatten().flatten();
        packs.flat_map(|pack| fs::read(pack.path())).any(|bytes| bytes.windows(32).any(|hash| hash == zeros))
    });
}

#[test]
fn holes_stay_holes_in_the_project_in_an_export_and_in_scratch() {
    let world = World::new("echo ignored > .gitignore; truncate -s 1T ignored");
    let make = "printf start > disk; truncate -s 100M disk; printf middle >> disk; truncate -s 200M disk";
    world.turn_with(0, "--yes", &format!("{make}; printf x | dd of=ignored conv=notrunc status=none"));
    world.sh(&format!("$NS export t1.result ../out; cd ..; {make}; cmp disk project/disk; cmp disk out/disk"));
    for mebibytes in world.sh("du -sm disk ../out $NEURON_STORE_HOME | cut -f1").lines() {
        assert!(mebibytes.parse::<u64>().unwrap() < 20, "{mebibytes}");
    }
}

#[test]
fn a_file_over_the_limit_is_left_out_and_the_rest_is_a_draft() {
    let world = World::new("echo 1 > tracked");
    let turn = world.turn_with(3, "--yes", "echo work > a; truncate -s 1T new tracked");
    assert_eq!(
        (&turn["state"], changes(&turn), listed(&turn["scratch"], "")),
        (&json!("draft"), "create a".into(), "new".into())
    );
    assert_eq!(
        (listed(&turn["warnings"], "code"), listed(&turn["warnings"][0]["paths"], "")),
        ("limit".into(), "new tracked".into())
    );
    world.json("accept --include new");
    assert_eq!(world.sh("ls; cat a tracked"), "a\ntracked\nwork\n1\n");
}

#[test]
fn a_turn_that_would_put_the_project_over_a_limit_is_not_published() {
    for (limit, script) in
        [("files = 5", "touch a b c d e"), ("new_size = \"10 KiB\"", "seq 1500 > a; sync a; seq 1600 > b")]
    {
        let world = World::new("touch first");
        world.configure(&format!("[limits]\n{limit}"));
        let turn = world.turn_with(3, "--yes", script);
        assert_eq!((&turn["state"], listed(&turn["warnings"], "code")), (&json!("draft"), "limit".into()));
        assert_eq!(world.turn("touch x")["state"], "applied");
    }
}

#[test]
fn a_file_that_the_person_makes_huge_is_not_read_to_see_that_it_has_changed() {
    let world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    let plan = world.json("plan undo");
    world.sh("truncate -s 1T a");
    for command in [&format!("apply {}", id(&plan)), "verify o1", "undo"] {
        world.sh(&format!("timeout 50 $NS {command} || test $? = 3"));
    }
    assert_eq!(world.sh("stat -c %s a"), format!("{}\n", 1u64 << 40));
}

#[test]
fn a_snapshot_ends_with_its_client() {
    let world = World::new("truncate -s 1T disk");
    world.configure(NO_LIMIT);
    let mut client = world.command(binary()).arg("snapshot").spawn().unwrap();
    wait_until_reading(&world);
    client.kill().and_then(|()| client.wait()).unwrap();
    world.sh("rm disk; timeout 50 $NS snapshot");
}

#[test]
fn a_long_capture_gives_way_to_a_stop_and_to_cancel_and_its_work_is_kept() {
    for first in ["true", "$NS daemon stop"] {
        let world = World::new("");
        world.configure(NO_LIMIT);
        let mut run = world.run("", "echo work > a; truncate -s 1T disk").stderr(Stdio::null()).spawn().unwrap();
        wait_until_reading(&world);
        world.sh(&format!("timeout 50 sh -ec '{first}; $NS cancel'"));
        run.wait().unwrap();
        let turn = world.json("show t1");
        assert_eq!(
            (&turn["state"], changes(&turn), listed(&turn["scratch"], "")),
            (&json!("draft"), "create a".into(), "disk".into())
        );
        assert_eq!(listed(&turn["warnings"], "code"), "capture_cancelled");
    }
}

#[test]
fn a_tree_deeper_than_a_path_can_name_is_exported_and_watched() {
    let world = World::new(
        "python3 -c \"import os\nfor _ in range(1500): os.mkdir('dir'); os.chdir('dir')\nopen('f', 'w').write('deep')\"",
    );
    world.json("watch on");
    let daemon = world.daemon();
    assert_eq!(world.sh("$NS export s1 ../out >&2; find ../out -name f -execdir cat {} +; rm -r ../out dir"), "deep");
    assert_eq!(world.daemon(), daemon);
}
