//! Excludes wherever git's configuration sets them, and what is said when a path stops being ignored.

use super::warnings;
use crate::support::*;

#[test]
fn excludes_count_however_they_are_configured() {
    let extra = "git config -f ~/extra core.excludesFile '~/ignore'";
    for setup in [
        &format!("{extra}; git config --global include.path extra"),
        &format!("{extra}; git config --global 'includeIf.gitdir:~/project/.path' extra"),
        &format!("{extra}; git config includeIf.onbranch:main.path ../../extra"),
        &format!(
            "{extra}; git remote add o https://example.com/x; git config --global 'includeIf.hasconfig:remote.*.url:https://example.com/**.path' extra"
        ),
        "printf '[core]\\n\\texcludesFile = ~/ignore # mine\\n' >> .git/config",
        "printf '[CORE] excludesfile = \"~/ig\"nore ; mine\\n[other]\\nexcludesFile = x\\n' > ~/.gitconfig",
        "git config extensions.worktreeConfig true; git config --worktree core.excludesFile ../ignore",
        "mkdir -p ~/.config/git; cp ~/ignore ~/.config/git",
    ] {
        let world = World::with_git("echo one > a; echo '.env*' > ~/ignore");
        world.sh(&format!("{setup}; echo secret > .env; git check-ignore .env"));
        assert_eq!(world.json("snapshot")["files"], 1, "{setup}");
        assert_eq!(listed(&world.turn("touch .env.local")["scratch"], ""), ".env.local", "{setup}");
    }
}

#[test]
fn a_configuration_that_cannot_be_parsed_stops_the_snapshot() {
    let world = World::with_git("echo one > a");
    world.sh("echo '[broken' >> .git/config");
    let error = world.exits(1, "snapshot");
    assert!(error["error"]["message"].as_str().unwrap().contains(".git/config"), "{error}");
}

#[test]
fn a_restore_that_stops_ignoring_says_so_and_so_does_the_next_snapshot() {
    let world = World::with_git("echo '*.log' > .gitignore; mkdir d; touch a.log d/forced");
    world.sh("$NS snapshot; printf '.env\\nkeys\\nforced\\n' >> .gitignore; mkdir keys; touch .env d/.env keys/k");
    assert_eq!(warnings(&world.json("plan restore s1")), "no_longer_ignored .env d/.env keys");
    assert_eq!(warnings(&world.json("snapshot")), "");
    assert!(world.text("restore s1 --yes").contains("d/.env"));

    // A scan that records nothing must not use the warning up.
    world.json("diff s1");
    assert!(world.text("snapshot").contains("d/.env"));
    assert_eq!(warnings(&world.json("show s3")), "now_stored .env d/.env keys");
    assert_eq!(warnings(&world.json("snapshot")), "");
}

#[test]
fn turns_and_undo_say_so_too() {
    let world = World::new("mkdir d; echo .env > d/.gitignore; touch d/.env");
    assert_eq!(warnings(&world.turn("echo other > d/.gitignore")), "no_longer_ignored d/.env");
    assert_eq!(warnings(&world.turn("true")), "now_stored d/.env");
    assert_eq!(warnings(&world.turn("echo key >> d/.gitignore")), "");
    world.write("d/key", "secret");
    assert_eq!(warnings(&world.json("undo")), "no_longer_ignored d/key");
}
