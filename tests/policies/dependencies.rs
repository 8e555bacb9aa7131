//! Dependency directories land with the files that govern them, and never stand in the way of the sources.

use serde_json::json;

use super::{EVERYDAY, printed, warning_codes};
use crate::support::*;

const INSTALL: &str = "echo 2 > package.json; echo 2 > package-lock.json; mkdir node_modules/new
    printf 'a\\0' > node_modules/new/x; ln -s /usr node_modules/link; echo 2 > node_modules/old/x; rm node_modules/old/y";

fn node_project() -> World {
    World::with_git(
        "echo node_modules > .gitignore; echo 1 > package.json; echo 1 > package-lock.json; cp ../lines a
        mkdir -p node_modules/old; echo 1 > node_modules/old/x; echo 1 > node_modules/old/y",
    )
}

#[test]
fn they_land_as_one_line_and_are_undone_redone_and_rewound_with_their_turn() {
    let world = node_project();
    let before = world.picture();
    let turn = world.turn_with(0, EVERYDAY, INSTALL);
    assert_eq!(
        json!([changes(&turn), turn["dependencies"], turn["scratch"], warning_codes(&turn)]),
        json!(["modify package-lock.json, modify package.json", ["node_modules"], [], ""])
    );
    let after = world.picture();
    assert_eq!(world.sh("cat node_modules/old/*; readlink node_modules/link"), "2\n/usr\n");
    for words in ["show o1", "diff o1", "plan undo", "diff t1"] {
        assert!(!world.text(words).contains("node_modules/old"), "{words}");
    }

    world.sh("$NS gc; $NS undo");
    assert!(world.picture() == before);
    let seen = printed(&world, 0, EVERYDAY, "ls node_modules");
    assert!(seen.starts_with("old\n") && !seen.contains("Warning"), "{seen}");
    world.json("reapply t1");
    assert!(world.picture() == after);
    world.json("rewind t1 --yes");
    assert!(world.picture() == before);
}

#[test]
fn a_new_directory_lands_by_itself_and_brings_no_set_id_program() {
    let world = World::new("");
    let script = "mkdir -p .venv/bin; echo '*' > .venv/.gitignore; echo x > .venv/bin/tool; chmod 4755 .venv/bin/tool";
    let turn = world.turn_with(0, EVERYDAY, script);
    assert_eq!(json!([turn["state"], turn["dependencies"], turn["scratch"]]), json!(["applied", [".venv"], []]));
    assert_eq!(world.sh("stat -c %a .venv/bin/tool"), "755\n");

    let turn = world.turn_with(0, EVERYDAY, "echo y > .venv/bin/tool");
    assert_eq!((&turn["state"], world.read(".venv/bin/tool")), (&json!("no_change"), "x\n".into()));
    let turn = world.turn_with(0, EVERYDAY, "echo y > requirements-dev.txt");
    assert_eq!((&turn["dependencies"], world.read(".venv/bin/tool")), (&json!([".venv"]), "y\n".into()));
}

#[test]
fn the_sources_move_alone_if_the_person_has_changed_the_directory() {
    let says_what_to_run =
        |document: &serde_json::Value| document["warnings"].to_string().contains("run `npm install`");
    for when in ["while it runs", "while it is held", "before the undo"] {
        let world = node_project();
        let running = world.paused(&format!("{EVERYDAY} --review"), INSTALL, "true");
        let save_if = |now| {
            if when == now {
                world.write("node_modules/old/x", "person\n");
            }
        };
        save_if("while it runs");
        running.resume(0);
        save_if("while it is held");
        let accepted = world.json("accept");
        let has_landed = when == "before the undo";
        assert_eq!(
            (world.exists("node_modules/new"), says_what_to_run(&accepted)),
            (has_landed, !has_landed),
            "{when}"
        );
        assert_eq!(listed(&world.json("show t1")["scratch"], ""), if has_landed { "" } else { "node_modules" });
        save_if("before the undo");
        assert!(says_what_to_run(&world.json("undo")), "{when}");
        assert_eq!(world.sh("cat package.json node_modules/old/x"), "1\nperson\n");
    }
}

#[test]
fn they_stay_out_if_they_or_their_reason_to_land_are_excluded() {
    for excluded in ["node_modules", "package.json --exclude package-lock.json"] {
        let world = node_project();
        world.turn_with(0, &format!("{EVERYDAY} --review"), &format!("{INSTALL}; touch b"));
        world.json(&format!("accept --exclude {excluded}"));
        assert!(world.exists("b") && !world.exists("node_modules/new"), "{excluded}");
    }
}

#[test]
fn they_land_with_the_turn_that_goes_on_from_a_held_one() {
    let world = World::with_agent("printf 'node_modules\\n.env\\n' > .gitignore; echo 1 > .env");
    let mut agent = world.agent(EVERYDAY);
    agent.prompt("mkdir node_modules; echo x > node_modules/x; echo 2 > .env; touch .envrc");
    agent.prompt("rm .envrc");
    assert_eq!(world.sh("cat node_modules/x .env"), "x\n2\n");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied superseded");
}

#[test]
fn under_any_policy_a_lockfile_that_lands_alone_says_what_to_run() {
    let world = node_project();
    let said = printed(&world, 0, "", INSTALL);
    assert!(said.contains("run `npm install`") && !world.exists("node_modules/new"), "{said}");
    let said = printed(&world, 0, "", "echo 1 > pnpm-lock.yaml");
    assert!(said.contains("run `pnpm install`"), "{said}");
    assert_eq!(warning_codes(&world.turn("touch b")), "");
}
