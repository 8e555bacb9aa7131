//! Erasing a secret from the history, which stays usable.

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-0123456789";
const MASK: &str = "*************";

fn purge(world: &World, input: &str) -> Value {
    serde_json::from_str(&world.sh(&format!("printf '{input}' | $NS --json purge --text --yes || true"))).unwrap()
}

/// The store's files that have the key. It does not compress, so a pack has it as plain bytes too.
fn traces(world: &World) -> String {
    world.json("daemon stop");
    world.sh(&format!("grep -rla {KEY} $NEURON_STORE_HOME || true"))
}

#[test]
fn the_text_goes_from_files_messages_and_output_and_every_turn_can_still_be_undone() {
    let world = World::with_provider();
    world.sh("echo build > .gitignore; head -c 3000000 /dev/urandom > large");
    world.turn_with(
        0,
        "--yes",
        &format!("{} ln -s {KEY} link; echo {KEY} >> large; mkdir build; cp a build", edit("a", 3, KEY)),
    );
    world.send("", &format!("cat a; {}", edit("a", 20, "later")));
    world.reach("t2", "applied");
    world.text("output t2 --follow");
    world.exits(1, &format!("check t2 -- grep -q {KEY} .gitignore"));
    world.json(&format!("snapshot -m {KEY}"));
    world.rpc().here("notes.put", json!({ "key": "draft", "text": format!("my {KEY}") }));
    let plan = world.json("plan revert t1 --merge");
    world.sh(&format!("{} rm link large", edit("a", 3, "from the environment")));
    assert!(!traces(&world).is_empty());

    let report = purge(&world, &format!("\\357\\273\\277{KEY}\\r\\n"));
    assert_eq!((&report["versions"], &report["remains"]["files"]), (&json!(3), &json!([])), "{report}");
    assert_eq!(traces(&world), "");
    assert_eq!(world.text("cat t2.result a"), lines(&[(3, MASK), (20, "later")]));
    assert!(world.raw(0, "cat s1 large").stdout.ends_with(format!("{MASK}\n").as_bytes()));
    for words in ["--json log -p", "output t2", "show m1"] {
        assert!(!world.text(words).contains(KEY), "{words}");
    }
    assert_eq!(world.rpc().here("notes.list", json!({}))["draft"], format!("my {MASK}"));
    assert_eq!(world.error(1, &format!("apply {}", id(&plan))), "expired");
    assert_eq!(world.json("fsck")["ok"], true);

    world.json("undo --merge");
    assert_eq!(world.read("a"), lines(&[(3, "from the environment")]));
    assert_eq!(listed(&world.turn("test ! -e build")["warnings"], "code"), "scratch_dropped");
}

#[test]
fn kept_commits_lose_the_text_and_what_remains_outside_is_listed() {
    let world = World::with_git("echo .env > .gitignore; mkdir -p ../.claude ../other");
    world.sh(&format!(
        "echo {KEY} | tee .env ../.claude/chat.jsonl ../other/a > ../.bash_history; $NS -C ../other snapshot"
    ));
    let commit = |name: &str, text: &str| {
        format!("echo {text} > {name}; git add {name}; git commit -qm {name}; echo clean > {name}")
    };
    world.turn(&commit("kept", "$(cat .env)"));
    world.turn(&commit("harmless", "nothing"));
    world.turn_with(0, "--policy everyday", &commit("applied", "$(cat .env)"));

    let report = purge(&world, KEY);
    assert_eq!(
        (&report["dropped_commits"], &report["other_projects"]),
        (&json!(["t1"]), &json!([world.home.join("other")]))
    );
    let home = |name| world.home.join(name);
    assert_eq!(report["remains"]["files"], json!([".env", home(".bash_history"), home(".claude/chat.jsonl")]));
    assert_eq!(
        report["remains"]["git"],
        json!([{ "repository": ".git", "objects": [world.sh("git hash-object .env").trim()] }])
    );
    assert_eq!(world.error(2, "export t1 --bundle ../one"), "not_found");
    world.json("export t2 --bundle ../two");
    assert_eq!(world.text("-C ../other cat s1 a").trim(), KEY);

    world.json("undo");
    assert_eq!(world.sh("git log --format=%s; cat kept"), "start\nclean\n");
}

#[test]
fn a_file_that_still_has_the_text_is_stored_again_before_anything_replaces_it() {
    let world = World::new(&format!("echo {KEY} > a"));
    world.json("snapshot");
    assert_eq!(purge(&world, KEY)["remains"]["files"], json!(["a"]));
    assert_eq!((traces(&world), world.read("a")), (String::new(), format!("{KEY}\n")));
    world.turn("echo other > a");
    world.json("undo");
    assert_eq!(world.read("a"), format!("{KEY}\n"));
}

#[test]
fn a_text_that_cannot_be_erased_is_refused_and_changes_nothing() {
    let world = World::new("");
    world.turn("echo content > secret-name");
    let before = world.json("log -p");
    for (input, cause) in [
        ("", "from 6"),
        ("short", "from 6"),
        ("\\377\\376a\\0", "UTF-8"),
        ("secret-name", "name of a file"),
        ("Applied", "own"),
    ] {
        let refusal = purge(&world, input);
        assert!(
            refusal["error"]["message"].as_str().is_some_and(|message| message.contains(cause)),
            "{input}: {refusal}"
        );
    }
    let running = world.paused("", "", "");
    assert_eq!(purge(&world, "content")["error"]["code"], "thread_busy");
    running.resume(0);
    assert_eq!(world.json("log -p")["turns"][1], before["turns"][0]);
}
