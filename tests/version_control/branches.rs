//! Turns and operations on another git branch than the one they were made on.

use super::{held_for, warnings, with_reftable};
use crate::support::*;

#[test]
fn with_reftable_a_switch_on_either_side_holds_the_turn() {
    let mut world = with_reftable("echo a > a");
    world.sh("git worktree add -qb side ../linked");
    for (project, branch) in [("project", "one"), ("linked", "two")] {
        world.project = world.home.join(project);
        assert_eq!(held_for(&world, "git switch -qc agent; echo b > b"), "head_changed");
        assert_eq!(world.turn("echo c > c; git add c; git commit -qm c")["state"], "applied", "a commit is no switch");
        let turn = world.paused("", "echo b > b", "");
        world.sh(&format!("git switch -qc {branch}"));
        assert_eq!(reasons(&turn.resume(3)), "head_changed");
    }
}

#[test]
fn taking_back_on_a_branch_that_lacks_the_turn_changes_no_record() {
    for (leave, come_back) in [
        ("git commit -qam turn; git switch -qc hotfix HEAD~", "git switch -q main"),
        ("git commit -qam turn; git switch -q --detach HEAD~", "git switch -q main"),
        ("git switch -qc feature; git commit -qam turn; git switch -q main", "git switch -q feature"),
        ("git stash -q; git switch -qc hotfix", "git switch -q main; git stash pop -q"),
    ] {
        let world = World::with_git("echo one > a");
        world.turn("echo two > a; echo b > b");
        world.sh(leave);
        let log = world.json("log");
        for verb in ["undo", "revert t1", "revert o1", "rewind t1 --yes"] {
            let plan = world.exits(3, verb);
            assert_eq!((reasons(&plan), warnings(&plan)), ("other_branch".into(), "other_branch".into()), "{leave}");
        }
        assert_eq!(world.json("log"), log);
        world.sh(come_back);
        assert_eq!(listed(&world.json("revert t1")["paths"], ""), "a b");
    }
}

#[test]
fn undo_passes_a_change_that_was_taken_back_by_hand() {
    for by_hand in [
        "git checkout -q a",
        "git commit -qam turn; git branch copy; git revert --no-edit HEAD",
        "git switch -qc feature; echo one > a",
    ] {
        let world = World::with_git("echo one > a");
        world.turn("echo two > a");
        world.sh(by_hand);
        assert_eq!(world.json("undo")["state"], "committed", "{by_hand}");
        assert_eq!(world.json("show t1")["state"], "reverted");
    }
}

#[test]
fn merge_overrules_only_on_the_turns_own_branch() {
    let world = World::with_git("echo one > a");
    world.turn("echo two > a");
    world.sh("git commit -qam turn; git switch -qc hotfix HEAD~");
    assert_eq!(reasons(&world.exits(3, "undo --merge")), "other_branch");
    world.sh("git switch -q main; git branch abandoned; git reset -q --hard HEAD~");
    assert_eq!(reasons(&world.exits(3, "undo")), "other_branch");
    assert_eq!(world.json("undo --merge")["state"], "committed");
}

#[test]
fn accepting_onto_another_branch_says_so() {
    let world = World::with_git("echo one > a");
    world.turn_with(0, "--review", "echo two > a");
    let plan = world.json("plan accept t1");
    assert_eq!(warnings(&plan), "");
    world.sh("git switch -qc other");
    assert_eq!(world.error(3, &format!("apply {}", id(&plan))), "stale");
    assert_eq!(warnings(&world.json("plan accept t1")), "head_changed");
    assert!(world.text("accept t1").contains("t1 began on branch main, and git is now on branch other"));
    assert_eq!(warnings(&world.json("show o1")), "head_changed");
}
