//! `discards_work` where the files on disk differ from what git stores.

use super::{held_for, with_reftable};
use crate::support::*;

const ROT13: &str = "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
    echo 'a filter=rot' > .gitattributes; echo one > a";

fn committed(setup: &str) -> World {
    World::new(&format!("git init -qb main; {setup}\ngit add -A; git commit -qm start; rm a; git checkout -q a"))
}

/// Git's ways of throwing the person's change to `a` away hold the turn, and ordinary edits do not.
fn discarding_is_held(world: &World) {
    assert_eq!(world.turn("sed -i s/one/two/ a; git status --short")["state"], "applied", "an edit of the same size");
    let uncommitted = world.read("a");
    for script in ["git checkout -- .", "git stash -q", "git reset -q --hard"] {
        assert_eq!(held_for(world, script), "discards_work", "{script}");
    }
    assert_eq!(world.read("a"), uncommitted);
    assert_eq!(world.turn("git stash -q; git stash pop -q; sed -i s/two/six/ a")["state"], "applied");
}

#[test]
fn with_converted_line_ends() {
    let world = committed("echo 'a text eol=crlf' > .gitattributes; echo one > a");
    discarding_is_held(&world);
    assert_eq!(held_for(&world, r"printf 'one\r\n' > a"), "discards_work", "also without git");
    discarding_is_held(&committed("git config core.autocrlf true; echo one > a"));
}

#[test]
fn with_lfs() {
    let world = committed("git lfs install --local; git lfs track a; echo one > a");
    discarding_is_held(&world);
    world.sh("git show HEAD:a > a; git add a");
    assert_eq!(world.turn("git lfs checkout a")["state"], "applied", "replacing a pointer discards nothing");
    assert_eq!(world.read("a"), "one\n");
}

#[test]
fn with_a_filter_or_a_keyword_and_a_split_index() {
    discarding_is_held(&committed(&format!("git config core.splitIndex true; {ROT13}")));
    discarding_is_held(&committed("echo 'a ident' > .gitattributes; echo '$Id$ one' > a"));
}

#[test]
fn with_reftable_and_with_sha256() {
    discarding_is_held(&with_reftable("echo one > a"));
    discarding_is_held(&World::new(&format!(
        "git init -qb main --object-format=sha256; {ROT13}; git add -A; git commit -qm start"
    )));
}

#[test]
fn with_a_line_break_in_the_name() {
    let world = World::with_git("echo one > 'a\nb'");
    world.sh("echo two > 'a\nb'");
    assert_eq!(held_for(&world, "echo new > '0\nnew'; git checkout -- ."), "discards_work");
}

#[test]
fn a_turn_that_continues_the_discarding_one_is_held_too() {
    let world = committed(ROT13);
    world.write("a", "mine\n");
    world.turn_with(3, "", "git stash -q");
    assert_eq!(reasons(&world.turn_with(3, "--on t1", "echo b > b")), "discards_work");
    assert_eq!(world.turn_with(0, "--on t2", "echo mine > a")["state"], "applied");
}

#[test]
fn no_filter_runs_outside_the_turn() {
    let world = committed(ROT13);
    world.sh("for way in clean smudge; do git config filter.rot.$way \"touch $HOME/ran; tr a-z n-za-m\"; done; echo mine > a");
    assert_eq!(held_for(&world, "git stash -q"), "discards_work");
    assert!(!world.home.join("ran").exists());
}
