//! Several tries at one task, and the cap on providers.

use serde_json::json;

use crate::support::*;

#[test]
fn tries_are_held_with_their_checks_and_accepting_one_rejects_the_others() {
    let world = World::new("echo 0 > a");
    let shown = world.sh("$NS attempt -n 3 --check 'grep -q 2 a' -- sh -c 'echo try$NEURON_STORE_ATTEMPT > a'");
    let row = |text: &str| {
        shown.lines().find(|line| line.contains(text)).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row("check"), "check failed with 1 │ check passed │ check failed with 1");
    assert_eq!(row("+try"), "+try1 │ +try2 │ +try3");
    let best = shown.trim_end().rsplit(' ').next().unwrap();
    world.json(&format!("accept {best}"));
    assert_eq!((world.read("a"), world.json("status")["pending"].take()), ("try2\n".into(), json!([])));
}

#[test]
fn tries_start_from_one_snapshot_though_the_cap_makes_some_wait() {
    let world = World::with_provider();
    let settings = std::fs::read_to_string(world.home.join(".config/neuron-store/config.toml")).unwrap();
    world.configure(&format!("send.max_running = 1\n{settings}"));
    let gate = world.gate();
    let mut command = world.command(binary());
    command.args(["--json", "attempt", "-n", "2", "--policy", "strict", "cp a seen; pause"]);
    let turns = std::thread::scope(|threads| {
        let waiting = threads.spawn(|| World::finish(&mut command, 0).stdout);
        world.await_pause("m1");
        assert_eq!(listed(&world.json("threads")["threads"], "state"), "running queued");
        world.save(&[(1, "person")]);
        world.json(EVERYTHING);
        gate.unlock().unwrap();
        serde_json::from_slice::<serde_json::Value>(&waiting.join().unwrap()).unwrap()["turns"].take()
    });
    assert_eq!(listed(&turns, "state"), "held held");
    assert_eq!(world.text("cat t2.result seen"), lines(&[]));
}

#[test]
fn accepting_a_try_stops_those_that_run_or_wait() {
    let world = World::with_provider();
    let settings = std::fs::read_to_string(world.home.join(".config/neuron-store/config.toml")).unwrap();
    world.configure(&format!("send.max_running = 1\n{settings}"));
    let _gate = world.gate();
    let mut command = world.command(binary());
    command.args(["attempt", "--policy", "strict", "touch b; [ $NEURON_STORE_ATTEMPT = 1 ] || pause"]);
    std::thread::scope(|threads| {
        threads.spawn(|| World::finish(&mut command, 0));
        world.await_pause("m2");
        world.json("accept t1");
    });
    assert_eq!(
        json!([world.json("show t2")["state"], world.json("show m3")["state"]]),
        json!(["rejected", "cancelled"])
    );
}

#[test]
fn bad_requests_queue_nothing() {
    let world = World::new("");
    for words in [
        "attempt -n 0 -- true",
        "attempt -n 101 -- true",
        "attempt --provider nobody hello",
        "attempt --policy lax -- true",
    ] {
        world.exits(2, words);
    }
    assert_eq!(world.json("threads")["threads"], json!([]));
    assert_eq!(world.exits(3, "attempt -n 1 -- sh -c :>a;false")["turns"][0]["state"], "draft");
}
