//! The review reasons that `everyday` lets pass, and those that still hold a turn.

use super::EVERYDAY;
use crate::support::*;

/// The reasons that hold a turn, which is then rejected.
fn held_for(world: &World, script: &str) -> String {
    let turn = world.turn_with(3, EVERYDAY, script);
    world.json(&format!("reject {}", id(&turn)));
    reasons(&turn)
}

#[test]
fn deletions_renames_modes_links_and_binary_files_land_and_are_undone() {
    let world = World::with_git("cp ../lines old; echo x > dead; echo true > run.sh; mkdir d");
    let before = world.picture();
    let script =
        "mv old new; rm dead; chmod +x run.sh; printf 'a\\0' > logo; ln -s ../new d/link; ln -s $PWD/new whole";
    assert_eq!(world.turn_with(0, EVERYDAY, script)["state"], "applied");
    world.json("undo");
    assert!(world.picture() == before);
}

#[test]
fn set_id_bits_and_links_that_lead_out_still_hold() {
    let world =
        World::with_git("echo true > run.sh; ln -s . here; mkdir d; touch d/f; echo out > .gitignore; ln -s / out");
    for (script, reason) in [
        ("chmod u+s run.sh", "mode"),
        ("ln -s /etc/passwd link", "symlink"),
        ("ln -s ../../x d/link", "symlink"),
        ("ln -s here/../x link", "symlink"),
        ("ln -s out/../x link", "symlink"),
        ("ln -s .git/hooks link", "symlink"),
        ("ln -s link link", "symlink"),
        ("echo x > .envrc", "sensitive"),
    ] {
        assert_eq!(held_for(&world, script), reason, "{script}");
    }
}

#[test]
fn only_deletions_count_towards_max_deletes() {
    let world = World::new("mkdir d; for n in 1 2 3; do echo $n > d/$n; done");
    world.configure("policies.everyday.max_deletes = 2");
    world.turn_with(0, EVERYDAY, "mv d e");
    assert_eq!(held_for(&world, "rm -r e"), "many_deletes");
    world.turn_with(0, EVERYDAY, "rm e/1 e/2");
}

#[test]
fn deleting_a_file_holds_only_if_git_lacks_it_and_no_turn_wrote_it() {
    let world =
        World::with_git("echo 1 > committed; echo 1 > edited; echo '*.txt eol=crlf' > .gitattributes; echo 1 > a.txt");
    world.sh(
        "echo 2 > edited; echo mine > notes; echo new > staged; git add staged; touch empty; printf '1\\r\\n' > a.txt",
    );
    world.turn("echo made > by-turn; echo made > by-both");
    world.sh("echo mine >> by-both");
    for name in ["edited", "notes", "by-both"] {
        assert_eq!(held_for(&world, &format!("rm {name}")), "discards_work", "{name}");
    }
    assert_eq!(held_for(&world, "rm notes; mkdir notes"), "discards_work");
    world.turn_with(0, EVERYDAY, "rm committed staged empty by-turn a.txt; mv notes moved");
}
