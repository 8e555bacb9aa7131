//! Scratch is dropped only with a word, and a rejection takes back only its own turn's writes.

use super::{printed, warning_codes};
use crate::support::*;

const LIST: &str = "find out .env -type f -printf '%p %m ' -exec cat {} \\; -o -printf '%p %l\\n' 2>/dev/null | sort";

fn project() -> World {
    World::new(
        "printf 'out\\n.env\\n' > .gitignore; mkdir -p out/d; for f in kept changed deleted d/f; do echo host > out/$f; done",
    )
}

/// Holds a turn that runs `script`, and rejects it.
fn reject(world: &World, script: &str) -> serde_json::Value {
    let turn = world.turn_with(0, "--review", &format!("{script}; echo x >> tracked"));
    world.json(&format!("reject {}", id(&turn)))
}

#[test]
fn reject_puts_the_scratch_back_as_the_turn_found_it() {
    let earlier = "echo 1 > out/changed; rm out/deleted; echo 1 > out/new; mkdir out/e; echo 1 > out/e/f; ln -s x out/l; echo 1 > .env";
    let world = project();
    world.turn(earlier);
    let before = world.output(LIST);
    for script in [
        "echo 2 > out/more; echo 2 > out/kept; rm out/d/f",
        "echo 2 >> out/changed; echo 2 > out/deleted; chmod 600 out/new; rm out/l; echo 2 > .env",
        "mv out/e out/moved; rm -r out/d; echo file > out/d",
        "rm -r out .env",
        "rm -r out; mkdir out; echo 2 > out/new",
    ] {
        assert_eq!(warning_codes(&reject(&world, script)), "", "{script}");
        if script.contains("chmod") {
            world.sh("$NS gc --keep-days 0 --keep-last 5; $NS daemon stop");
        }
        let said = printed(&world, 0, "", LIST);
        assert_eq!(said.split_once("\nt").unwrap().0, before.trim_end(), "{script}");
        assert!(!said.contains("Warning"), "{said}");
    }
    world.json("daemon stop");
    assert_eq!(world.output(LIST), before);
}

#[test]
fn reject_leaves_a_later_turns_writes_and_takes_those_of_the_turns_that_it_superseded() {
    let world = project();
    world.turn("echo 0 > out/first");
    world.turn_with(1, "", "echo 1 > out/draft; echo 1 > out/both; touch a; false");
    world.turn("echo 2 > out/both");
    world.json("reject t2");
    assert_eq!(world.output("cat out/both; ls out | xargs"), "2\nboth changed d deleted first kept\n");

    world.turn_with(0, "--review", "echo 3 > out/held; touch a");
    world.turn_with(0, "--review --on t5", "echo 4 > out/on-top; echo 4 > out/held");
    world.json("reject t6");
    assert_eq!(world.output("ls out | xargs"), "both changed d deleted first kept\n");
}

#[test]
fn reject_puts_back_large_and_moved_files() {
    let world = project();
    world.sh("mkdir src; echo tracked > src/f");
    world.turn("echo small > out/log");
    let earlier = "seq 100000 > out/large; seq 90000 >> out/log; mv out/d out/e; mv out/kept out/k; mv src out/src";
    world.turn_with(0, "--yes", earlier);
    let list = "find out -type f -printf '%p %m ' -exec sh -c 'md5sum < $0' {} \\; | sort; stat -c %y out/l*";
    let before = world.output(list);
    let overwrite =
        "echo x | dd of=out/large conv=notrunc status=none; echo x | dd of=out/log conv=notrunc status=none";
    for script in
        ["echo more | tee -a out/large >> out/log", overwrite, "truncate -s 9 out/large; : > out/log", "rm -r out"]
    {
        world.turn_with(0, "--review", &format!("{script}; echo x >> tracked"));
        let on_top = format!("--review --on {}", id(&world.json("status")["pending"][0]));
        let turn = world.turn_with(0, &on_top, &format!("mkdir -p out; {overwrite}"));
        world.sh("$NS gc; $NS daemon stop");
        assert_eq!(warning_codes(&world.json(&format!("reject {}", id(&turn)))), "", "{script}");
        assert_eq!(world.output(list), before, "{script}");
    }
    world.turn("rm -r out");
    assert_eq!(world.sh("$NS gc >/dev/null; find $NEURON_STORE_HOME/views -type f -size +100k"), "");
}

#[test]
fn scratch_is_dropped_whole_and_with_a_word_if_an_earlier_version_is_lost() {
    let world = project();
    world.turn("seq 200000 > out/large; echo 1 > .env");
    reject(&world, "echo 2 > out/large");
    world.sh("rm $NEURON_STORE_HOME/views/*/*/kept/*");
    let turn = world.turn("test \"$(cat .env; ls out)\" = \"$(printf '%s\\n' 1 changed d deleted kept)\"");
    assert_eq!(
        (warning_codes(&turn), listed(&turn["warnings"][0]["paths"], "")),
        ("scratch_dropped".into(), "out".into())
    );
}

#[test]
fn scratch_that_is_dropped_outside_the_project_is_announced_once() {
    let world = World::new("echo 0 > ../history");
    let everyday = |script| world.turn_with(0, "--policy everyday", script);
    everyday("echo agent | tee ~/history > ~/note");
    assert_eq!(warning_codes(&everyday("test -e ~/note")), "");
    world.write("../history", "person\n");
    let message = everyday("test ! -e ~/note")["warnings"][0]["message"].to_string();
    assert!(message.contains(&format!("wrote in {},", world.home.display())), "{message}");
    assert_eq!(warning_codes(&everyday("true")), "");
}

#[test]
fn the_next_turn_and_its_agent_hear_of_scratch_that_a_save_or_a_collection_dropped() {
    let world = World::with_agent("echo .env > .gitignore; echo 0 > .env");
    let mut agent = world.agent("");
    assert!(agent.prompt("echo agent > .env").contains("changed only ignored files"));
    world.write(".env", "person\n");
    let said = agent.prompt("true");
    assert!(said.contains("wrote to .env has been dropped") && said.contains("Warning"), "{said}");
    assert!(!agent.prompt("echo again > .env").contains("dropped"));
    agent.quit();

    world.configure("retention.scratch_days = 0");
    world.json("gc");
    assert_eq!(listed(&world.turn("true")["warnings"][0]["paths"], ""), ".env");
}

#[test]
fn processes_that_end_with_the_turn_are_named() {
    let world = World::new("cp /bin/sleep ../a-long-server-name; mkfifo ../gate");
    let script = "~/a-long-server-name 1000 & until grep -q ^a-long /proc/$!/comm; do :; done";
    let said = printed(&world, 0, "", script);
    assert!(said.contains("ended with the command: a-long-server-n\n"), "{said}");
    assert!(!printed(&world, 0, "", "sleep 0 & wait").contains("ended with"));
}

#[test]
fn a_moved_project_says_that_its_scratch_is_gone() {
    let mut world = project();
    world.turn("echo agent > .env");
    world.sh("mv ../project ../moved");
    world.project = world.home.join("moved");
    world.json("projects attach p1");
    assert_eq!(listed(&world.turn("test ! -e .env")["warnings"][0]["paths"], ""), ".env");
}
