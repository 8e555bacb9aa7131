//! Plans, and the verbs that take changes back.

use crate::support::*;

#[test]
fn revert_and_reapply_move_one_turn_and_twice_is_empty() {
    let world = World::new("echo 0 > a; echo 0 > b");
    world.turn("echo 1 > a");
    world.turn("echo 1 > b");
    for (verb, a, state) in [("revert", "0\n", "reverted"), ("reapply", "1\n", "applied")] {
        assert_eq!(world.json(&format!("{verb} t1"))["verified"], true);
        assert_eq!(
            (world.read("a"), world.read("b"), world.json("show t1")["state"].take()),
            (a.into(), "1\n".into(), state.into())
        );
        assert_eq!(world.json(&format!("{verb} t1"))["state"], "empty");
    }
}

#[test]
fn taking_back_is_exact_unless_asked_to_merge() {
    let world = World::new("cp ../lines a");
    world.turn(&edit("a", 3, "agent"));
    world.sh(&edit("a", 20, "person"));
    assert_eq!(reasons(&world.exits(3, "undo")), "changed");
    world.json("undo --merge");
    assert_eq!(world.read("a"), lines(&[(20, "person")]));
    world.json("redo");
    world.sh(&edit("a", 3, "person"));
    assert_eq!(reasons(&world.exits(3, "revert t1 --merge")), "conflict");
    assert_eq!(world.read("a"), lines(&[(3, "person"), (20, "person")]));
}

#[test]
fn undo_passes_a_change_that_was_taken_back_by_hand() {
    let world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    world.turn("echo b > b");
    world.sh("rm b");
    assert_eq!(listed(&world.json("undo")["paths"], ""), "");
    world.json("undo");
    assert_eq!(world.read("a"), "0\n");
}

#[test]
fn rewind_writes_each_path_once_spares_others_and_can_be_undone() {
    let world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    world.turn("echo 2 > a; echo x > passing");
    world.turn_with(0, "--thread other", "echo other > b");
    world.turn_with(0, "--yes", "echo 3 > a; rm passing");
    world.sh("echo person > passing");
    let before = world.picture();
    assert_eq!(world.error(2, "rewind t2"), "usage");
    let plan = world.json("plan rewind t1 --after");
    assert_eq!((listed(&plan["actions"], "path"), world.picture()), ("a".into(), before.clone()));
    world.json(&format!("apply {}", id(&plan)));
    assert_eq!(world.sh("cat a b passing"), "1\nother\nperson\n");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "reverted applied reverted applied");
    world.json("undo");
    assert_eq!(world.picture(), before);
    world.turn_with(0, "--review", "echo 4 > a");
    assert_eq!(reasons(&world.exits(3, "rewind t1 --yes")), "busy");
}

#[test]
fn rewind_tells_the_persons_edit_between_turns_from_its_own_history() {
    let world = World::new("cp ../lines a");
    world.turn(&edit("a", 3, "one"));
    world.sh(&edit("a", 15, "person"));
    for (line, text) in [(9, "two"), (21, "three"), (27, "four")] {
        world.turn(&edit("a", line, text));
    }
    world.json("revert t3 --merge");
    assert_eq!(world.json("plan rewind t2")["state"], "ready");
    assert_eq!(reasons(&world.exits(3, "rewind t1 --yes")), "changed");
    world.json("rewind t1 --yes --merge");
    assert_eq!(world.read("a"), lines(&[(15, "person")]));
}

#[test]
fn a_plan_goes_stale_on_its_own_paths_and_history_alone() {
    let world = World::new("mkdir d; echo 0 > d/a");
    world.turn("echo 1 > d/a");
    let apply = |status, plan: &serde_json::Value| world.exits(status, &format!("apply {:.12}", id(plan)));
    let (revert, undo) = (world.json("plan revert t1"), world.json("plan undo"));
    world.turn("echo x > unrelated");
    assert_eq!(apply(3, &undo)["error"]["code"], "stale");
    world.sh("mv d ../outside; ln -s ../outside d");
    assert_eq!(listed(&apply(3, &revert)["error"]["paths"], ""), "d/a");
    world.sh("grep 1 ../outside/a; rm d; mv ../outside d");
    apply(0, &revert);
    world.turn_with(0, "--review", "echo x > d/new");
    let accept = world.json("plan accept");
    world.sh("mv d ../outside; ln -s ../outside d");
    assert_eq!(apply(3, &accept)["error"]["code"], "stale");
    world.sh("rm d; mv ../outside d; $NS reject t3");
    assert_eq!((apply(3, &accept)["error"]["code"].take(), world.exists("d/new")), ("stale".into(), false));
}

