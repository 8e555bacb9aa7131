//! Commits land in every layout and format of a repository.

use super::*;
use crate::version_control::with_reftable;

/// The turn switches, commits and stashes while the person commits and stages. All of it lands, and is undone.
fn lands_and_is_undone(world: &World, dir: &str) {
    let script =
        format!("cd {dir}; git switch -qc topic; {} echo x >> a; git stash -q; git tag v1", commit("a", 3, "agent"));
    let turn = world.paused("--yes --policy everyday", &script, "");
    let before =
        world.sh(&format!("cd {dir}; {} echo new > staged; git add staged; {STATE}", commit("a", 20, "person")));
    let turn = turn.resume(0);
    let describe = "git fsck --no-dangling; git log --format=%s -2; git branch --show-current; git describe --tags; git status --porcelain; git stash list | wc -l";
    assert_eq!(world.sh(&format!("cd {dir}; {describe}")), "agent\nperson\ntopic\nv1\nA  staged\n1\n", "{turn}");
    world.json("undo");
    assert_eq!(world.sh(&format!("cd {dir}; {STATE}")), before);

    let rewriting = world.turn_with(3, EVERYDAY, &format!("cd {dir}; git commit -q --amend -m other"));
    assert_eq!(reasons(&rewriting), "rewrites_history");
    world.json(&format!("reject {}", id(&rewriting)));
    world.turn_with(0, "--review --policy everyday", &format!("cd {dir}; echo x > other; {}", commit("a", 9, "waits")));
    world.json(&format!("accept --exclude {dir}/other"));
    assert_eq!(world.sh(&format!("cd {dir}; git log -1 --format=%s refs/neuron-store/t3")), "waits\n");
}

#[test]
fn in_a_linked_worktree() {
    let mut world = repository();
    world.sh("git worktree add -qb side ../linked");
    world.project = world.home.join("linked");
    lands_and_is_undone(&world, ".");
}

#[test]
fn in_a_submodule() {
    let world = repository();
    world.sh(
        "git clone -q . ~/inner; git -c protocol.file.allow=always submodule add -q ~/inner sub; git commit -qm sub",
    );
    lands_and_is_undone(&world, "sub");
}

#[test]
fn with_reftable_refs() {
    lands_and_is_undone(&with_reftable("cp ../lines a"), ".");
}

#[test]
fn with_sha256() {
    lands_and_is_undone(
        &World::new("cp ../lines a; git init -qb main --object-format=sha256; git add a; git commit -qm start"),
        ".",
    );
}

#[test]
fn in_a_sparse_checkout_with_a_sparse_index() {
    let world = World::with_git("cp ../lines a; mkdir far; echo 1 > far/f");
    world.sh("git switch -qc side; echo 2 > far/f; echo 2 > far/g; git add far; git commit -qm far; git switch -q main
        git sparse-checkout set --cone --sparse-index");
    everyday(&world, "git switch -q side");
    assert_eq!(
        (history(&world), world.sh("git ls-files -t far; ls")),
        ("far start /".into(), "S far/f\nS far/g\na\n".into())
    );
    world.sh("$NS undo; $NS forget --yes");
    lands_and_is_undone(&world, ".");
}

#[test]
fn with_lfs_whose_files_are_imported_too() {
    let world = World::new(
        "git init -qb main; git lfs install --local; git lfs track '*.bin'; cp ../lines a; echo 1 > x.bin; git add -A; git commit -qm start",
    );
    assert_eq!(warning_codes(&everyday(&world, "echo 2 > x.bin; git commit -qam large")), "");
    assert_eq!(
        world.sh("git diff-index --quiet HEAD; rm x.bin; git checkout -q x.bin; git lfs fsck >&2; cat x.bin"),
        "2\n"
    );
    world.sh("$NS run -- sh -c 'echo 3 > x.bin'; $NS commit; git show HEAD:x.bin | grep -q '^oid '; $NS forget --yes");
    lands_and_is_undone(&world, ".");
}
