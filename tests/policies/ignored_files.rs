//! Small ignored settings files, and bringing other scratch over.

use serde_json::json;

use super::{EVERYDAY, printed, warning_codes};
use crate::support::*;

fn project() -> World {
    World::new("printf '.env*\\n*.db\\n*.local*\\n' > .gitignore; cp ../lines .env")
}

#[test]
fn they_land_as_ordinary_changes_and_an_undo_reaches_the_thread() {
    let world = project();
    let script = format!(
        "{}mkdir app; echo 1 > app/a.local.json; echo 1 > dev.db; seq 300000 > big.local",
        edit(".env", 3, "x")
    );
    let turn = world.turn_with(0, EVERYDAY, &script);
    assert_eq!(
        (changes(&turn), listed(&turn["scratch"], "")),
        ("modify .env, create app/a.local.json".into(), "big.local dev.db".into())
    );
    assert_eq!(world.read(".env"), lines(&[(3, "x")]));
    world.json("undo");
    assert_eq!(printed(&world, 0, EVERYDAY, "sed -n 3p .env; ls"), "line 3\nbig.local\ndev.db\nt2 no change\n");
}

#[test]
fn one_that_no_turn_changes_is_never_stored() {
    let world = project();
    world.write(".env", "TOKEN=only-in-this-file\n");
    world.turn_with(0, EVERYDAY, "cat .env > /dev/null; touch a");
    let hash = neuron_model::BlobId::of(b"TOKEN=only-in-this-file\n").0;
    world.json("daemon stop");
    for pack in std::fs::read_dir(world.base.join("store/packs")).unwrap() {
        assert!(!std::fs::read(pack.unwrap().path()).unwrap().windows(32).any(|bytes| bytes == hash));
    }
}

#[test]
fn one_that_the_person_has_changed_is_merged_or_stays_scratch_and_holds_nothing() {
    for (line, is_held) in [(20, false), (3, false), (20, true), (3, true)] {
        let world = project();
        let flags = format!("{EVERYDAY} {}", if is_held { "--review" } else { "" });
        let running = world.paused(&flags, &format!("{}touch a", edit(".env", 3, "turn")), "true");
        let save = || world.write(".env", lines(&[(line, "person")]));
        let outcome = if is_held {
            running.resume(0);
            save();
            world.json("accept")
        } else {
            save();
            running.resume(0)
        };
        let expected = if line == 3 { lines(&[(3, "person")]) } else { lines(&[(3, "turn"), (20, "person")]) };
        assert_eq!((world.read(".env"), world.exists("a")), (expected, true), "{line} {is_held}");
        assert_eq!(warning_codes(&outcome), if line == 3 { "stays_scratch" } else { "" });
    }
}

#[test]
fn a_turn_that_changed_only_ignored_files_says_so_and_one_command_brings_them_over_later() {
    let world = project();
    let said = printed(&world, 0, "", "echo rows > dev.db");
    assert!(!said.contains("no change") && said.contains("accept t1 --include=dev.db"), "{said}");
    world.turn("touch a");
    assert_eq!(world.json("accept t1 --include=dev.db")["paths"], json!(["dev.db"]));
    assert_eq!(warning_codes(&world.turn("true")), "");
    world.json("undo");
    assert!(!world.exists("dev.db") && world.exists("a"));
}

#[test]
fn an_ignored_file_is_brought_over_while_its_agent_waits_for_a_prompt() {
    let world = World::with_agent("echo dev.db > .gitignore");
    let mut agent = world.agent("");
    agent.prompt("echo rows > dev.db");
    world.json("accept t1 --include=dev.db");
    assert_eq!(world.read("dev.db"), "rows\n");
    assert!(!agent.prompt("grep rows dev.db").contains("dropped"));
    agent.start("goes on");
    assert_eq!(world.error(3, "accept t1 --include=dev.db"), "thread_busy");
}
