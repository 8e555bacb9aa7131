//! Profiles: what an agent may write in its own directory, and what it may leave in the project.

use serde_json::json;

use crate::support::*;

#[test]
fn state_is_used_in_place_but_what_runs_later_is_read_only() {
    let world = World::with_agent(
        r#"mkdir -p ../.standin/sockets; cd ../.standin; touch login history own.conf status.sh sockets/daemon
        echo '["~/.standin/status.sh", "~/.standin/history"]' > settings.json"#,
    );
    let (state, mut agent) = (world.home.join(".standin"), world.agent(""));
    agent.sh("cd ~/.standin; echo fresh > new; mv new login; echo more >> history; touch cache/other sockets/own");
    agent.sh("test ! -e sockets/daemon");
    for write in
        [">settings.json", "rm settings.json", ">own.conf", ">status.sh", ">hooks/x", ">cache/bin/x", "mv cache moved"]
    {
        assert_ne!(agent.attempt(&format!("({write})")).0, 0, "{write}");
    }
    // The first to leave must not take away what the other's protection stands on.
    world.agent("--thread other").quit();
    assert_ne!(agent.attempt("mkdir -p hooks/x").0, 0);
    agent.quit();
    assert_eq!(world.read("../.standin/login"), "fresh\n");
    let left: Vec<_> = picture(&state).into_keys().map(|path| path.display().to_string()).collect();
    assert_eq!(
        left.join(" "),
        "cache cache/other history login own.conf settings.json sockets sockets/daemon status.sh"
    );
}

#[test]
fn missing_settings_cannot_be_made_and_links_are_put_back() {
    let mut world = World::with_agent("mkdir ../moved ../dotfiles; ln -s ../dotfiles ../moved/hooks");
    world.env.insert("STANDIN_HOME", world.home.join("moved"));
    let mut agent = world.agent("");
    assert_ne!(agent.attempt("(echo x > ~/moved/settings.json || echo x > ~/moved/hooks/x)").0, 0);
    assert!(agent.prompt("rm ~/moved/hooks; echo x > ~/moved/hooks").contains("has been put back"));
    agent.sh("echo x > ~/moved/legacy");
    assert!(agent.quit().1.contains("legacy.set-aside-1"));
    assert_eq!(
        world.sh("ls ../moved; readlink ../moved/hooks"),
        "hooks\nhooks.set-aside-1\nlegacy.set-aside-1\n../dotfiles\n"
    );
}

#[test]
fn settings_that_the_person_replaces_meanwhile_are_kept_and_end_the_prompts() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    world.sh("echo '{}' > ../new; mv ../new ../.standin/settings.json");
    let (status, said) = agent.hook("start", json!({}));
    assert!(status == 2 && said.contains("no longer read-only"), "{said}");
    agent.quit();
    assert!(world.exists("../.standin/settings.json"));
}

#[test]
fn the_person_chooses_and_extends_profiles() {
    let world = World::with_agent("mkdir ../.standin");
    world.agent("--allow ../.standin").sh("echo x > ~/.standin/settings.json");
    world.raw(9, "run --thread b --agent none -- standin");
    assert_eq!(world.error(125, "run --thread c --agent nobody -- true"), "usage");

    world.write(
        "../bin/wrapped",
        r#"#!/bin/sh -e
        echo "$@" "$EXTRA"; touch ~/.codex/writable
        for dir in rules mine; do test -d ~/.codex/$dir; if touch ~/.codex/$dir/x; then exit 1; fi; done"#,
    );
    world.sh("chmod +x ../bin/wrapped");
    world.configure("[agents.codex]\nprograms = ['wrapped']\narguments = ['--more']\nenvironment.EXTRA = 'set'\nstate.home.read_only = ['mine/']");
    let words = world.text("run --thread d -- wrapped own");
    assert!(words.contains("--no-daemon --more -c projects=") && words.ends_with(" own set\n"), "{words}");
    // A project with settings of its own for the agent is not ours to trust.
    world.sh("mkdir .codex");
    assert!(!world.text("run --thread d -- wrapped").contains("trust_level"));

    for bad in ["state.home.path = 'relative'", "state.home.read_only = ['../x']", "files.'/etc/x' = ''", "colour = 1"]
    {
        world.configure(&format!("[agents.codex]\n{bad}"));
        assert_eq!(world.error(125, "run -- true"), "settings", "{bad}");
    }
}

#[test]
fn mount_points_left_by_the_agents_sandbox_are_not_changes() {
    let world = World::with_agent("");
    let stubs = "touch .stub other; chmod 444 .stub; mkdir -p .stubs/inner";
    let mut agent = world.agent("");
    agent.prompt(stubs);
    agent.start("killed");
    agent.sh(&format!("test ! -e .stub; {stubs}; echo b > b; sync b"));
    kill(world.daemon());
    agent.quit();
    assert_eq!([changes(&world.json("show t1")), changes(&world.json("show t2"))], ["create other", "create b"]);

    world.agent("").prompt("touch .stub; mkdir .stubs; echo meant > .stubs/inner");
    assert_eq!(changes(&world.json("show t3")), "create .stub, create .stubs/inner");
}
