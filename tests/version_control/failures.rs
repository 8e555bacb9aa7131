//! Git that fails, is hard to find, or refuses the repository.

use serde_json::json;

use super::{held_for, replace_git, warnings, with_reftable};
use crate::support::*;

/// Git fails for the daemon, whose environment lacks `$NS`, while `~/broken` exists.
fn with_breakable_git(mut world: World) -> World {
    replace_git(
        &mut world,
        "if [ -z \"$NS\" ] && [ -e ~/broken ]; then cat ~/broken >&2; exit 1; fi; exec $real \"$@\"",
    );
    world
}

#[test]
fn a_failure_of_git_holds_the_turn_and_says_why() {
    let world = with_breakable_git(World::with_git("echo one > a"));
    world.sh("echo mine > a; echo 'out of order' > ~/broken");
    let turn = world.turn_with(3, "", "git checkout -- .");
    assert_eq!((reasons(&turn), warnings(&turn)), ("git_failed".into(), "git_failed".into()));
    assert!(world.text("show t1").contains("out of order"));
    assert_eq!(reasons(&world.exits(3, "retry t1")), "git_failed");
    assert_eq!(world.read("a"), "mine\n");
}

#[test]
fn commits_outlast_a_failure_of_git_and_a_collection() {
    let world = with_breakable_git(World::with_git("echo one > a"));
    world.sh("touch ~/broken");
    let turn = world.turn("git commit -q --allow-empty -m kept");
    assert!(turn["warnings"].to_string().contains("commits are kept"), "{turn}");
    assert_eq!(world.error(1, "export t1 --bundle ../bundle"), "io");
    world.sh(
        "rm ~/broken; git commit -q --allow-empty -m later; $NS snapshot; $NS gc; $NS export t1 --bundle ../bundle",
    );
    assert_eq!(world.sh("git fetch -q ../bundle HEAD; git log --format=%s FETCH_HEAD"), "kept\nstart\n");
}

#[test]
fn a_head_or_a_commit_that_cannot_be_read_holds_the_turn() {
    let world = with_breakable_git(with_reftable("echo one > a"));
    world.sh("touch ~/broken");
    assert_eq!(held_for(&world, "echo two > a"), "git_failed");

    let world = World::with_git("echo one > a");
    world.sh("rm -rf .git/objects/??");
    assert_eq!(held_for(&world, "echo two > a"), "git_failed");
}

#[test]
fn a_daemon_without_git_on_its_path_finds_it_in_the_usual_places() {
    let world = World::with_git("echo one > a");
    // Debian's fusermount3 is needed too, and is not what this is about.
    world.sh("mkdir ~/few; ln -s \"$(command -v fusermount3)\" ~/few; PATH=~/few $NS projects; echo mine > a");
    let turn = world.turn_with(3, "", "git stash -q; git commit -q --allow-empty -m made");
    assert_eq!(reasons(&turn), "discards_work");
    assert!(turn["git"][0]["commits"].to_string().contains("made"), "{turn}");
}

#[test]
fn reviewing_another_users_repository_runs_none_of_its_filters() {
    let mut world = World::with_git("echo '* filter=spy' > .gitattributes; echo one > a");
    world.sh("git config filter.spy.clean \"touch $HOME/ran; cat\"; echo two > a");
    if rustix::process::geteuid().is_root() {
        world.sh("chown -R nobody .");
    } else {
        // Only root can give files away. This is the switch with which git's own tests do without.
        replace_git(&mut world, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec $real \"$@\"");
    }
    let review = || world.rpc().here("review.open", json!({ "scope": { "of": "workspace" } }));
    assert_eq!(review(), "io");
    assert_eq!(held_for(&world, "echo one > a"), "discards_work", "turns are checked all the same");
    assert!(!world.home.join("ran").exists());

    world.sh("git config --global safe.directory \"$PWD\"");
    assert!(review().is_object() && world.home.join("ran").exists());
}

#[test]
fn doctor_notices_that_the_daemons_git_fails() {
    let mut world = World::with_git("echo one > a");
    let git_check = |world: &World| {
        let report = world.json("doctor");
        report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "git").unwrap().clone()
    };
    assert_eq!(git_check(&world)["ok"], true);

    let usual = world.env["PATH"].clone();
    replace_git(&mut world, "echo 'out of order' >&2; exit 1");
    assert!(git_check(&world)["hint"].as_str().unwrap().contains("out of order"));
    world.json("projects");
    world.env.insert("PATH", usual);
    assert!(git_check(&world)["hint"].as_str().unwrap().contains("daemon stop"));
}
