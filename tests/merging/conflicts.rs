//! The person's ways out of a held turn.

use serde_json::json;

use crate::support::*;

/// `t1` is in conflict on line 3 of `a`. Each side has a clean edit there too, and the turn creates `b`.
fn conflict() -> World {
    let world = World::new("cp ../lines a");
    let turn = world.paused("", &format!("{}{}echo b > b", edit("a", 3, "agent"), edit("a", 25, "clean")), "");
    world.save(&[(3, "person"), (12, "kept")]);
    assert_eq!(turn.resume(3)["phase"], "waiting_for_save");
    world
}

fn merged(third: &str) -> String {
    lines(&[(3, third), (12, "kept"), (25, "clean")])
}

#[test]
fn retry_lands_once_the_conflict_is_gone_and_alters_no_revision() {
    let world = conflict();
    let original = world.text("diff t1");
    assert_eq!(world.exits(3, "retry t1")["state"], "held");
    world.save(&[(12, "kept")]);
    let turn = world.json("retry t1");
    assert_eq!((&turn["state"], listed(&turn["revisions"], "rev")), (&json!("applied"), "t1.r2 t1.r3".into()));
    assert_eq!((world.read("a"), world.text("cat t1.r3 a")), (merged("agent"), merged("agent")));
    assert_eq!((world.text("diff t1"), world.text("diff t1.base t1.r1")), (original.clone(), original));
    assert_eq!(world.error(2, "cat t1.r4 a"), "not_found");
}

#[test]
fn retry_keeps_to_what_was_asked_for() {
    let world = World::new("touch a");
    world.turn_with(0, "--review", "rm a");
    assert_eq!(reasons(&world.exits(3, "retry t1")), "requested delete");
    assert_eq!(world.json("retry t1 --yes")["state"], "applied");
    world.turn_with(1, "", "touch b; false");
    assert_eq!(world.error(2, "retry t2"), "invalid_state");
}

#[test]
fn a_side_counts_only_in_the_conflicting_hunks() {
    let world = conflict();
    world.json("resolve t1 a --mine");
    let plan = world.json("plan accept");
    let turn = world.json("resolve t1 a --theirs");
    assert_eq!(
        (&turn["phase"], reasons(&turn), world.exists("b")),
        (&json!("waiting_for_review"), String::new(), false)
    );
    assert_eq!((world.text("cat t1.r2 a"), world.text("cat t1.r3 a")), (merged("person"), merged("agent")));
    assert_eq!(world.error(3, &format!("apply {}", id(&plan))), "stale");
    world.sh(&format!("$NS {EVERYTHING}; $NS daemon stop; $NS accept"));
    assert_eq!((world.read("a"), world.read("b")), (merged("agent"), "b\n".into()));
    world.json("undo");
    assert_eq!(world.read("a"), lines(&[(3, "person"), (12, "kept")]));
}

