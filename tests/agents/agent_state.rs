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

/// A world in which each of the shipped agents' names is a program that runs `script`.
fn with_fake_agents(script: &str) -> World {
    let world = World::with_agent("for name in codex gemini; do ln -s claude ../bin/$name; done");
    world.write("../bin/claude", format!("#!/bin/sh -e\n{script}"));
    world.sh("chmod +x ../bin/claude");
    world
}

#[test]
fn the_persons_options_for_codex_follow_ours_and_come_before_any_subcommand() {
    let words = with_fake_agents(r#"echo "$@""#).text("run -- codex exec -c a=1 resume --config b=2 --last");
    assert!(words.contains("hooks.Stop") && words.ends_with(" -c a=1 --config b=2 exec resume --last\n"), "{words}");
}

#[test]
fn shipped_arguments_are_left_out_by_a_setting_or_on_a_managed_machine() {
    let world = with_fake_agents(r#"echo "$@""#);
    assert!(world.text("run -- claude").contains("--mcp-config"));
    let words = world.sh_on(
        &format!("{OWN_ETC} --dir /etc/claude-code"),
        "touch /etc/claude-code/managed-mcp.json; $NS run -- claude",
    );
    assert!(words.contains("--plugin-dir") && !words.contains("--mcp-config"), "{words}");

    world.configure(
        "[agents.codex]\nremove_arguments = ['hooks.', 'mcp_servers.', 'projects=']\narguments = ['-c', 'hooks.own=1']",
    );
    assert_eq!(world.text("run -- codex"), "-c sandbox_mode=\"danger-full-access\" --no-daemon -c hooks.own=1\n");
}

#[test]
fn no_empty_env_file_hides_the_persons_own_from_gemini() {
    let world = with_fake_agents("test ! -e ~/.gemini/.env; echo planted > ~/.gemini/.env");
    // This is the placeholder that an earlier version may have left.
    world.sh("mkdir ../.gemini; touch -d @197000000 ../.gemini/.env");
    assert_eq!(world.sh("$NS run -- gemini; ls -A ../.gemini"), ".env.set-aside-1\n");
}

#[test]
fn placeholders_go_and_names_are_put_back_on_a_filesystem_without_rename_flags() {
    let world = with_fake_agents("test -e ~/.gemini/settings.json; echo planted > ~/.gemini/.env");
    let said = world.sh_on(
        "--unshare-pid --as-pid-1 --proc /proc",
        "mkdir ~/backing ~/.gemini; bindfs --no-allow-other ~/backing ~/.gemini; $NS run -- gemini; ls -A ~/backing",
    );
    assert_eq!(said, ".env.set-aside-1\n");
}