#[test]
fn a_plan_commits_once_across_restarts_and_among_rivals() {
    let world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    let plan = world.json("plan revert t1");
    let answers = world.sh(&format!("for n in 1 2 3 4; do $NS --json apply {} --key k & done; wait", id(&plan)));
    assert_eq!((answers.matches(r#""id":"o2""#).count(), answers.matches(r#""replayed":false"#).count()), (4, 1));
    world.json("reapply t1");
    kill(world.daemon());
    for key in ["", " --key k", " --key later"] {
        let again = world.json(&format!("apply {}{key}", id(&plan)));
        assert_eq!((id(&again), &again["replayed"], world.read("a")), ("o2", &true.into(), "1\n".into()));
    }
    let fresh = world.json("plan revert t1");
    assert_eq!(world.error(2, &format!("apply {} --key later", id(&fresh))), "idempotency_key_conflict");
    assert_eq!(id(&world.json(&format!("apply {}", id(&fresh)))), "o4");
}

#[test]
fn verifying_again_records_a_difference_apart_from_the_outcome() {
    let world = World::new("");
    world.turn("echo 1 > a; echo 1 > b");
    assert_eq!(world.json("verify o1")["verified"], true);
    world.write("b", "person");
    world.exits(3, "verify o1");
    let operation = world.json("show o1");
    assert_eq!((&operation["state"], &operation["verified"]), (&"committed".into(), &false.into()));
    assert_eq!(listed(&operation["mismatched"], ""), "b");
}

#[test]
fn every_shape_of_change_goes_both_ways() {
    let world = World::new(
        "mkdir -p d empty moved/deep locked; echo f | tee f d/x secret moved/deep/y frozen locked/in; ln -s f l; ln -s d dl
        chmod 600 secret; chmod 444 frozen; chmod 555 locked; cp -a . ../copy",
    );
    let script = "umask 022; rm f; mkdir f; echo in > f/in; rm -r d; echo file > d; rm l dl; echo real > l; mkdir dl; rmdir empty
        mkdir -m 750 hollow; echo t >> secret; mv moved there; rm -f frozen; ln -s /nowhere frozen; echo more >> locked/in
        mkdir sealed; touch sealed/in; chmod 500 sealed";
    world.sh(&format!("cd ../copy; {script}"));
    let (before, after) = (world.picture(), picture(&world.home.join("copy")));
    world.turn_with(0, "--yes", script);
    for (expected, next) in [
        (&after, "undo"),
        (&before, "redo"),
        (&after, "restore t1.base --yes"),
        (&before, "revert o4"),
        (&after, "status"),
    ] {
        assert_eq!(world.picture(), *expected, "before {next}");
        world.json(next);
    }
}

#[test]
fn restore_never_deletes_what_it_did_not_look_at() {
    let world = World::new("printf '*.log\nwas\n' > .gitignore; echo 0 > a; mkdir d; echo g > d/gone; echo w > was");
    world.json("snapshot");
    world.sh("printf '*.log\nnow\n' > .gitignore; echo 1 > a; rm -r d; mkdir new; touch new/file new/run.log now");
    let before = world.picture();
    world.json("restore s1 --yes d/gone");
    assert_eq!(world.sh("cat a d/gone"), "1\ng\n");
    world.json("restore s1 --yes");
    assert_eq!(
        world.sh("cat a; find . -type f | sort | xargs"),
        "0\n./.gitignore ./a ./d/gone ./new/run.log ./now ./was\n"
    );
    world.json("restore o2.before --yes");
    world.json("revert o1");
    assert_eq!(world.picture(), before);
    assert_eq!(world.error(2, "restore s1 --yes typo"), "not_found");
}
