//! Threads with a provider: the queue, the environment, output and cancelling.

use serde_json::{Value, json};

use crate::support::*;

/// A thread becomes idle when its provider's process has gone, which is no event.
fn thread_in(world: &World, state: &str) -> Value {
    let (mut rpc, mut thread) = (world.rpc(), Value::Null);
    wait_until(|| {
        thread = rpc.here("threads.list", json!({}))["threads"][0].take();
        thread["state"] == state
    });
    thread
}

#[test]
fn messages_run_in_order_on_fresh_bases_and_each_in_its_senders_environment() {
    let world = World::with_provider();
    let gate = world.gate();
    world.sh(
        "$NS snapshot; mkdir sub; cd sub; umask 027; SECRET=hunter1 $NS send 'pause; echo $SECRET | wc -c > first'",
    );
    world.await_pause("m1");
    world.sh("WHO=second $NS send 'echo $WHO ${SECRET-none} $(cat sub/first late) > second'; echo late > late");
    let thread = thread_in(&world, "running");
    assert_eq!((listed(&thread["queued"], "id"), &thread["turn"]["answers"]), ("m2".into(), &json!("m1")));
    gate.unlock().unwrap();
    world.reach("t2", "applied");
    assert_eq!(world.sh("cat second; stat -c %a sub/first"), "second none 8 late\n640\n");
    thread_in(&world, "idle");
    world.sh("$NS daemon stop; ! grep -r hunter1 $NEURON_STORE_HOME/");
}

#[test]
fn a_repeated_delivery_makes_no_second_turn() {
    let world = World::with_provider();
    assert_eq!(world.send("--delivery one", "echo x >> b")["replayed"], false);
    world.reach("t1", "applied");
    kill(world.daemon());
    let again = world.send("--delivery one", "echo x >> b");
    assert_eq!((id(&again), &again["replayed"], &again["turn"]), ("m1", &json!(true), &json!("t1")));
    assert_eq!(world.error(2, "send --delivery one other"), "idempotency_key_conflict");
    assert_eq!((thread_in(&world, "idle")["turn"]["id"].take(), world.read("b")), (json!("t1"), "x\n".into()));
}

#[test]
fn a_held_turn_holds_its_own_queue_alone() {
    let world = World::with_provider();
    world.send("--review", "touch first");
    world.send("", "touch second");
    world.reach("t1", "waiting_for_review");
    world.send("--thread other --yes", "rm a");
    world.reach("t2", "applied");
    assert_eq!(listed(&thread_in(&world, "held")["queued"], "id"), "m2");
    assert_eq!(world.json("cancel")["state"], "draft");
    world.reach("t3", "applied");
    assert_eq!(world.sh("ls"), "second\n");
}

#[test]
fn a_conditional_cancel_does_nothing_once_the_message_or_the_turn_has_moved_on() {
    let world = World::with_provider();
    let gate = world.gate();
    world.send("--review", "touch b; pause");
    world.send("", "never");
    world.await_pause("m1");
    let cancel = |id: &str, only_if: &str| world.rpc().here("cancel", json!({ "id": id, "only_if": only_if }));
    assert_eq!(cancel("m1", "queued"), "stale");
    assert_eq!(cancel("m2", "queued")["state"], "cancelled");
    gate.unlock().unwrap();
    world.reach("t1", "waiting_for_review");
    assert_eq!(cancel("t1", "running"), "stale");
    assert_eq!(world.json("show t1")["state"], "held");
}

#[test]
fn cancelling_leaves_a_draft_even_of_a_provider_that_will_not_stop() {
    let world = World::with_provider();
    let _gate = world.gate();
    world.send("", "trap 'echo tidy > b; exit 0' TERM; echo paused; flock -s ~/gate true & wait");
    world.send("", "never");
    world.send("", "trap '' TERM; echo half > c; pause");
    world.await_pause("m1");
    assert_eq!(world.json("cancel m2")["state"], "cancelled");
    let first = world.json("cancel m1");
    assert_eq!((&first["state"], changes(&first)), (&json!("draft"), "create b".into()));
    world.await_pause("m3");
    assert_eq!(changes(&world.json("cancel")), "create c");
    assert_eq!((listed(&world.json("log")["turns"], "state"), world.sh("ls")), ("draft draft".into(), "a\n".into()));
    assert_eq!(world.error(2, "cancel"), "not_found");
}

