//! Git directories under other names, around the project, and with borrowed objects.

use serde_json::json;

use super::with_reftable;
use crate::support::*;

const COMMIT: &str = "echo two > a; git commit -qam second; git config core.pager other
    echo hook > \"$(git rev-parse --git-path hooks)/post-commit\"";

/// A turn commits, and its commit can be fetched. `metadata` stays as it was, and the next turn starts from it.
fn commits_privately(world: &World, metadata: &str) {
    let fingerprint = format!("find {metadata} -type f ! -name a | sort | xargs cat | cksum");
    let before = world.sh(&fingerprint);
    let turn = world.turn(COMMIT);
    assert_eq!((changes(&turn), &turn["scratch"]), ("modify a".into(), &json!([])));
    assert_eq!(world.output("git log --format=%s; git config core.pager || true"), "start\n");
    assert_eq!(world.sh(&fingerprint), before);
    world.json(&format!("export {} --bundle {}/bundle", id(&turn), world.home.display()));
    assert_eq!(world.sh("git fetch -q ~/bundle HEAD; rm ~/bundle; git log --format=%s FETCH_HEAD"), "second\nstart\n");
}

#[test]
fn a_git_directory_under_another_name_is_metadata() {
    for (git_dir, moving) in [
        (".bare", "mv .git .bare; echo 'gitdir: ./.bare' > .git"),
        ("linked", "mv .git linked; ln -s linked .git"),
        (
            "ignored/git",
            "echo ignored >> .git/info/exclude; mkdir ignored; mv .git ignored/git; echo 'gitdir: ignored/git' > .git",
        ),
    ] {
        let world = World::with_git("echo one > a");
        world.sh(moving);
        assert_eq!(world.json("snapshot")["files"], 1, "{git_dir}");
        commits_privately(&world, git_dir);
        let turn = world.turn_with(0, &format!("--yes --include {git_dir}"), "git config a.b c");
        assert_eq!(turn["state"], "no_change");
    }
}

#[test]
fn a_nested_checkouts_git_directory_is_metadata_wherever_it_lies() {
    let world = World::new("mkdir store; git init -q --separate-git-dir store/inner inner; echo one > inner/a");
    assert_eq!(world.json("snapshot")["files"], 1);
    assert_eq!(changes(&world.turn("cd inner; git config a.b c; echo two > a")), "modify inner/a");
}

#[test]
fn nothing_writes_metadata_that_older_records_hold_as_project_files() {
    // Without the pointer, `.bare` is a directory like any other.
    let world = World::with_git("echo one > a");
    world.sh("mv .git .bare; $NS snapshot; $NS run -- sh -c 'echo b > b; git --git-dir .bare config a.b c'");
    world.sh("echo 'gitdir: ./.bare' > .git; echo .bare > .bare/info/exclude; echo two > a; git commit -qam later");
    assert_eq!(listed(&world.json("undo")["paths"], ""), "b");
    assert_eq!(listed(&world.json("restore s1 --yes")["paths"], ""), "a");
    assert_eq!(world.sh("git log --format=%s; git config a.b"), "later\nstart\nc\n");

    assert_eq!(world.error(2, "restore s1 .bare/config --yes"), "usage");
    for path in [".bare/hooks/pre-commit", ".jj/x", "d/.hg/hgrc"] {
        let wish = json!({ "verb": "save", "path": path, "base": null, "content": "x", "thread": "main" });
        assert_eq!(world.rpc().here("perform", json!({ "wish": wish })), "usage", "{path}");
    }
    let wish = json!({ "verb": "save", "path": "c", "base": null, "content": "x", "thread": "main" });
    assert_eq!(world.rpc().here("perform", json!({ "wish": wish }))["state"], "committed");
}

#[test]
fn git_works_in_a_worktree_inside_its_bare_repository() {
    for place in ["main", "trees/main"] {
        let mut world = World::with_git("echo one > a");
        world.sh(&format!("git clone -q --bare . ~/repo.git; git -C ~/repo.git worktree add -q {place} main"));
        world.project = world.home.join("repo.git").join(place);
        commits_privately(&world, "~/repo.git");
    }
}

#[test]
fn a_project_around_such_a_repository_holds_only_the_worktrees_files() {
    let mut world = World::with_git("echo one > a");
    world.sh("git clone -q --bare . ~/repo.git; git -C ~/repo.git worktree add -q main main");
    world.project = world.home.join("repo.git");
    assert_eq!(world.json("snapshot")["files"], 1);
    world.turn(&format!("cd main; {COMMIT}"));
    assert_eq!(listed(&world.json("show o1")["paths"], ""), "main/a");
}

#[test]
fn objects_borrowed_from_clones_in_tmp_are_there() {
    let mut world = World::with_git("echo one > a");
    let base = world.base.display();
    world.sh(&format!(
        "git clone -q . {base}/first; cd {base}; git clone -qs first second; git clone -qs second ~/third"
    ));
    world.project = world.home.join("third");
    assert_eq!(world.output("git show HEAD:a"), "one\n");
    commits_privately(&world, &format!(".git {base}/first"));
}

#[test]
fn commits_are_kept_with_reftable_also_in_a_linked_worktree() {
    let mut world = with_reftable("echo one > a");
    world.sh("mkdir -p .git/hooks; git worktree add -qb side ../linked");
    commits_privately(&world, ".git");
    world.project = world.home.join("linked");
    commits_privately(&world, "../project/.git");
}

#[test]
fn a_session_keeps_its_view_in_a_worktree_inside_its_bare_repository() {
    let mut world = World::with_agent("echo one > a; git init -qb main; git add a; git commit -qm start");
    world.sh("git clone -q --bare . ~/repo.git; git -C ~/repo.git worktree add -q trees/main main");
    world.project = world.home.join("repo.git/trees/main");
    let mut shell = world.start_agent(world.command(binary()).args(["shell", "--", "sh", "-c", "standin --hooked"]));
    for word in ["two", "three", "four"] {
        world.sh(&format!("git branch {word}; mkdir ../{word}"));
        shell.sh(&format!(
            "echo {word} > {}/a; git commit -qam {word}; neuron-store checkpoint",
            world.project.display()
        ));
        assert_eq!(world.read("a"), format!("{word}\n"));
    }
    assert_eq!(shell.quit().0, 0);
}
