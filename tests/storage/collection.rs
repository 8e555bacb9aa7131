//! What expires, what stays, and that the space comes back.

use std::collections::BTreeMap;
use std::process::Stdio;

use fastrand::Rng;

use crate::support::*;

/// An empty first snapshot, then `count` with 2 MiB each.
fn with_snapshots(count: u64) -> World {
    let world = World::new("$NS snapshot");
    for seed in 2..count + 2 {
        world.write("big", noise(seed, 2 << 20));
        world.json("snapshot");
    }
    world
}

fn restorable(world: &World) -> String {
    let log = world.json("log");
    let all = ["turns", "operations", "snapshots"].iter().flat_map(|kind| log[kind].as_array().unwrap());
    all.filter(|record| record["restorable"] == true).map(id).collect::<Vec<_>>().join(" ")
}

#[test]
fn collection_frees_space_and_keeps_every_root() {
    let world = with_snapshots(6);
    world.json("pin s3");
    world.turn_with(0, "--review", "echo pending > p");
    let plan = world.json("plan restore s4 big");
    assert_eq!((world.json("gc")["expired"].take(), world.packed()), (0.into(), 12));
    let (trial, real) = (world.json(&format!("{EVERYTHING} --dry-run")), world.json(EVERYTHING));
    assert!(
        [trial, real]
            .iter()
            .all(|report| report["expired"] == 5 && report["freed_bytes"].as_u64().unwrap() / 1_000_000 == 6)
    );
    assert_eq!((restorable(&world), world.packed()), ("t1 s3 s1".into(), 6));
    assert_eq!([world.error(1, "cat s7 big"), world.error(1, "pin s2")], ["expired", "expired"]);
    assert!(world.raw(0, "cat s3 big").stdout == noise(3, 2 << 20));
    world.sh(&format!("$NS accept; $NS apply {}; $NS fsck; $NS unpin s3", id(&plan)));
    world.json("gc --keep-days 0 --keep-last 1");
    assert_eq!(restorable(&world), "t1 o2 o1 s1");
}

#[test]
fn an_expired_turn_is_listed_and_never_undone_into_nothing_and_a_pinned_one_can_be() {
    let world = World::new("$NS snapshot; echo old | tee a b");
    world.turn("echo new > a");
    world.turn("echo new > b");
    world.json("pin t1");
    world.json(EVERYTHING);
    assert_eq!(changes(&world.json("show t2")), "modify b");
    for words in [
        "revert t2",
        "undo",
        "rewind t1 --yes",
        "restore t2.base --yes",
        "diff t2",
        "revert o2",
        "export o2.before ../out",
    ] {
        assert_eq!(world.error(1, words), "expired", "{words}");
    }
    world.json("revert t1");
    assert_eq!(world.sh("cat a b"), "old\nnew\n");
}

#[test]
fn a_running_turn_keeps_its_base_and_its_git_metadata() {
    let world = World::with_git("echo only in the base > a");
    let turn = world.paused("", "true", "cat a > b; git log --format=%s >> b; git add b; git commit -qm agent");
    world.sh("echo changed > a; git commit -qam later; $NS snapshot");
    world.json(EVERYTHING);
    assert_eq!(turn.resume(0)["git"][0]["commits"].as_array().unwrap().len(), 1);
    assert_eq!(world.read("b"), "only in the base\nstart\n");
}

#[test]
fn scratch_outlasts_its_turns_until_it_has_been_idle_too_long() {
    let world = World::new("echo out > .gitignore; echo moved > a");
    world.turn_with(0, "--yes", "mkdir out; mv a out/a; echo built > out/b");
    world.sh("$NS snapshot; $NS daemon stop");
    world.json(EVERYTHING);
    assert_eq!(world.output("cat out/a out/b"), "moved\nbuilt\n");
    world.configure("[retention]\nscratch_days = 0");
    world.json("gc");
    assert_eq!(
        (world.sh("find $NEURON_STORE_HOME/views -type f"), world.mounts(), world.output("ls")),
        (String::new(), 0, String::new())
    );
}

#[test]
fn small_files_that_only_a_view_names_survive_collection_and_a_kill() {
    let world = World::new("echo out > .gitignore");
    world.turn("mkdir out; for n in 1 2 3; do echo scratch $n > out/$n; done");
    // The last checkpoint still needs the first content of `new`, which the view has let go of.
    let turn = world.paused("", "echo first > new; sync new; echo second > new; echo appended >> out/2", "");
    world.json(EVERYTHING);
    kill(world.daemon());
    turn.resume(1);
    assert_eq!(world.json("fsck")["ok"], true);
    assert!(["first\n", "second\n"].contains(&&*world.text("cat t2.result new")));
    assert_eq!(world.output("head -qn1 out/*"), "scratch 1\nscratch 2\nscratch 3\n");
    assert!(world.json("du")["projects"][0]["scratch_bytes"].as_u64().unwrap() > 0);
}

#[test]
fn a_daemon_that_is_left_alone_unmounts_idle_views_and_keeps_their_scratch() {
    let world = World::new("echo out > .gitignore");
    world.turn("echo built > out");
    let open = world.json("workspace open --thread open");
    world.configure("retention.idle_seconds = 0");
    world.json("status");
    wait_until(|| world.mounts() == 1);
    world.configure("");
    world.sh(&format!("echo saved > a; echo written > {}/b; $NS workspace capture t2", open["path"].as_str().unwrap()));
    assert_eq!(world.output("cat out a b"), "built\nsaved\nwritten\n");
}

