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

/// A turn has changed `a`, which the person has then made a terabyte long.
fn with_a_grown_file(flags: &str) -> World {
    let world = World::new("echo 0 > a");
    world.configure(NO_LIMIT);
    world.turn_with(0, flags, "echo 1 > a");
    world.sh("truncate -s 1T a");
    world
}

/// Kills the command once the daemon reads a huge file for it. The project must then be free for the next command.
fn assert_ends_with_its_client(world: &World, words: &str) {
    let mut client = world.command(binary()).args(words.split(' ')).spawn().unwrap();
    wait_until_reading(world);
    client.kill().and_then(|()| client.wait()).unwrap();
    world.sh("timeout 50 $NS pin t1");
}

#[test]
fn reading_for_a_plan_or_a_diff_ends_with_its_client() {
    for words in ["undo", "plan rewind t1", "diff o1.before"] {
        let world = with_a_grown_file("");
        assert_ends_with_its_client(&world, words);
        assert_eq!(world.json("show t1")["state"], "applied");
    }
}

#[test]
fn reading_scratch_to_include_it_ends_with_its_client() {
    let world = World::new("echo out > .gitignore");
    world.configure(NO_LIMIT);
    world.turn_with(0, "--review", "echo 1 > a; truncate -s 1T out");
    assert_ends_with_its_client(&world, "plan accept --include out");
    assert_eq!(world.json("accept")["state"], "committed");
}

#[test]
fn merging_a_held_turn_again_ends_with_its_client() {
    for words in ["retry t1", "accept t1", "resolve t1 a --theirs"] {
        let world = with_a_grown_file("--review");
        assert_ends_with_its_client(&world, words);
        assert_eq!(world.json("show t1")["state"], "held");
    }
}

#[test]
fn a_long_merge_after_a_turn_gives_way_to_a_stop_and_to_cancel() {
    for command in ["cancel", "daemon stop"] {
        let world = World::new("echo 0 > a");
        world.configure(NO_LIMIT);
        let paused = world.paused("", "echo 1 > a", "true");
        world.sh("truncate -s 1T a");
        std::thread::scope(|threads| {
            threads.spawn(|| paused.resume(1));
            wait_until_reading(&world);
            world.sh(&format!("timeout 50 $NS {command}"));
        });
        assert_eq!(world.json("show t1")["state"], "draft");
        world.sh("echo 0 > a; $NS accept t1; grep -q 1 a");
    }
}

#[test]
fn a_git_filter_that_hangs_holds_no_lock_and_ends_with_the_client() {
    let world = World::with_git("echo 0 > a; echo 'a filter=hang' > .gitattributes");
    world.sh(
        "mkfifo ../gate; git config filter.hang.clean 'echo $$ > ../id; mv ../id ../started; cat ../gate'; echo 1 > a",
    );
    let mut client = world.rpc();
    let place = json!({ "cwd": world.project });
    client.post("review.open", json!({ "place": place, "scope": { "of": "workspace" } }));
    wait_until(|| world.exists("../started"));
    world.sh("timeout 50 $NS snapshot");
    drop(client);
    // A process that has been killed has no command line, even before anybody has waited for it.
    let command_line = format!("/proc/{}/cmdline", world.read("../started").trim());
    wait_until(|| fs::read(&command_line).unwrap_or_default().is_empty());
}