#[test]
fn whole_files_can_be_chosen_too() {
    let world = World::new("echo 1 | tee deleted mine binary; printf '\\0' >> binary");
    let turn = world.paused("--yes", "rm deleted; echo turn | tee -a mine binary new", "");
    world.sh("rm mine; echo person | tee -a deleted binary new");
    turn.resume(3);
    world.sh("for path in deleted binary; do $NS resolve t1 $path --theirs; done; $NS resolve t1 mine --mine
        echo both | $NS resolve t1 new --from /dev/stdin; $NS accept");
    assert_eq!(world.sh("ls | xargs; cat new binary"), "binary new\nboth\n1\n\0turn\n");
}

#[test]
fn distant_edits_merge_in_a_long_file_and_in_one_that_is_not_utf8() {
    let world = World::new(r"seq 120000 > long; printf '1\n2\n3\ncaf\351\r\n5\n6\n7\n' > latin");
    let turn = world.paused("--yes", "sed -i '1s/.*/first/; $s/.*/last/' long latin", "");
    world.sh("sed -i 60000s/.*/person/ long; sed -i 3s/.*/person/ latin");
    assert_eq!(turn.resume(0)["state"], "applied");
    assert_eq!(world.sh("grep -ah '^[a-z]*$' long latin | xargs"), "first person last first person last\n");
}

#[test]
fn a_side_that_can_only_be_taken_whole_is_reported_before_and_after_the_choice() {
    for (setup, agent, person, cause) in [
        ("seq 120000 > f", "tac f > g; mv g f", "sed -i 9s/.*/person/ f", "too_different"),
        ("seq 9 > f", "seq 400000 >> f", "sed -i 1s/.*/person/ f", "large"),
        ("seq 9 > f", "sed -i 1s/.*/agent/ f", r"printf '\0' >> f", "binary"),
        ("seq 9 > f", "rm f", "echo person >> f", "not_a_file"),
        ("", "echo agent > f", "echo person > f", "no_base"),
    ] {
        let world = World::new(setup);
        let turn = world.paused("", agent, "");
        world.sh(person);
        let report = |taken: Option<&str>| json!([{ "path": "f", "cause": cause, "taken": taken }]);
        assert_eq!(turn.resume(3)["whole_files"], report(None));
        assert!(world.text("show t1").contains("--mine or --theirs takes that side's whole file"));
        assert_eq!(world.rpc().here("turn.conflict", json!({ "turn": "t1", "path": "f" }))["unmergeable"], cause);
        assert!(world.text("resolve t1 f --theirs").contains("the turn's whole file is taken"));
        assert_eq!(world.json("resolve t1 f --mine")["whole_files"], report(Some("mine")));
        assert_eq!(world.exits(0, "resolve t1 f --from /dev/null")["whole_files"], json!(null));
    }
    assert_eq!(conflict().json("resolve t1 a --theirs")["whole_files"], json!(null));
}

#[test]
fn a_conflict_is_given_as_regions_and_a_void_resolution_can_still_be_read() {
    let world = conflict();
    let mut rpc = world.rpc();
    let (turn, file) = (json!({ "turn": "t1" }), json!({ "turn": "t1", "path": "a" }));
    let regions = rpc.here("turn.conflict", file.clone())["regions"].take();
    assert_eq!(listed(&regions, "kind"), "merged conflict merged");
    assert_eq!(regions[1], json!({ "kind": "conflict", "base": "line 3\n", "mine": "person\n", "theirs": "agent\n" }));

    world.json("resolve t1 a --theirs");
    let resolved_for = world.read("a");
    assert_eq!(rpc.here("turn.resolutions", turn.clone()), json!({ "current": ["a"], "outdated": [] }));
    assert_eq!(rpc.here("turn.conflict", file.clone())["outdated"], json!(null));
    world.save(&[(3, "person"), (12, "kept"), (18, "later")]);
    assert_eq!(rpc.here("turn.resolutions", turn), json!({ "current": [], "outdated": ["a"] }));
    assert_eq!(
        rpc.here("turn.conflict", file)["outdated"],
        json!({ "mine": resolved_for, "resolved": merged("agent") })
    );
}

#[test]
fn a_resolution_is_void_once_the_file_changes_anywhere() {
    let world = conflict();
    world.json("resolve t1 a --theirs");
    world.save(&[(3, "person"), (12, "kept"), (18, "later")]);
    assert_eq!(reasons(&world.exits(3, "accept")), "conflict");
    assert_eq!(world.error(2, "resolve t1 other --mine"), "not_found");
    for words in ["resolve t1 a --from missing", "resolve t1 a", "resolve t1 a --mine --theirs"] {
        assert_eq!(world.error(2, words), "usage");
    }
}

#[test]
fn hunks_and_paths_can_be_left_out() {
    let world = conflict();
    assert_eq!(world.error(2, "accept --exclude a:3"), "not_found");
    world.json("accept --exclude a:1 --exclude b:1");
    assert_eq!((world.read("a"), world.exists("b")), (merged("person"), false));
    let turn = world.json("show t1");
    assert_eq!(
        (listed(&turn["revisions"], "cause"), listed(&turn["revisions"][0]["paths"], "")),
        ("exclude".into(), "a b".into())
    );
    assert_eq!((world.text("cat t1.r2 a"), world.text("cat t1.result b")), (merged("person"), "b\n".into()));

    world.turn_with(0, "--review", "echo x >> a; echo x > a:1");
    world.json("accept --exclude a:1");
    assert!(world.read("a").ends_with("x\n") && !world.exists("a:1"));

    world.turn_with(0, "--review", "echo y >> a; echo y > a:1");
    assert_eq!(world.error(2, "accept --exclude-hunk a"), "usage");
    assert_eq!(world.error(2, "accept --exclude-hunk other:1"), "not_found");
    world.json("accept --exclude-hunk a:1");
    assert!(world.read("a").ends_with("x\n") && world.exists("a:1"));
}

#[test]
fn the_merge_tool_works_on_copies_and_nothing_typed_is_lost() {
    let mut world = conflict();
    world.env.insert("TMPDIR", world.base.clone());
    let tool = |script: &str| {
        world.configure(&format!("merge.tool = ['sh', '-ec', '{script}', 'sh', '{{merged}}', '{{theirs}}']"))
    };
    let kept = |error: serde_json::Value| {
        let hint = error["error"]["hint"].as_str().unwrap();
        std::fs::read_to_string(hint.split([' ', ';']).find(|word| word.starts_with('/')).unwrap()).unwrap()
    };

    tool("echo typed >> $1");
    let left = kept(world.exits(3, "resolve t1 a --tool"));
    assert!(
        left.contains("<<<<<<< mine\nperson\n||||||| base\nline 3\n=======\nagent\n>>>>>>> theirs\n")
            && left.ends_with("typed\n")
    );
    tool("echo typed > $1; echo saved >> a");
    assert_eq!(kept(world.exits(3, "resolve t1 a --tool")), "typed\n");
    assert!(!world.read("a").contains("<<<"));
    tool("cp $2 $1");
    world.json("resolve t1 a --tool");
    assert_eq!(world.text("cat t1.r2 a"), world.text("cat t1.result a"));

    world.configure("");
    world.sh(r#"EDITOR="sed -i '/^[<>|=]/d'" $NS resolve t1 a --tool"#);
    assert!(world.text("cat t1.r3 a").contains("person\nline 3\nagent\n"));
    world.sh(r#"git config --global merge.tool own; git config --global mergetool.own.cmd 'cp "$LOCAL" "$MERGED"'
        git config --global mergetool.own.trustExitCode true; $NS resolve t1 a --tool"#);
    assert_eq!(world.text("cat t1.r4 a"), world.read("a"));
}

#[test]
fn the_merge_tool_says_when_it_starts_from_one_whole_side() {
    let world = World::new(r"printf '\0' > binary");
    let turn = world.paused("", "echo agent >> binary", "");
    world.sh("echo person >> binary");
    turn.resume(3);
    world.configure("merge.tool = ['true']");
    assert!(world.sh("$NS resolve t1 binary --tool 2>&1").contains("starts from your whole file"));
}

#[test]
fn a_turn_that_continues_another_carries_its_conflict_until_it_writes_the_file() {
    let world = conflict();
    world.write("meanwhile", "m\n");
    let second = world.paused("--on t1", "grep -q person a; test -z \"$(grep clean a)\"; cat b meanwhile > c", "");
    assert_eq!(
        (world.exits(3, "accept t1")["state"].take(), world.error(3, "reject t1")),
        (json!("blocked"), json!("thread_busy"))
    );
    let second = second.resume(3);
    assert_eq!((changes(&second), reasons(&second)), ("modify a, create b, create c".into(), "conflict".into()));
    assert!(world.text("diff t2").contains("+agent"));
    assert_eq!(
        (world.json("show t1")["state"].take(), world.error(125, "run --on t1 true")),
        (json!("superseded"), json!("invalid_state"))
    );

    world.sh(&format!("$NS {EVERYTHING}; $NS daemon stop"));
    assert_eq!(world.turn_with(0, "--on t2", &edit("a", 3, "both"))["continues"], "t2");
    assert_eq!((world.read("a"), world.read("c")), (lines(&[(3, "both"), (12, "kept")]), "b\nm\n".into()));
    assert_eq!(world.output("ls | xargs"), "a b c meanwhile\n");
}

#[test]
fn carried_changes_of_every_kind_survive_a_crash_and_a_false_start() {
    let world = World::with_git("mkdir old; echo 1 > old/file; echo out > .gitignore; touch tool");
    world.turn_with(
        1,
        "--include out",
        "mv old new; ln -s new link; chmod +x tool; mkdir empty; echo built > out; false",
    );
    assert_eq!(world.error(125, "run --on t1 --allow /missing true"), "usage");
    assert_eq!(listed(&world.json("log")["turns"], "phase"), "draft");

    let second =
        world.paused("--on t1", "test -x tool -a ! -e old; git status -s >&2; cat link/file > copy; sync copy", "");
    kill(world.daemon());
    second.resume(1);
    assert_eq!(listed(&world.json("log")["turns"], "state"), "draft superseded");
    world.json("accept");
    assert_eq!(world.sh("ls -F | xargs; cat copy out"), "copy empty/ link@ new/ out tool*\n1\nbuilt\n");
}

#[test]
fn with_an_editor_bound_a_save_wakes_the_merge_and_unsaved_text_is_not_written_under() {
    let world = conflict();
    let mut editor = world.rpc();
    editor.here("editor.bind", json!({ "unsaved": ["b", "/elsewhere"] }));
    world.save(&[(12, "kept")]);
    assert_eq!(reasons(&world.reach("t1", "waiting_for_editor")), "editor");
    assert_eq!(reasons(&world.exits(3, "accept")), "editor");
    editor.here("editor.bind", json!({ "unsaved": [] }));
    world.reach("t1", "applied");
    assert_eq!(world.read("a"), merged("agent"));

    let plan = world.json("plan undo");
    editor.here("editor.bind", json!({ "unsaved": ["a"] }));
    assert_eq!(world.error(3, &format!("apply {}", id(&plan))), "stale");
    drop(editor);
    wait_until(|| world.command(binary()).arg("undo").output().unwrap().status.success());
}
