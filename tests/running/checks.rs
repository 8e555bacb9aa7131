//! Tested means tested on exactly that content.

use crate::support::*;

#[test]
fn a_check_sees_the_turns_content_and_the_label_goes_with_it() {
    let world = World::with_git("cp ../lines a; printf 'out\\ndeps\\n' > .gitignore");
    world.turn_with(0, "--review", &format!("{}echo built > out", edit("a", 3, "agent")));
    world.sh("echo late > late; echo lent > deps");
    world.sh("$NS check -- sh -ec 'grep -q agent a; test ! -e late; cat out deps; git status -s; echo again > out; touch report'");
    assert_eq!(world.json("show t1")["tested"], true);
    world.json("accept");
    assert_eq!((world.json("show t1")["tested"].take(), world.exists("report")), (true.into(), false));
    assert_eq!(world.output("cat out late; test ! -e report"), "again\nlate\n");

    assert_eq!(world.exits(1, "check t1 -- false")["tested"], false);
    assert!(world.text("show t1").contains("Failed"));
}

#[test]
fn a_merged_result_is_not_tested_until_it_is() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, "--review", &edit("a", 3, "agent"));
    assert_eq!(world.json("check -- true")["tested"], true);
    world.save(&[(20, "person")]);
    world.json("accept");
    let turn = world.json("show t1");
    assert_eq!((&turn["tested"], &turn["checks"][0]["current"]), (&false.into(), &false.into()));
    assert_eq!(world.json("check -- grep -q person a")["tested"], true);

    world.sh("$NS undo; $NS redo");
    assert_eq!(world.json("show t1")["tested"], true);
    world.sh("$NS undo; echo more >> a; $NS redo --merge");
    assert_eq!(world.json("show t1")["tested"], false);
}

#[test]
fn a_run_that_writes_its_inputs_tests_nothing() {
    let world = World::new("mkdir src; cp ../lines src/a");
    world.turn("touch b");
    let before = world.picture();
    for script in
        ["echo x >> src/a", "rm b", "cp src/a $TMPDIR; echo > src/a; cp $TMPDIR/a src", "mv src other; mv other src"]
    {
        let output = World::finish(world.command(binary()).args(["--json", "check", "--", "sh", "-c", script]), 3);
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["tested"], false, "{script}");
    }
    assert_eq!(world.picture(), before);
    assert_eq!(world.turn("test -e b; cmp src/a ~/lines")["state"], "no_change");
}

#[test]
fn a_check_has_its_thread_to_itself_until_its_client_goes() {
    let world = World::with_provider();
    assert_eq!(world.error(125, "check -- true"), "not_found");
    let running = world.paused("", "touch b", "");
    assert_eq!(world.error(125, "check -- true"), "thread_busy");
    running.resume(0);

    let mut checker = world.rpc();
    let view = checker.here("check.begin", serde_json::json!({}))["view"].take();
    world.send("", "touch c");
    assert_eq!(world.error(125, "run true"), "thread_busy");
    world.json(EVERYTHING);
    assert_eq!(std::fs::read_to_string(format!("{}/a", view.as_str().unwrap())).unwrap(), lines(&[]));
    drop(checker);
    assert_eq!(changes(&world.reach("t2", "applied")), "create c");
}
