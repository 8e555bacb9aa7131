//! Turns that start with git's path variables set, as they are in a hook.

use crate::support::*;

const STAGED: &str = "git diff --cached --name-only";

fn world() -> World {
    World::with_git("mkdir sub; echo 0 | tee a b sub/c")
}

#[test]
fn a_turn_in_a_pre_commit_hook_sees_what_is_being_committed_and_cannot_change_it() {
    let world = world();
    world.sh("git worktree add -q ../linked");
    for (dir, flags) in [(".", ""), (".", "--separate-path"), (".", "-C sub"), ("../linked", "")] {
        let hook = format!("#!/bin/sh\n$NS run {flags} -- sh -ec '{STAGED}; git read-tree --empty' > ~/seen");
        world.write(".git/hooks/pre-commit", hook);
        world.sh("chmod +x .git/hooks/pre-commit");
        for (commit, files) in [
            ("git add b; git commit -qm staged", "b\n"),
            ("git add b; git commit -qm only a", "a\n"),
            ("git commit -qam all", "a\nb\n"),
        ] {
            let said = world
                .sh(&format!("cd {dir}; echo more | tee -a a b > /dev/null; {commit}; git show --format= --name-only"));
            assert_eq!((&*world.read("../seen"), &*said), (files, files), "{commit} in {dir} with {flags}");
        }
    }
}

#[test]
fn an_index_in_any_other_place_is_seen_and_never_written() {
    let world = world();
    world.sh("echo 1 > a; echo '*.index' > .git/info/exclude");
    for index in ["$XDG_RUNTIME_DIR/index", "$HOME/index", "../../index", ".git/other", "own.index"] {
        let said = world.sh(&format!(
            "cp -p .git/index {index}; export GIT_INDEX_FILE={index}; git add a; cp {index} ~/before
            $NS -C sub run -- sh -ec '{STAGED}; git rm -q --cached c; {STAGED}'
            cmp {index} ~/before"
        ));
        assert_eq!(said, "a\na\nsub/c\n", "{index}");
    }
    // A missing index starts empty, but a missing lock file means that the commit is over.
    let list = |index: &str| world.sh(&format!("GIT_INDEX_FILE={index} $NS run -- sh -ec 'git add b; git ls-files'"));
    assert_eq!((list("$HOME/new"), world.exists("../new")), ("b\n".into(), false));
    assert_eq!(list(".git/index.lock"), "a\nb\nsub/c\n");
    assert!(
        world.sh("GIT_INDEX_FILE=sub $NS run -- true 2>&1 || true").contains("GIT_INDEX_FILE names: it is not a file")
    );
}

#[test]
fn an_edit_in_the_second_of_the_indexs_making_is_noticed_with_its_copy() {
    let said = world().sh("git config core.trustctime false; export GIT_INDEX_FILE=~/index
        touch -d @1000000000 a; git add a; echo 1 > a; touch -d @1000000000 a ~/index
        $NS run -- git diff --name-only");
    assert_eq!(said, "a\n");
}

#[test]
fn what_gits_other_variables_name_in_a_private_directory_is_shown_read_only() {
    let world = world();
    let said = world.sh(
        "cd $XDG_RUNTIME_DIR; git config -f config test.key seen; git init -q --bare lender; touch unnamed
        export OBJECT=$(echo lent | git -C lender hash-object -w --stdin); cd ~/project
        export GIT_CONFIG_GLOBAL=$XDG_RUNTIME_DIR/config GIT_ALTERNATE_OBJECT_DIRECTORIES=/missing:$XDG_RUNTIME_DIR/lender/objects
        $NS run -- sh -ec 'git config test.key; git cat-file blob $OBJECT; test ! -e $XDG_RUNTIME_DIR/unnamed
            if (echo >> $GIT_CONFIG_GLOBAL) || touch $XDG_RUNTIME_DIR/lender/objects/x; then exit 1; fi'",
    );
    assert_eq!(said, "seen\nlent\n");
}

#[test]
fn a_repository_named_by_its_path_follows_the_view_to_a_separate_path() {
    let script = format!("echo 1 > a; git add a; {STAGED}");
    let said =
        world().sh(&format!("GIT_DIR=$PWD/.git GIT_WORK_TREE=$PWD $NS run --separate-path -- sh -ec '{script}'"));
    assert_eq!(said, "a\n");
}
