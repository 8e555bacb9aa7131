//! A sent turn that conflicts: saves wake it, its provider repairs it, and no crash loses its place.

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use serde_json::json;

use crate::support::*;

fn repair() -> String {
    edit("a", 3, "both") + &edit("a", 25, "clean")
}

fn state(world: &World) -> serde_json::Value {
    world.json("threads")["threads"][0]["state"].take()
}

#[test]
fn a_save_that_ends_the_conflict_lands_the_turn_without_a_repair() {
    let world = World::with_provider();
    world.send_conflict();
    world.send("", "cp b c");
    world.save(&[(12, "kept")]);
    world.reach("t2", "applied");
    assert_eq!((world.read("a"), world.read("c")), (lines(&[(3, "agent"), (12, "kept"), (25, "clean")]), "b\n".into()));
}

#[test]
fn a_repair_is_given_the_task_the_proposal_and_the_saves() {
    let world = World::with_provider();
    world.send_conflict();
    world.repair_with(&repair());
    world.save(&[(3, "person again")]);
    let turn = world.reach("t2", "applied");
    assert_eq!((&turn["continues"], &turn["answers"], &turn["repairs"]), (&json!("t1"), &json!("m1"), &json!(1)));
    assert_eq!((world.read("a"), world.read("b")), (lines(&[(3, "both"), (25, "clean")]), "b\n".into()));
    let prompt = world.text("output t2 --follow");
    for part in ["echo b > b; pause", "-line 3\n+agent\n", "-line 3\n+person again\n", "+++ b/b\n"] {
        assert!(prompt.contains(part), "{part} is not in {prompt}");
    }
}

#[test]
fn saves_bring_three_repairs_at_most_and_a_retry_one_more() {
    let world = World::with_provider();
    world.send_conflict();
    for (turn, text, phase) in
        [("t2", "one", "waiting_for_save"), ("t3", "two", "waiting_for_save"), ("t4", "three", "waiting_for_review")]
    {
        world.save(&[(3, text)]);
        world.reach(turn, phase);
    }
    wait_until(|| state(&world) == "held");
    let mut rpc = world.rpc();
    rpc.here("events.subscribe", json!({}));
    world.save(&[(3, "four")]);
    assert_eq!((rpc.event()["phase"].take(), state(&world)), (json!("waiting_for_review"), json!("held")));

    world.repair_with(&repair());
    assert_eq!(world.exits(3, "retry t4")["phase"], "waiting_for_repair");
    assert_eq!(world.reach("t5", "applied")["repairs"], 4);
}

#[test]
fn an_instruction_skips_the_queue() {
    let world = World::with_provider();
    world.send_conflict();
    world.send("", "grep both a > c");
    world.repair_with(&repair());
    world.sh("$NS resolve t1 --instruct 'Keep both.'");
    assert_eq!(world.reach("t3", "applied")["answers"], "m2");
    assert!(world.text("output t2").contains("instructions\n\nKeep both.\n"));
}

#[test]
fn a_repair_starts_without_what_its_instruction_left_out() {
    let world = World::with_provider();
    world.send("--review", &format!("{}{}echo b > b", edit("a", 3, "kept"), edit("a", 25, "unwanted")));
    world.reach("t1", "waiting_for_review");
    world.repair_with("echo c > c");
    let instruct = |hunk: usize| {
        let sender = json!({ "environment": { "PATH": std::env::var("PATH").unwrap(), "HOME": world.home } });
        let hunks = json!([{ "path": "a", "number": hunk }]);
        let request =
            json!({ "turn": "t1", "text": "Add c.", "sender": sender, "exclude": ["b"], "exclude_hunks": hunks });
        world.rpc().here("turn.instruct", request)
    };
    assert_eq!(instruct(3), "not_found");
    assert_eq!(instruct(2)["phase"], "waiting_for_repair");
    assert_eq!(changes(&world.reach("t2", "waiting_for_review")), "modify a, create c");
    assert_eq!(world.text("cat t2.result a"), lines(&[(3, "kept")]));
    let prompt = world.text("output t2");
    let left_out = prompt.split("\n## ").find(|section| section.contains("has left out")).unwrap();
    assert!(left_out.contains("+unwanted") && !left_out.contains("+kept"), "{prompt}");
}