#[test]
fn an_idle_daemon_collects_by_itself_down_to_the_budget() {
    let world = with_snapshots(8);
    world.configure("[retention]\nmax_size = '14 MiB'\nidle_seconds = 0");
    world.json("status");
    // Asking the daemon would keep it from being idle.
    wait_until(|| world.sh("du -sm $NEURON_STORE_HOME 2>/dev/null | cut -f1").trim().parse::<u32>().unwrap() <= 14);
    assert!(restorable(&world).starts_with("s9 s8") && !restorable(&world).contains("s2"));
}

#[test]
fn scratch_goes_before_history_to_meet_the_budget_even_with_a_client_connected() {
    let world = World::new("echo out > .gitignore; mkdir ../other");
    world.sh("cd ../other; for n in 1 2 3; do echo person $n > f; $NS run -- sh -c 'echo agent > f'; done");
    world.turn("head -c 30M /dev/urandom > out");
    world.turn_with(0, "--thread later", "echo small > out");
    let mut editor = world.rpc();
    world.configure("[retention]\nmax_size = '20 MiB'\nidle_seconds = 0");
    editor.here("status", serde_json::json!({}));
    wait_until(|| world.sh("du -sm $NEURON_STORE_HOME 2>/dev/null | cut -f1").trim().parse::<u32>().unwrap() <= 20);
    wait_until(|| world.mounts() == 0);
    assert_eq!(world.text("-C ../other cat t1.base f"), "person 1\n");
    assert_eq!(listed(&world.json("scratch list --thread later")["scratch"], "path"), "out");
}

#[test]
fn with_not_one_byte_free_history_can_be_read_and_collected() {
    for restart in ["true", "$NS daemon stop"] {
        let mut world = World::new("mkdir ../../small");
        let small = world.base.join("small");
        world.env.insert("NEURON_STORE_HOME", small.join("store"));
        let said = world.sh_on(
            &format!("--size {} --tmpfs {}", 40 << 20, small.display()),
            &format!(
                "free() {{ stat -f -c %a {0}; }}; $NS snapshot
                for n in 1 2 3 4; do head -c 5M /dev/urandom > big; $NS snapshot; done; {restart}
                cat /dev/zero > {0}/filler || true; test $(free) = 0
                $NS log; $NS cat s5 big | cmp - big; $NS --json {EVERYTHING}; test $(free) -gt 3000
                echo x > a; $NS run -- cp a b; $NS fsck",
                small.display()
            ),
        );
        assert!(said.contains(r#""expired":4"#) && world.exists("b"), "{said}");
    }
}

/// Content comes from a small pool, so what one collection is about to sweep is often being stored again.
fn interleave(seed: u64) {
    let (world, random) = (World::new("mkdir ~/h; $NS snapshot"), &mut Rng::with_seed(seed));
    let content = |n: u64| noise(n, if n.is_multiple_of(3) { 900_000 } else { 3000 });
    (0..8).for_each(|n| std::fs::write(world.home.join(format!("pool{n}")), content(n)).unwrap());
    let (mut versions, mut plans) = (BTreeMap::<String, Picture>::new(), Vec::new());
    for step in 0..60 {
        let (keep, daemon) = (random.u8(..3).to_string(), world.daemon());
        let mut command = world.command(binary());
        let mut collection = command
            .args(["gc", "--keep-days", "0", "--keep-last", &keep])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let copy = format!("cp ~/pool{} f{}", random.u8(..8), random.u8(..3));
        match random.u8(..10) {
            0..=2 => {
                drop(versions.insert(format!("{}.result", id(&world.turn_with(0, "--yes", &copy))), world.picture()))
            }
            3..=5 => {
                world.sh(&copy);
                let snapshot = world.json("snapshot");
                versions.insert(id(&snapshot).into(), world.picture());
                if random.u8(..4) == 0 {
                    world.command(binary()).args(["pin", id(&snapshot)]).output().unwrap();
                }
            }
            6 if !versions.is_empty() => {
                let (rev, then) = random.choice(&versions).unwrap();
                let plan = world.command(binary()).args(["--json", "plan", "restore", rev]).output().unwrap();
                let plan: serde_json::Value = serde_json::from_slice(&plan.stdout).unwrap();
                plans.extend((plan["state"] == "ready").then(|| (plan, world.picture(), then.clone())));
            }
            _ => {
                // Not a wait: it spreads the kills over every step of a collection.
                std::thread::sleep(std::time::Duration::from_micros(random.u64(..40_000)));
                kill(daemon);
            }
        }
        collection.wait().unwrap();
        world.json(&format!("gc --keep-days 0 --keep-last {keep}"));
        if let Some((plan, _, then)) = plans.pop().filter(|(_, now, _)| *now == world.picture()) {
            world.json(&format!("apply {}", id(&plan)));
            assert!(world.picture() == then, "seed {seed}, step {step}");
        }
        let kept = restorable(&world);
        versions.retain(|rev, _| kept.split(' ').any(|id| rev.split('.').next() == Some(id)));
        world.json("mount ../h");
        for (rev, then) in &versions {
            let place = if rev.starts_with('s') {
                format!("h/snapshots/{rev}")
            } else {
                format!("h/turns/{}", rev.replace('.', "/"))
            };
            assert!(picture(&world.home.join(place)) == *then, "seed {seed}, step {step}: {rev}");
        }
        world.json("unmount ../h");
    }
    assert_eq!(world.json("fsck")["ok"], true, "seed {seed}");
}

#[test]
fn every_kept_version_reads_back_among_turns_plans_mounts_collections_and_kills() {
    (1..=2).for_each(interleave);
}
