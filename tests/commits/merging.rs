//! Merges follow renames and git's attributes, and hand a conflict to a driver or a package manager.

use super::*;

#[test]
fn an_edit_follows_a_rename_on_either_side_and_is_undone_there() {
    let [agent, person] = [(3, "agent"), (20, "person")];
    let rename = |(line, text)| format!("mkdir d; mv a d/c; {}", edit("d/c", line, text));
    for (script, meanwhile) in [
        (rename(agent), edit("a", 20, "person")),
        (edit("a", 3, "agent"), rename(person)),
        (rename(agent), rename(person)),
    ] {
        let world = World::new("cp ../lines a");
        let turn = world.paused("--yes", &script, "");
        world.sh(&meanwhile);
        let before = world.picture();
        turn.resume(0);
        assert_eq!((world.exists("a"), world.read("d/c")), (false, lines(&[agent, person])), "{script}");
        world.json("undo");
        assert!(world.picture() == before, "{script}");
    }
}

#[test]
fn undoing_a_rename_takes_later_edits_along() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, "--yes", "mv a c");
    world.sh(&format!("{}$NS undo --merge", edit("c", 20, "person")));
    assert_eq!((world.exists("c"), world.read("a")), (false, lines(&[(20, "person")])));
}

#[test]
fn a_conflict_across_a_rename_is_resolved_to_one_file() {
    let both = |path, text, line| format!("{}{}", edit(path, 3, text), edit(path, line, text));
    for (script, meanwhile, conflicting) in [
        (format!("mv a c; {}", both("c", "agent", 9)), both("a", "person", 20), "a"),
        (both("a", "agent", 9), format!("mv a c; {}", both("c", "person", 20)), "c"),
    ] {
        let world = World::new("cp ../lines a");
        let turn = world.paused("--yes", &script, "");
        world.sh(&meanwhile);
        turn.resume(3);
        world.sh(&format!("$NS resolve t1 {conflicting} --mine; $NS accept"));
        assert_eq!(
            (world.exists("a"), world.read("c")),
            (false, lines(&[(3, "person"), (9, "agent"), (20, "person")])),
            "{script}"
        );
    }
}

#[test]
fn distant_edits_merge_as_bytes_in_any_encoding() {
    // In GB18030, a character's later bytes may be those of ASCII.
    for odd in [&b"caf\xe9\n"[..], b"\x81\x5c\x81\x30\x81\x30\n", b"crlf\r\n"] {
        let world = World::new("");
        world.write("a", [lines(&[]).as_bytes(), odd].concat());
        let turn = world.paused(EVERYDAY, &edit("a", 3, "agent"), "");
        world.sh(&edit("a", 20, "person"));
        turn.resume(0);
        assert_eq!(
            std::fs::read(world.project.join("a")).unwrap(),
            [lines(&[(3, "agent"), (20, "person")]).as_bytes(), odd].concat()
        );
    }
}

#[test]
fn the_bases_attributes_say_how_a_file_is_merged() {
    let world = World::new(
        "mkdir d; echo '*.txt merge=union' > .gitattributes; echo 'fixed.txt binary' > d/.gitattributes; echo old > d/news.txt; cp ../lines d/fixed.txt",
    );
    let turn = world.paused(
        "",
        &format!("echo agent >> d/news.txt; : > d/.gitattributes; {}", edit("d/fixed.txt", 3, "agent")),
        "",
    );
    world.sh(&format!("echo person >> d/news.txt; {}", edit("d/fixed.txt", 20, "person")));
    let turn = turn.resume(3);
    assert_eq!(
        (listed(&turn["reasons"], "path"), &turn["whole_files"][0]["cause"]),
        ("d/fixed.txt".into(), &"attribute".into())
    );
    world.sh("$NS resolve t1 d/fixed.txt --theirs; $NS accept");
    assert_eq!(
        (world.read("d/news.txt"), world.read("d/fixed.txt")),
        ("old\nperson\nagent\n".into(), lines(&[(3, "agent")]))
    );
}

#[test]
fn a_merge_driver_runs_behind_the_boundary_and_its_result_is_held() {
    let world = World::with_git(
        "echo '* merge=own' > .gitattributes; echo base > 'a b'; echo 'cat $3 $1 >> $2; echo $4 >> $2; touch ~/ran || true' > driver",
    );
    world.sh("git config merge.own.driver 'sh driver %O %A %B %P'");
    let turn = world.paused("--yes", "echo agent > 'a b'; echo 'exit 1' > driver", "");
    world.write("a b", "person\n");
    let turn = turn.resume(3);
    assert!(reasons(&turn).contains("merge_driver") && !reasons(&turn).contains("conflict"), "{turn}");
    assert_eq!(world.read("a b"), "person\n");
    world.json("accept");
    assert_eq!((world.read("a b"), world.home.join("ran").exists()), ("person\nagent\nbase\na b\n".into(), false));
}

/// A project whose `npm` makes a lockfile that is a copy of the manifest.
fn with_npm(mut world: World) -> World {
    world.sh("mkdir web ~/npm; cp ../lines web/package.json; cp ../lines web/package-lock.json
        printf '#!/bin/sh\\n{ cat package.json; echo locked; } > package-lock.json\\n' > ~/script; install ~/script ~/npm/npm");
    world.env.insert("PATH", format!("{}/npm:{}", world.home.display(), world.env["PATH"].display()).into());
    world
}

#[test]
fn a_lockfile_is_never_merged_as_text_and_is_made_again_in_a_continuing_turn() {
    let add = |line, text| edit("web/package.json web/package-lock.json", line, text).trim().to_owned();
    let expected = lines(&[(3, "agent"), (20, "person")]) + "locked\n";

    let world = with_npm(World::new(""));
    let turn = world.paused("", &add(3, "agent"), "");
    world.sh(&add(20, "person"));
    assert_eq!(turn.resume(3)["resolvers"][0]["command"], "npm install");
    assert!(world.text("show t1").contains("run --on t1 -- npm install"));

    let world = with_npm(World::with_agent(""));
    let mut agent = world.agent(EVERYDAY);
    agent.start("add a package");
    agent.sh(&add(3, "agent"));
    world.sh(&add(20, "person"));
    agent.stop();
    assert_eq!(
        (world.read("web/package-lock.json"), agent.sh("cat web/package-lock.json")),
        (expected.clone(), expected)
    );
    assert_eq!(
        (world.json("show t1")["state"].take(), world.json("show t2")["message"].take()),
        ("superseded".into(), "add a package".into())
    );
    agent.quit();
}
