//! A turn's git work beside the person's own.

use super::*;

/// Runs `script` in a turn while the person runs `meanwhile`.
fn beside(world: &World, script: &str, meanwhile: &str) -> Value {
    let turn = world.paused(EVERYDAY, script, "");
    world.sh(meanwhile);
    turn.resume(0)
}

fn waiting(world: &World) -> String {
    world.sh("git log -1 --format=%s refs/neuron-store/t1").trim().into()
}

#[test]
fn what_the_person_has_staged_stays_staged_even_in_the_same_file() {
    let world = repository();
    beside(
        &world,
        &commit("a", 3, "agent"),
        &format!("{}{}git add a b", edit("a", 20, "person"), edit("b", 3, "person")),
    );
    assert_eq!(history(&world), "agent start / M__a M__b");
    assert_eq!(world.sh("git show :a"), lines(&[(3, "agent"), (20, "person")]));
}

#[test]
fn commits_are_replayed_on_the_persons_with_their_branch_and_tag() {
    let world = repository();
    let script = format!("git switch -qc feature; {} {} git tag v1", commit("a", 3, "one"), commit("a", 9, "two"));
    beside(&world, &script, &format!("git mv a c; {}", commit("c", 20, "person")));
    assert_eq!(history(&world), "two one person start /");
    assert_eq!(
        world.sh("git describe --tags; git branch --show-current; git log -1 --format=%s main"),
        "v1\nfeature\nperson\n"
    );
    everyday(&world, "git commit -q --amend -m still-its-own");
}

#[test]
fn commits_that_conflict_wait_and_the_files_land() {
    let world = repository();
    let turn = beside(
        &world,
        &format!("{} cp ../lines a; {}", commit("a", 3, "agent"), commit("b", 3, "more")),
        &commit("a", 3, "person"),
    );
    assert_eq!((warning_codes(&turn), waiting(&world)), ("git_left_alone".into(), "more".into()));
    assert_eq!(history(&world), "person start / _M_b");
    assert_eq!(reasons(&world.exits(3, "accept t1 --commits")), "conflict");
    assert_eq!(world.sh("$NS undo >&2; git for-each-ref refs/neuron-store"), "");
}

#[test]
fn commits_wait_while_the_person_merges_or_holds_the_index_and_after_a_partial_accept() {
    let start_merge = format!(
        "git switch -qc side; {} git switch -q main; git merge -q --no-ff --no-commit side",
        commit("b", 3, "side")
    );
    for (meanwhile, ending) in
        [(&*start_merge, "git commit -qm merged"), ("touch .git/index.lock", "rm .git/index.lock")]
    {
        let world = repository();
        let turn = beside(&world, &commit("a", 3, "agent"), meanwhile);
        assert_eq!((&turn["git"][0]["state"], waiting(&world)), (&"waiting".into(), "agent".into()), "{meanwhile}");
        world.sh(&format!("{ending}; $NS accept t1 --commits"));
        assert!(history(&world).starts_with("agent ") && history(&world).ends_with(" /"), "{meanwhile}");
    }
    let world = repository();
    world.turn_with(0, "--review --policy everyday", &format!("echo x >> b; {}", commit("a", 3, "agent")));
    world.json("accept --exclude b");
    assert_eq!((history(&world), waiting(&world)), ("start / _M_a".into(), "agent".into()));
}

#[test]
fn a_branch_that_another_worktree_has_checked_out_does_not_move() {
    let world = repository();
    world.sh("git branch side");
    beside(
        &world,
        &format!("git switch -q side; {} git switch -q main", commit("a", 3, "agent")),
        "git worktree add -q ~/linked side",
    );
    assert_eq!((world.sh("git -C ~/linked status --porcelain"), waiting(&world)), (String::new(), "agent".into()));
}

#[test]
fn replaying_runs_no_merge_driver() {
    let world = World::with_git("cp ../lines a; echo 'a merge=own' > .gitattributes");
    world.sh("git config merge.own.driver 'touch ~/ran'");
    beside(&world, &commit("a", 3, "agent"), &commit("a", 20, "person"));
    assert!(!world.home.join("ran").exists());
    assert_eq!(history(&world), "agent person start /");
}
