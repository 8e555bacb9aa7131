//! Run, capture, publish, undo.

use std::os::unix::fs::MetadataExt;

use rustix::process::{Signal, kill_process, kill_process_group};

use crate::support::*;

#[test]
fn an_edit_lands_undoes_and_redoes_without_git_and_touches_nothing_else() {
    let world = World::new("cp ../lines a; echo same > other");
    let changed_at =
        || world.project.join("other").metadata().map(|about| (about.ctime(), about.ctime_nsec())).unwrap();
    let (before, untouched) = (world.picture(), changed_at());
    let turn = world.turn(&(edit("a", 3, "agent") + "mkdir -p d/e empty; echo new > d/e/b"));
    assert_eq!((&turn["state"], changes(&turn)), (&"applied".into(), "modify a, create d/e/b, create empty".into()));
    assert_eq!(world.read("a"), lines(&[(3, "agent")]));
    let after = world.picture();
    assert_eq!(world.json("undo")["state"], "committed");
    assert_eq!((world.picture(), world.json("show t1")["state"].take()), (before, "reverted".into()));
    assert_eq!(world.json("undo")["state"], "empty");
    world.json("redo");
    assert_eq!((world.picture(), changed_at()), (after, untouched));
}

#[test]
fn the_command_keeps_its_streams_directory_environment_and_status() {
    let world = World::with_git("mkdir sub; echo x > sub/x");
    let said = world
        .sh("cd sub; echo in | GREETING=hello $NS run -- sh -c 'cat; pwd -P; echo $GREETING $PWD; stat -f -c %t .'");
    let sub = world.project.join("sub");
    assert_eq!(said, format!("in\n{0}\nhello {0}\n65735546\n", sub.display()));
    assert_eq!(world.sh("$NS -C sub run -- cat x; $NS run -- yes | head -n 1"), "x\ny\n");
    assert_eq!(
        world.sh("{ read a; $NS run -- sh -c 'read b; echo $b'; read c; echo $c; } < ../lines"),
        "line 2\nline 3\n"
    );
    assert_eq!(world.sh("bash -c '$NS run -- cat <(echo substituted)'"), "substituted\n");
    assert_eq!(world.turn_with(137, "", "kill -9 $$")["exit_code"], 137);
}

#[test]
fn neither_side_sees_the_other_and_the_view_holds_uncommitted_work() {
    let world = World::with_git("echo committed > mine; echo old > theirs");
    world.sh("echo saved > mine; echo untracked > loose");
    let turn = world.paused("", "echo agent > theirs", "cat mine loose > seen; test ! -e later");
    assert_eq!(world.read("theirs"), "old\n");
    world.sh("echo newer > mine; rm loose; touch later");
    assert_eq!(changes(&turn.resume(0)), "create seen, modify theirs");
    assert_eq!(world.read("seen"), "saved\nuntracked\n");
}

#[test]
fn a_kept_mount_shows_each_kind_of_change_made_between_turns() {
    let world = World::new("mkdir d e; echo one | tee same d/x gone kind mode >/dev/null; ln -s same link");
    let look = "test -e new || true; find . -printf '%p %y %m %l\\n' | sort; cat same link";
    world.output(look);
    world.sh("cp -p same ../was; echo two > same; touch -r ../was same; mv d moved; rm gone kind; mkdir kind; touch new e/in");
    world.sh("chmod 600 mode; ln -sf mode link");
    assert_eq!(world.output(look), world.sh(look));
}

#[test]
fn writes_that_change_nothing_are_no_change() {
    let world = World::new("echo a > a; mkdir d");
    let turn = world.turn("touch a; cp a t; mv t a; echo x > b; rm b; mv d e; mv e d; mkfifo pipe; echo swap > .a.swp");
    assert_eq!((&turn["state"], changes(&turn)), (&"no_change".into(), String::new()));
}

