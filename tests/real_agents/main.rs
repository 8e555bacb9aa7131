//! The real agents, against a model server on loopback. `make test-agents` installs them and runs this.

mod day;
mod editors;
mod rig;
#[allow(dead_code, unused_imports)]
#[path = "../support/mod.rs"]
mod support;

use rig::Rig;
use support::{OWN_ETC, World, binary, changes, edit, lines, listed};

/// Its own tool, a shell command, a save meanwhile, resuming, undo and rewind, all through `send`.
fn takes_messages(rig: &Rig) {
    let world = &rig.world;
    assert_eq!(changes(&rig.send("[[1 write b one]]")), "create b");
    assert_eq!(world.read("b"), "one\n");

    let gate = world.gate();
    rig.post(&format!("[[2 shell {}; {}]]", edit("a", 3, "agent").trim(), rig.pause()));
    rig.await_pause();
    world.save(&[(20, "person")]);
    gate.unlock().unwrap();
    assert_eq!(rig.outcome()["state"], "applied");
    assert_eq!(world.read("a"), lines(&[(3, "agent"), (20, "person")]));
    assert!(rig.last_request().contains("[[1 write b one]]"));
    assert!(!rig.last_request().contains("These turns came before"));

    world.json("undo");
    assert_eq!(world.read("a"), lines(&[(20, "person")]));
    let has_mcp = rig.agent != "gemini";
    rig.send(if has_mcp { "[[3 mcp turns]]" } else { "[[3 say]]" });
    assert!(rig.last_request().contains("was undone by the person"));
    assert!(!has_mcp || rig.last_request().contains(r#"\"state\":\"reverted\""#), "{}", rig.last_request());

    world.json("rewind t2 --mode conversation --yes");
    rig.send("[[4 say]]");
    let request = rig.last_request();
    assert!(request.contains("Asked: [[1 write b one]]") && !request.contains("[[2 shell"), "{request}");
    rig.assert_settings_untouched();
}

/// In its own interface, on a terminal.
fn makes_a_turn_of_each_prompt(rig: &Rig) {
    let (world, screen) = (&rig.world, rig.open());
    screen.say("[[1 write b one]]").expect("t1 applied");
    world.save(&[(20, "person")]);
    screen.say("[[2 shell grep person a > seen]]").expect("t2 applied");
    assert_eq!((&*world.read("b"), &*world.read("seen")), ("one\n", "person\n"));
    assert_eq!(listed(&world.json("log")["turns"], "message"), "[[2 shell grep person a > seen]] [[1 write b one]]");

    world.json("undo");
    screen.say("[[3 shell rm b]]").expect("t3 held");
    assert!(rig.last_request().contains("was undone by the person") && !world.exists("seen"));
    screen.say("[[4 shell test -e b || echo gone > c]]").expect("t4 continues on top of it").expect("t4 held");
    world.json("accept t4");
    assert!(!world.exists("b") && world.read("c") == "gone\n");

    let _gate = world.gate();
    screen.say(&format!("[[5 shell echo half > d; {}]]", rig.pause()));
    rig.await_pause();
    screen.interrupt();
    screen.say("[[6 shell test -e d || echo fresh > e]]").expect("t6 applied");
    assert_eq!((world.json("show t5")["state"].as_str(), world.exists("d")), (Some("draft"), false));
    screen.quit();
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied draft applied superseded reverted applied");
    rig.assert_settings_untouched();
}

/// For an agent whose hooks come from an extension or a plugin.
fn makes_a_turn_of_each_prompt_by_its_name(rig: &Rig) {
    let (world, screen) = (&rig.world, rig.open_by_name());
    screen.say("[[1 write b one]]").expect("t1 applied");
    world.save(&[(20, "person")]);
    screen.say("[[2 shell grep person a > seen; rm b]]").expect("t2 applied");
    assert_eq!((world.exists("b"), &*world.read("seen")), (false, "person\n"));
    world.json("undo");

    let gate = world.gate();
    screen.say(&format!("[[3 shell echo half > d; {}]]", rig.pause()));
    rig.await_pause();
    assert!(rig.last_request().contains("was undone by the person"));
    screen.interrupt();
    drop(gate);
    screen.say("[[4 shell cp d e; touch .envrc]]").decide("can run by itself", "a").expect("t4 applied");
    screen.expect("finished-4").expect(rig.sign_of_readiness()).quit();
    assert_eq!(world.read("e"), "half\n");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied superseded reverted applied");
    rig.assert_settings_untouched();
    assert!(!world.home.join(".gemini/extensions").exists());
}

/// Claude Code ends its answer while a subagent has written half a file.
fn waits_for_subagents(rig: &Rig) {
    let (world, gate) = (&rig.world, rig.world.gate());
    let order =
        |number, file| format!("[[{number} delegate echo half > {file}; {}; echo rest >> {file}]]", rig.pause());
    let screen = rig.open();
    screen.say(&order(1, "b")).expect("stays open");
    rig.await_pause();
    assert!(!world.exists("b"));
    gate.unlock().unwrap();
    screen.expect("t1 applied").quit();
    assert_eq!(
        (world.read("b"), world.json("show t1")["message"].take()),
        ("half\nrest\n".into(), order(1, "b").into())
    );

    assert_eq!(rig.send(&order(2, "c"))["state"], "applied");
    assert_eq!(world.read("c"), "half\nrest\n");
}

/// An administrator has chosen Claude Code's MCP servers.
fn starts_on_a_managed_machine(rig: &Rig) {
    rig.world.sh_on(
        &format!("{OWN_ETC} --dir /etc/claude-code"),
        r#"echo '{"mcpServers": {}}' > /etc/claude-code/managed-mcp.json; $NS run -- claude -p '[[1 write b one]]'"#,
    );
    assert_eq!(
        (rig.world.read("b"), rig.world.json("show t1")["message"].take()),
        ("one\n".into(), "[[1 write b one]]".into())
    );
}

/// Only Codex's hook makes the prompt the turn's message.
fn keeps_its_hooks_beside_the_persons_options(rig: &Rig) {
    let mut command = rig.world.command(binary());
    World::finish(command.args(["run", "--", "codex", "exec", "-c", "model=chosen", "[[1 write b one]]"]), 0);
    assert!(rig.last_request().contains(r#""model": "chosen""#));
    assert_eq!(
        (rig.world.read("b"), rig.world.json("show t1")["message"].take()),
        ("one\n".into(), "[[1 write b one]]".into())
    );
}

/// Gemini CLI's key is in `~/.env` alone.
fn reads_the_env_file_in_the_home_directory(rig: &Rig) {
    rig.world.sh("echo GEMINI_API_KEY=dummy > ~/.env; unset GEMINI_API_KEY
        GEMINI_CLI_TRUST_WORKSPACE=true $NS run -- gemini --approval-mode=yolo --prompt='[[1 write b one]]'");
    assert_eq!(rig.world.read("b"), "one\n");
}

macro_rules! agents {
    ($($agent:ident: $($test:ident),+;)*) => {$(
        mod $agent {$(
            #[test]
            fn $test() {
                super::$test(&super::Rig::new(stringify!($agent)));
            }
        )+}
    )*};
}

agents! {
    claude: takes_messages, makes_a_turn_of_each_prompt, waits_for_subagents, starts_on_a_managed_machine;
    codex: takes_messages, makes_a_turn_of_each_prompt, keeps_its_hooks_beside_the_persons_options;
    gemini: takes_messages, makes_a_turn_of_each_prompt_by_its_name, reads_the_env_file_in_the_home_directory;
    opencode: takes_messages, makes_a_turn_of_each_prompt_by_its_name;
}

#[test]
fn a_day_with_claude_on_an_npm_project() {
    day::play("claude", &day::NPM);
}

#[test]
fn a_day_with_claude_on_a_python_project() {
    day::play("claude", &day::PYTHON);
}

#[test]
fn a_day_with_codex_on_an_npm_project() {
    day::play("codex", &day::NPM);
}

#[test]
fn a_day_with_codex_on_a_python_project() {
    day::play("codex", &day::PYTHON);
}
