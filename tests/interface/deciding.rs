//! Seeing and settling turns from the command line: paths and running turns in `diff`, the pager, authors, commands without
//! an id, and `cancel`.

use serde_json::{Value, json};

use crate::support::pty::Terminal;
use crate::support::*;

fn patch(world: &World, words: &str) -> String {
    world.json(words)["patch"].as_str().unwrap().into()
}

fn both_streams(world: &World, status: i32, words: &str) -> String {
    let output = world.raw(status, words);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn diff_and_log_take_paths_from_where_the_person_stands() {
    let world = World::new("mkdir src; cp ../lines src/a; echo moved > old");
    world.turn_with(
        0,
        "--yes",
        &format!("{} echo top > b; mv old new; printf '\\0' > blob", edit("src/a", 3, "inner")),
    );
    for words in ["diff t1 -- src", "diff t1 src/a", "diff src", "-C src diff -- a", "diff t1.base t1.result -- src"] {
        assert!(patch(&world, words).contains("+inner") && !patch(&world, words).contains("+top"), "{words}");
    }
    assert_eq!(world.error(2, "diff t1 -- .."), "usage");
    assert_eq!(
        world.text("diff --stat"),
        " b          | 1 +\n blob       | not text\n old -> new | renamed\n src/a      | 2 +-\n 4 files, +2 -1\n"
    );
    assert_eq!(world.json("log -p b")["turns"][0]["patch"], patch(&world, "diff -- b"));
}

#[test]
fn a_turn_that_is_diffed_while_it_writes_loses_no_write() {
    let world = World::new("");
    let writer = "(n=0; until [ -e stop ]; do n=$((n + 1)); echo $n; done > numbers; echo $n > last) &";
    let running = world.paused("--yes", &format!("echo first > a; {writer}"), "touch stop; wait $!");
    for _ in 0..10 {
        assert!(world.text("diff --stat").starts_with(" a "));
    }
    assert_eq!(patch(&world, "diff t1 -- a").lines().last(), Some("+first"));
    running.resume(0);
    world.sh("seq $(cat last) | cmp - numbers");
}

#[test]
fn the_persons_pager_gets_what_a_terminal_would_and_a_pipe_gets_none() {
    let world = World::new("git config --global core.pager 'sed s/^/paged:/'");
    world.turn("printf 'a\\033]0;title\\n' > a");
    assert!(!world.text("diff").contains("paged:"));
    let mut terminal = Terminal::open(&world);
    for command in ["diff", "log", "log -p", "show", "blame a"] {
        let screen = terminal.enter(&format!("$NS {command}")).expect("outer> ");
        assert!(screen.starts_with("paged:") && !screen.contains("\x1b]"), "{command}: {screen}");
    }
    assert!(!terminal.enter("$NS diff --no-pager").expect("outer> ").contains("paged:"));
    world.turn("seq 100000 > b");
    assert_eq!(terminal.enter("GIT_PAGER='head -1' $NS diff").status(), 0);
}

fn authors(document: &Value) -> Value {
    let each = document["other_changes"].as_array().into_iter().flatten();
    each.map(|other| json!([other["path"], other["turns"], other["person"]])).collect()
}

#[test]
fn a_conflict_names_only_those_whose_lines_conflict() {
    let world = World::new("for name in a b c d; do cp ../lines $name; done");
    world.turn_with(0, "--review", &edit("a b c d", 3, "held"));
    // In `a` the turn conflicts and the person does not, and in `b` it is the other way round. In `c` the turn is undone.
    world.turn_with(0, "--thread other", &(edit("a", 3, "other") + &edit("b d", 20, "other")));
    world.turn_with(0, "--thread other", &edit("c", 3, "other"));
    world.json("undo --thread other");
    world.sh(&(edit("a", 20, "person") + &edit("b c", 3, "person")));
    let expected = json!([["a", ["t2"], false], ["b", [], true], ["c", [], true], ["d", ["t2"], false]]);
    assert_eq!(authors(&world.exits(3, "accept t1")), expected);

    assert_eq!(world.json("resolve --all --mine")["revisions"][0]["paths"], json!(["a", "b", "c"]));
    let accepted = world.text("accept");
    assert!(accepted.contains("Merged with t2: d\nMerged with t2 and your own changes: a, b\n"), "{accepted}");
    assert_eq!(world.read("a"), lines(&[(3, "other"), (20, "person")]));
    assert_eq!(world.read("d"), lines(&[(3, "held"), (20, "other")]));
}

#[test]
fn a_turn_that_was_merged_with_the_persons_edit_says_so() {
    let world = World::new("cp ../lines a");
    let running = world.paused("", &edit("a", 3, "turn"), "touch b");
    world.sh(&edit("a", 20, "person"));
    assert_eq!(authors(&running.resume(0)), json!([["a", [], true]]));
    assert!(world.text("show").contains("Merged with your own changes: a\n"));
}

#[test]
fn the_walk_keeps_each_sides_bytes_and_leaves_what_is_skipped() {
    let world = World::new("printf 'one\\r\\n-\\r\\n-\\r\\nlast' | tee a > b; printf 'x\\0' > c");
    world.turn_with(0, "--review", "sed -i 's/one/turn/; s/last/end/' a b; printf 't\\0' > c");
    world.sh("sed -i 's/one/person/; s/last/final/' a b; printf 'p\\0' > c");
    let mut terminal = Terminal::open(&world);
    terminal.enter("$NS resolve");
    for answer in ["what", "t", "b", "m", "s", "t"] {
        terminal.expect("[q]uit? ");
        terminal.enter(answer);
    }
    assert_eq!(terminal.status(), 0);
    assert_eq!(world.json("diff --conflicts")["paths"], json!(["b"]));
    assert_eq!(world.error(2, "resolve t1 b"), "usage");
    world.json("resolve b --mine");
    world.json("accept");
    assert_eq!(
        ["a", "b", "c"].map(|name| world.read(name)),
        ["turn\r\n-\r\n-\r\nfinal\r\nend", "person\r\n-\r\n-\r\nfinal", "t\0"]
    );
}

#[test]
fn a_command_without_an_id_finds_the_one_turn_that_waits_and_never_guesses() {
    let world = World::new("");
    world.turn("touch a");
    world.turn_with(0, "--review --thread one", "touch b");
    // A script is told of the turn, and a person at a terminal gets it.
    assert!(
        both_streams(&world, 0, "accept").contains("t2 waits in thread one: neuron-store accept t2")
            && !world.exists("b")
    );
    assert!(both_streams(&world, 0, "diff").contains("neuron-store diff t2"));
    assert_eq!(id(&world.exits(3, "retry")), "t2");
    assert_eq!(world.error(2, "reject --thread main"), "not_found");

    world.turn_with(0, "--review --thread two", "touch c");
    assert!(both_streams(&world, 2, "reject").contains("t2, t3"));
    assert_eq!(id(&world.json("reject --thread two")), "t3");
    assert_eq!(Terminal::open(&world).enter("$NS accept").status(), 0);
    assert!(world.exists("b") && !world.exists("c"));
}

#[test]
fn cancel_stops_a_run_a_session_and_an_open_workspace_and_keeps_their_work() {
    let world = World::with_agent("");
    let running = world.paused("--thread other", "trap '' TERM; echo run > b", "");
    assert_eq!(changes(&world.json("cancel")), "create b");
    assert_eq!(running.end(Some(143))["state"], "draft");

    let mut agent = world.agent("");
    agent.start("prompt");
    agent.sh("echo session > c");
    assert_eq!(changes(&world.json("cancel")), "create c");
    assert!(agent.quit().1.contains("the turn was cancelled"));

    let open = world.json("workspace open");
    std::fs::write(format!("{}/d", open["path"].as_str().unwrap()), "").unwrap();
    assert_eq!(changes(&world.json(&format!("cancel {}", id(&open)))), "create d");
    assert_eq!(
        (listed(&world.json("status")["pending"], "state"), world.sh("ls")),
        ("draft draft draft".into(), "a\n".into())
    );
}
