//! What people and programs read.

use crate::support::*;

#[test]
fn a_diff_is_a_patch_that_git_applies() {
    let world = World::with_git(
        r#"cp ../lines a; printf 'no newline' > b; printf 'crlf\r\n' > c; echo moved > old; echo x | tee gone kind mode 'with space'
        head -c 100K /dev/urandom > binary; cp binary dead; echo 1 >> dead; touch empty; ln -s a link; mkdir d; echo y > d/y"#,
    );
    world.turn_with(
        0,
        "--review",
        &format!(
            r#"{}{}printf ' still' >> b; printf 'more\r\n' >> c; mv old 'new "one"'; rm gone dead empty kind; ln -s b kind; chmod +x mode
            echo z >> 'with space'; echo z >> binary; touch blank; ln -sf b link; rm -r d; echo file > d; printf 'caf\351\n' > "$(printf '\351')""#,
            edit("a", 1, "first"),
            edit("a", 20, "later")
        ),
    );
    world.sh("cp -a . ../copy; $NS diff t1 > ../patch; $NS accept; cd ../copy; git apply ../patch");
    assert_eq!(picture(&world.home.join("copy")), world.picture());
    for same in [
        "o1",
        "t1.base",
        "t1.base t1.result",
        "o1.before o1.after",
        "o1.before",
        world.json("show o1")["plan"].as_str().unwrap(),
    ] {
        world.sh(&format!("$NS diff {same} | cmp - ../patch"));
    }
    assert!(world.json("diff t1")["patch"].as_str().unwrap().contains("+later\n"));
}

#[test]
fn the_summary_never_hides_a_deletion_and_names_the_next_command() {
    let world = World::new("echo z > zzz");
    let said = World::finish(&mut world.run("", "for n in $(seq 40); do echo $n > f$n; done; rm zzz"), 3);
    let summary = String::from_utf8(said.stderr).unwrap();
    let expected = ["t1 held: 40 created, 1 deleted", "D zzz", "deletes: zzz", "neuron-store accept t1"];
    assert!(
        said.stdout.is_empty() && summary.lines().count() < 20 && expected.iter().all(|words| summary.contains(words)),
        "{summary}"
    );
}

#[test]
fn a_plan_is_an_impact_sheet() {
    let world = World::new("cp ../lines a");
    world.turn(&(edit("a", 3, "agent") + "seq 5 > new"));
    let sheet = world.text("plan undo");
    assert!(
        ["to take back t1: 2 paths (1 deleted), +1 -6 lines", "M a  +1 -1", "D new", "neuron-store apply"]
            .iter()
            .all(|words| sheet.contains(words)),
        "{sheet}"
    );
    let action = world.json("plan undo")["actions"][1].take();
    let hash = neuron_model::BlobId::of(b"1\n2\n3\n4\n5\n").to_string();
    assert!(
        action["expected"]["type"] == "file" && action["expected"]["hash"] == hash && action["target"].is_null(),
        "{action}"
    );
    world.write("a", "person");
    let sheet = String::from_utf8(world.raw(3, "plan undo").stdout).unwrap();
    assert!(sheet.contains("changed since by you: a") && sheet.contains("--merge"), "{sheet}");
}

#[test]
fn names_and_messages_cannot_drive_the_terminal() {
    let world = World::new("");
    let said = world.sh(
        r#"bad=$(printf 'x\033[2J\r\302\233'); exec 2>&1
        $NS run -m "$bad" --review -- sh -c 'echo 1 > "$0"' "$bad"
        $NS status; $NS log; $NS show t1; $NS plan accept; $NS accept; $NS snapshot -m "$bad"; $NS cat s1 "$bad$bad" || $NS show "$bad" || true
        $NS reject t1 "$bad" || $NS "$bad" || $NS -C "$bad" status || $NS run -- "$bad" || $NS --thread "$bad" status || true
        $NS log "$bad"; $NS undo; $NS show o1; $NS export s1 "../$bad"; $NS purge "$bad" --yes; mkdir "../$bad/.git"; cd "../$bad"
        $NS run -- sh -c 'echo "$0" > .gitignore; echo 1 > "$0"' "y$bad"; $NS scratch list; $NS projects; $NS du; $NS forget --yes"#,
    );
    assert!(said.contains("x\\u{1b}[2J") && !said.chars().any(|c| c.is_control() && c != '\n'), "{said}");

    let printed = world.text("--json show t1");
    assert!(!printed.trim_end().contains(char::is_control), "{printed:?}");
    assert_eq!(world.json("show t1")["message"], "x\x1b[2J\r\u{9b}");
}

#[test]
fn show_and_diff_default_to_the_threads_newest_turn() {
    let world = World::new("");
    assert_eq!([world.error(2, "show"), world.error(2, "diff")], ["not_found"; 2]);
    world.turn("echo 1 > a");
    world.turn("echo 2 > a");
    world.turn_with(0, "--thread other", "echo 1 > b");
    assert_eq!([id(&world.json("show")), id(&world.json("show --thread other"))], ["t2", "t3"]);
    assert_eq!(world.text("diff"), world.text("diff t2"));
}

#[test]
fn the_log_filters_by_thread_path_and_number() {
    let world = World::new("mkdir d");
    world.turn("echo 1 > d/a");
    world.turn_with(0, "--thread other", "echo 1 > b");
    world.turn_with(0, "--yes", "mv d/a c");
    let ids = |words: &str| {
        let log = world.json(words);
        format!("{} {}", listed(&log["turns"], "id"), listed(&log["operations"], "id"))
    };
    assert_eq!(
        [ids("log -n 2"), ids("log --thread other"), ids("-C d log a")],
        ["t3 t2 o3 o2", "t2 o2", "t3 t1 o3 o1"]
    );
}

#[test]
fn every_command_has_help_with_an_example() {
    let world = World::new("");
    let commands = super::top_level_commands(&world).into_iter().filter(|name| name != "help");
    let (mut waiting, mut seen) = (Vec::from_iter(commands.map(|name| name + " ")), 0);
    while let Some(command) = waiting.pop() {
        let help = world.text(&format!("{command}--help"));
        assert!(help.contains("Example") && help.contains("--json"), "{command}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
        waiting.extend(names.filter(|name| *name != "help").map(|name| format!("{command}{name} ")));
        seen += 1;
    }
    assert!(seen > 30);
}