#[test]
fn a_repair_that_fails_or_is_cancelled_gives_the_turn_back() {
    let world = World::with_provider();
    world.send_conflict();
    world.repair_with("echo half > c; false");
    world.exits(3, "retry t1");
    assert_eq!(changes(&world.reach("t2", "draft")), "modify a, create b, create c");
    assert_eq!(world.json("show t1")["phase"], "waiting_for_save");

    let _gate = world.gate();
    world.repair_with("pause");
    world.exits(3, "retry t1");
    world.await_pause("t3");
    assert_eq!(world.json("show t3")["phase"], "repairing");
    world.json("cancel t1");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "no_change draft draft");
}

#[test]
fn a_turn_that_found_a_file_in_use_tries_again() {
    let world = World::with_provider();
    let open = std::fs::File::options().append(true).open(world.project.join("a")).unwrap();
    world.send("", &edit("a", 3, "agent"));
    world.reach("t1", "waiting_for_workspace");
    drop(open);
    world.reach("t1", "applied");
}

#[test]
fn the_story_goes_on_though_the_daemon_is_killed_at_every_wait() {
    let world = World::with_provider();
    world.send_conflict();
    world.send("", "echo once >> c; sync c; pause");
    world.send("", "touch d");

    // Waiting for a save, with messages queued. The save is made while there is no daemon.
    kill(world.daemon());
    world.save(&[(3, "person again")]);
    world.reach("t1", "waiting_for_repair");
    kill(world.daemon());
    assert_eq!(state(&world), "needs_sender");

    let gate = world.gate();
    world.repair_with("pause");
    world.json("threads resume");
    world.await_pause("t2");
    kill(world.daemon());
    assert_eq!(listed(&world.json("log")["turns"], "phase"), "no_change waiting_for_save");
    assert_eq!(world.sh("ls; sed -n 3p a"), "a\nperson again\n");

    world.repair_with(&repair());
    world.exits(3, "retry t1");
    assert_eq!(world.reach("t3", "applied")["repairs"], 2);
    world.await_pause("m2");
    kill(world.daemon());
    gate.unlock().unwrap();
    world.json("threads resume");
    world.reach("t5", "applied");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied draft applied no_change superseded");
    world.json("accept t4");
    assert_eq!((world.read("a"), world.sh("cat b c d")), (lines(&[(3, "both"), (25, "clean")]), "b\nonce\n".into()));
}

#[test]
fn a_repair_lands_whole_or_not_at_all_though_the_daemon_is_killed_while_it_is_captured_merged_or_applied() {
    for (place, sign) in [
        ("store/packs", WatchFlags::MODIFY),
        ("home/project/a", WatchFlags::OPEN),
        ("home/project", WatchFlags::CREATE),
    ] {
        let world = World::with_provider();
        world.send_conflict();
        let gate = world.gate();
        world.repair_with(&format!("{}for n in $(seq 200); do echo $n > n$n; done; sync a; pause", repair()));
        world.save(&[(3, "person again")]);
        world.await_pause("t2");

        let (daemon, before, events) = (world.daemon(), world.picture(), inotify::init(CreateFlags::CLOEXEC).unwrap());
        inotify::add_watch(&events, world.base.join(place), sign).unwrap();
        gate.unlock().unwrap();
        rustix::io::read(&events, &mut [0; 4096]).unwrap();
        kill(daemon);
        if world.json("show t2")["state"] != "applied" {
            assert_eq!(world.picture(), before, "{place}");
            world.json("accept t2");
        }
        assert_eq!((world.read("a"), world.picture().len()), (lines(&[(3, "both"), (25, "clean")]), 202), "{place}");
    }
}