#[test]
fn a_provider_ends_with_the_daemon_and_leaves_a_draft() {
    let world = World::with_provider();
    let _gate = world.gate();
    for (turn, killed) in [("t1", false), ("t2", true)] {
        world.send("", "echo half > b; sync b; exec 9< ~/repair; flock 9; pause");
        world.await_pause(turn);
        if killed {
            kill(world.daemon())
        } else {
            drop(world.json("daemon stop"))
        }
        world.sh("flock -w 60 ../repair true");
        assert_eq!(changes(&world.reach(turn, "draft")), "create b");
    }
    assert_eq!(world.text("output t1"), "paused\n");
}

#[test]
fn output_is_followed_kept_and_bounded() {
    let world = World::with_provider();
    world.send("", "echo out; printf 'err\\033[2J\\377\\n' >&2; exit 7");
    assert_eq!(world.raw(0, "output m1 --follow").stdout, b"out\nerr\x1b[2J\xff\n");
    assert_eq!(world.json("show t1")["exit_code"], 7);
    let mut terminal = pty::Terminal::open(&world);
    assert!(!terminal.enter("$NS output").expect("\\xff").contains("\x1b[2J"));

    world.send("", "seq 1000000");
    world.raw(0, "output m2 --follow");
    world.json("daemon stop");
    let kept = world.json("output t2");
    let text = kept["output"].as_str().unwrap();
    assert_eq!((text.len(), kept["next"].as_u64()), (1 << 20, Some(6_888_896)));
    assert!(text.ends_with("\n1000000\n"));
    world.json(EVERYTHING);
    assert_eq!(world.error(1, "output t2"), "expired");
}

#[test]
fn a_prompt_is_only_ever_text() {
    let world = World::new("");
    world.configure(
        r#"providers.default.command = ['tee', '{turn}']
        providers.other.command = ['sh', '-c', 'printf %s "$1" > $2', 'sh', '{prompt}', '{branch}']"#,
    );
    let prompt = "$(touch bad) {turn} 'é'\n";
    world.send("", prompt);
    world.send("--provider other", prompt);
    world.reach("t2", "applied");
    assert_eq!((world.read("t1"), world.read("b1"), world.exists("bad")), (prompt.into(), prompt.into(), false));

    assert_eq!(world.error(2, "send --provider missing text"), "settings");
    for text in ["echo", "seq 20000", "printf 'a\\0'", "printf 'caf\\351'"] {
        assert!(world.sh(&format!("{text} | $NS --json send - || true")).contains("\"usage\""), "{text}");
    }
    for command in ["[]", "['sh', '-c', 'echo {prompt}']", "['{prompt}']"] {
        world.configure(&format!("providers.other.command = {command}"));
        assert_eq!(world.error(2, "send text"), "settings");
    }
}

#[test]
fn a_message_whose_boundary_cannot_be_set_up_waits_and_is_not_run() {
    let world = World::with_provider();
    world.sh("mkdir ../broken; printf '#!/bin/sh\\necho no namespaces >&2; exit 1' > ../broken/bwrap; chmod +x ../broken/bwrap
        $NS status; PATH=$HOME/broken:$PATH $NS send 'touch b'");
    let thread = thread_in(&world, "stalled");
    assert_eq!(
        (&thread["failure"]["code"], listed(&thread["queued"], "id"), &thread["turn"]),
        (&json!("no_sandbox"), "m1".into(), &Value::Null)
    );
    assert_eq!(world.error(1, "output m1 --follow"), "no_sandbox");
    assert!(world.text("status").contains("threads resume"));
    world.json("threads resume");
    assert_eq!(world.reach("t1", "applied")["answers"], "m1");
}

#[test]
fn sixteen_threads_editing_one_file_all_land() {
    let world = World::with_provider();
    world.sh("seq 160 > a");
    let gate = world.gate();
    (1..=16)
        .for_each(|n| drop(world.send(&format!("--thread job{n}"), &format!("{}pause", edit("a", n * 10, "done")))));
    (1..=16).for_each(|n| world.await_pause(&format!("m{n}")));
    gate.unlock().unwrap();
    (1..=16).for_each(|n| drop(world.reach(&format!("t{n}"), "applied")));
    assert_eq!(world.read("a"), world.sh("seq 160 | sed '0~10s/.*/done/'"));
}
