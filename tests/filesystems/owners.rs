//! Root in another user's project.

use crate::support::*;

fn owners(world: &World) -> String {
    world.sh("find . -mindepth 1 -printf '%P %U:%G\\n' | sort")
}

#[test]
fn whatever_is_taken_back_has_its_owner_again() {
    let world =
        World::on("another-users", "mkdir -p d/e; echo 1 > d/e/a; echo 2 > b; echo 3 > c; echo 4 > f; ln -s b link");
    world.sh("chown 0:0 b; chown 77:88 c d/e; chown -h 55:55 link");
    let before = owners(&world);
    for script in ["rm -r d b c link", "mv c moved; mv d other", "rm f link; mkdir f; echo 5 > link"] {
        let turn = world.turn_with(0, "--yes", script);
        world.sh("$NS undo; $NS redo; $NS daemon stop");
        world.json(&format!("rewind {} --yes", id(&turn)));
        assert_eq!(owners(&world), before, "{script}");
    }
}

#[test]
fn a_new_file_belongs_to_its_directorys_owner_and_a_renamed_one_keeps_its_own() {
    let world = World::on("another-users", "echo 1 > a");
    world.sh("chown 77:88 a");
    world.turn_with(0, "--yes", "mv a b; mkdir d; echo 2 > d/new; ln -s new d/link");
    assert_eq!(owners(&world), "b 77:88\nd 1234:1234\nd/link 1234:1234\nd/new 1234:1234\n");
}
