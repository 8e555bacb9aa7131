//! Git inside a view, and what the person's repository has to do with a turn.

use crate::support::*;

const WORK: &str = "git status --short; echo two >> a; git add a; git commit -qm second; echo three >> a; git stash -q; git stash pop -q
    git commit -qam third; GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2; git tag v1; git config a.b c
    echo hook > $(git rev-parse --git-path hooks)/x; git gc -q --prune=now; git fsck --no-dangling; test -z \"$(git status --short)\"";

/// Works in the repository at `dir`, whose metadata is below `metadata`, and fetches the commit afterwards.
fn works_and_changes_nothing_real(world: &World, dir: &str, metadata: &str) {
    let before = picture(&world.project.join(metadata));
    let turn = world.turn_with(0, "--yes", &format!("cd {dir}; {WORK}"));
    assert!(picture(&world.project.join(metadata)) == before && changes(&turn).ends_with('a'), "{turn}");
    assert_eq!(turn["git"][0]["commits"][0][1], "second", "{turn}");
    assert_eq!(
        world.output(&format!("cd {dir}; git log --format=%s; git status --short")),
        "start\n M a\n",
        "the next turn starts afresh"
    );
    world.json(&format!("export {} --bundle {}/bundle", id(&turn), world.home.display()));
    assert_eq!(world.sh(&format!("cd {dir}; git fetch -q ~/bundle HEAD; git show FETCH_HEAD:a")), "one\ntwo\nthree\n");
}

#[test]
fn git_works_in_the_projects_own_repository() {
    works_and_changes_nothing_real(&World::with_git("echo one > a"), ".", ".git");
}

#[test]
fn git_works_in_a_linked_worktree() {
    let mut world = World::with_git("echo one > a");
    world.sh("git worktree add -qb side ../linked");
    world.project = world.home.join("linked");
    works_and_changes_nothing_real(&world, ".", "../project/.git");
}

#[test]
fn git_works_in_a_nested_repository_and_a_submodule() {
    let make = "git init -q inner; cd inner; echo one > a; git add a; git commit -qm start; cd ..";
    works_and_changes_nothing_real(&World::new(make), "inner", "inner/.git");
    let world = World::with_git(&format!(
        "(cd ..; {make}); git init -qb main; git -c protocol.file.allow=always submodule add -q ~/inner sub"
    ));
    works_and_changes_nothing_real(&world, "sub", ".git");
    assert_eq!(reasons(&world.turn_with(3, "", "echo more >> sub/a")), "submodule");
}

#[test]
fn a_repository_made_in_a_turn_is_kept_and_not_published() {
    let world = World::new("");
    let turn = world.turn("git init -qb main fresh; cd fresh; echo a > a; git add a; git commit -qm made");
    assert_eq!(
        (changes(&turn), &turn["git"][0]["repository"], world.exists("fresh/.git")),
        ("create fresh/a".into(), &"fresh".into(), false)
    );
    assert_eq!(world.sh("$NS export t1 --bundle ../b >/dev/null; git clone -q ../b ../clone; cat ../clone/a"), "a\n");
    assert_eq!(world.error(2, "export t1 --bundle ../b"), "usage");
}

#[test]
fn the_persons_commits_during_a_turn_do_not_show() {
    let world = World::with_git("echo one > a");
    let turn = world.paused("", "true", "git log --format=%s > log; git status --short >> log; git branch >> log");
    world.sh("echo two > a; git commit -qam later; git branch other");
    assert_eq!(turn.resume(0)["git"], serde_json::json!([]));
    assert_eq!(world.read("log"), "start\n?? log\n* main\n");
}

#[test]
fn the_first_status_trusts_the_index() {
    // Git runs the filter on exactly the files that it has to read.
    let world = World::with_git(
        "echo '* filter=spy' > .gitattributes; mkdir d; echo 1 | tee a b d/c; touch -d 2020-01-01 .gitattributes a b d/c",
    );
    world.sh("git config filter.spy.clean 'echo %f >> $TMPDIR/read; cat'; echo 2 > b");
    assert_eq!(world.output("git status --short; sort -u $TMPDIR/read"), " M b\nb\n");
    world.sh("echo out > .git/info/exclude; $NS run -- touch out; $NS daemon stop; echo 3 > b");
    assert_eq!(
        world.output("git status --short; sort -u $TMPDIR/read"),
        " M b\nb\n",
        "also with scratch, after a restart"
    );
}

#[test]
fn switching_branch_on_either_side_holds_the_turn() {
    let world = World::with_git("echo a > a");
    assert_eq!(reasons(&world.turn_with(3, "", "git checkout -qb agent; echo b > b")), "head_changed");
    world.json("reject t1");
    let turn = world.paused("", "echo b > b", "");
    world.sh("git checkout -qb elsewhere");
    assert_eq!(reasons(&turn.resume(3)), "head_changed");
    world.sh("$NS reject t2; git checkout -q --detach");
    assert_eq!(world.turn("echo b > b; git add b; git commit -qm b")["state"], "applied", "a commit is no switch");
}

#[test]
fn taking_uncommitted_work_back_to_head_holds_the_turn() {
    let world = World::with_git("echo committed > a");
    world.sh("git pack-refs --all; echo uncommitted > a");
    for script in ["git stash -q", "git checkout -q a", "echo committed > a"] {
        let turn = world.turn_with(3, "", script);
        assert_eq!((reasons(&turn), world.read("a")), ("discards_work".into(), "uncommitted\n".into()));
        world.json(&format!("reject {}", id(&turn)));
    }
}