#[test]
fn a_failed_command_leaves_a_draft_that_blocks_nothing_and_yes_does_not_publish() {
    let world = World::new("");
    let draft = world.turn_with(7, "--yes", "echo half > a; exit 7");
    assert_eq!((&draft["state"], world.exists("a")), (&"draft".into(), false));
    assert_eq!(world.output("ls"), "");
    world.json("accept");
    assert_eq!(world.read("a"), "half\n");
}

#[test]
fn a_signal_reaches_the_command_once_and_lets_it_clean_up() {
    let world = World::new("");
    for (signal, to_group, status) in [(Signal::INT, true, 5), (Signal::INT, false, 5), (Signal::TERM, false, 3)] {
        let turn = world.paused("", "trap 'echo int >> log; exit 5' INT; trap 'echo term >> log; exit 0' TERM", "");
        if to_group { kill_process_group(turn.pid(), signal) } else { kill_process(turn.pid(), signal) }.unwrap();
        let draft = turn.end(Some(status));
        assert_eq!(draft["state"], "draft", "being told to end is not success");
        assert_eq!(world.text(&format!("cat {}.result log", id(&draft))).lines().count(), 1);
    }
    assert!(!world.exists("log"));
}

#[test]
fn names_of_any_bytes_land_and_undo() {
    let world = World::new("");
    let turn = world.turn(
        r#"for name in "$(printf 'caf\351')" "$(printf 'a\nb')" -rf "$(printf %255s x)"; do echo x > "./$name"; done"#,
    );
    assert_eq!((world.picture().len(), &turn["changes"][3]["path_base64"]), (4, &"Y2Fm6Q==".into()));
    assert_eq!(world.sh(r#"$NS cat t1.result "$(printf 'caf\351')""#), "x\n");
    assert_eq!(world.json("undo")["paths_base64"][3], "Y2Fm6Q==");
    assert!(world.picture().is_empty());
}

#[test]
fn a_tree_deeper_than_a_path_can_name_works() {
    let world = World::new("");
    let descend = "import os\nfor _ in range(300):\n    os.makedirs('d' * 20, exist_ok=True); os.chdir('d' * 20)\n";
    assert_eq!(world.python("", &format!("{descend}open('f', 'w').write('deep')"))["state"], "applied");
    assert_eq!(world.python("", &format!("{descend}assert open('f').read() == 'deep'"))["state"], "no_change");
    world.json("undo");
    assert!(world.picture().is_empty());
}

#[test]
fn the_project_is_the_nearest_repository_or_known_directory_and_looking_makes_none() {
    let mut world = World::new("mkdir -p plain/sub repo/.git repo/sub");
    world.sh("$NS status; $NS log; $NS undo; cd plain; $NS snapshot");
    let project = |from: &str| world.json(&format!("-C {from} status"))["project"].as_str().unwrap().to_owned();
    assert!(project("plain/sub").ends_with("/plain") && project("repo/sub").ends_with("/repo"));
    world.sh("mkdir other");
    assert!(project("other").ends_with("/other"));
    world.sh("rm -r plain; mkdir plain");
    world.project.push("plain");
    assert_eq!(world.error(2, "show s1"), "not_found", "another directory has taken the path");
}

#[test]
fn threads_run_side_by_side_and_all_land() {
    let world = World::new("cp ../lines a");
    let places = [2, 8, 14, 20];
    let turns = places.map(|n| world.paused(&format!("--thread job{n}"), &edit("a", n, "agent"), ""));
    assert_eq!(world.error(125, "run --thread job2 -- true"), "thread_busy");
    turns.into_iter().for_each(|turn| drop(turn.resume(0)));
    world.json("undo --thread job8 --merge");
    assert_eq!(world.read("a"), lines(&[(2, "agent"), (14, "agent"), (20, "agent")]));
}

#[test]
fn status_lists_the_newest_drafts_and_counts_the_rest() {
    let world = World::new("for n in $(seq 12); do $NS run -- sh -c \"touch $n; false\" 2>/dev/null || true; done");
    let shown = world.text("status");
    assert!(shown.contains("not listed: 2") && shown.contains("t3 ") && !shown.contains("t2 "), "{shown}");
    assert_eq!(world.json("status")["pending"].as_array().unwrap().len(), 12);
}
