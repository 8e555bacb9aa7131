//! What lands of a turn's git work while the person is idle, and what is held.

use super::*;

/// Gives the repository a remote, which somebody else has pushed a commit to.
fn with_remote(world: &World) {
    world.sh("git clone -q --bare . ~/remote; git remote add origin ~/remote; git fetch -q; git branch -qu origin/main
        git clone -q ~/remote ~/other; cd ~/other; echo theirs > c; git add c; git commit -qm upstream; git push -q");
}

#[test]
fn a_commit_lands_with_a_fresh_index_and_every_verb_moves_it() {
    let world = repository();
    let turn = everyday(&world, &commit("a", 3, "one"));
    assert_eq!((&turn["git"][0]["state"], warning_codes(&turn)), (&"landed".into(), String::new()));
    // This fails for an entry whose times git has not noted.
    world.sh("git diff-index --quiet HEAD; test $(stat -c %a .git/index) = 644");
    everyday(&world, &commit("b", 3, "two"));
    for (verb, expected) in [
        ("undo", "one start /"),
        ("redo", "two one start /"),
        ("revert t2", "one start /"),
        ("reapply t2", "two one start /"),
        ("rewind t1 --yes", "start /"),
        ("undo", "two one start /"),
    ] {
        world.json(verb);
        assert_eq!(history(&world), expected, "{verb}");
    }
}

#[test]
fn undo_takes_the_files_back_alone_once_the_ref_has_moved_and_redo_outlasts_a_prune() {
    let world = repository();
    everyday(&world, &commit("a", 3, "agent"));
    world.sh("$NS undo; git reflog expire --expire=now --all; git gc -q --prune=now; $NS gc; $NS redo");
    world.sh(&commit("b", 3, "person"));
    assert_eq!(warning_codes(&world.json("undo")), "git_left_alone");
    assert_eq!(history(&world), "person agent start / _M_a");
}

#[test]
fn a_plan_lists_its_refs_and_is_stale_once_they_move() {
    let world = repository();
    world.turn_with(0, "--review --policy everyday", &commit("a", 3, "agent"));
    let plan = world.json("plan accept");
    assert_eq!(
        (listed(&plan["git"][0]["refs"], "name"), history(&world)),
        ("refs/heads/main".into(), "start /".into())
    );
    world.sh(&commit("b", 3, "person"));
    assert_eq!(world.error(3, &format!("apply {}", id(&plan))), "stale");
    world.json("accept");
    assert_eq!(history(&world), "agent person start /");
}

#[test]
fn only_losing_a_commit_that_the_thread_did_not_make_is_held() {
    let world = repository();
    world.sh(&format!("git switch -qc side; {} git switch -q main; echo x >> a; git stash -q", commit("b", 3, "side")));
    let before = world.sh(STATE);
    for script in
        ["git commit -q --amend -m other", "git branch -qD side", "git stash drop -q", "git branch -f side main"]
    {
        let turn = world.turn_with(3, EVERYDAY, script);
        assert_eq!((reasons(&turn), world.sh(STATE)), ("rewrites_history".into(), before.clone()), "{script}");
        world.sh(&format!("$NS accept {}; $NS undo", id(&turn)));
        assert_eq!(world.sh(STATE), before, "{script}");
    }
    everyday(&world, &commit("a", 3, "own"));
    everyday(&world, "git commit -q --amend -m amended");
    assert_eq!(
        reasons(&world.turn_with(3, "--thread other --policy everyday", "git reset -q HEAD~")),
        "rewrites_history"
    );
    everyday(&world, "git merge -q side; git branch -qd side");
}

#[test]
fn a_stash_of_the_persons_work_lands_and_a_checkout_of_it_is_held() {
    let world = repository();
    world.sh("echo mine >> a; echo new > untracked");
    assert_eq!(reasons(&world.turn_with(3, "--thread other --policy everyday", "git checkout -q a")), "discards_work");
    everyday(&world, "git stash -qu");
    assert_eq!(history(&world), "start /");
    assert_eq!(world.sh("git stash pop -q; tail -1 a; cat untracked"), "mine\nnew\n");
}

#[test]
fn a_commit_says_so_if_it_takes_in_the_persons_work_and_not_for_an_earlier_turns() {
    let world = repository();
    everyday(&world, &edit("a", 3, "agent"));
    world.sh(&edit("b", 3, "person"));
    let turn = everyday(&world, "git commit -qam all");
    assert_eq!(
        (warning_codes(&turn), listed(&turn["warnings"][0]["paths"], "")),
        ("commits_your_work".into(), "b".into())
    );
}

#[test]
fn configuration_hooks_and_replacements_never_land() {
    let world = repository();
    let script = "git config core.pager x; echo x > .git/hooks/pre-push; git commit -q --allow-empty -m agent
        git replace HEAD~ $(git commit-tree -m forged HEAD^{tree})";
    let message = everyday(&world, script)["warnings"][0]["message"].to_string();
    assert!(message.contains("configuration and hooks"), "{message}");
    world.sh("test ! -e .git/hooks/pre-push; test -z \"$(git config core.pager || true)\"");
    assert_eq!(history(&world), "agent start /");
}

#[test]
fn an_object_that_git_finds_malformed_is_not_imported() {
    let world = repository();
    let script = "touch new; tree=$(printf '100644 blob %s\\t.git\\n' $(git rev-parse HEAD:a) | git mktree); git branch bad $(git commit-tree -m bad $tree)";
    assert_eq!(reasons(&world.turn_with(3, EVERYDAY, script)), "git_failed");
    world.exits(0, "accept t1 --commits");
    assert_eq!((history(&world), world.sh("git branch --list bad")), ("start / ??_new".into(), String::new()));
}

#[test]
fn pull_and_push_leave_the_repository_as_they_would_outside() {
    let world = repository();
    with_remote(&world);
    let flags = format!("{EVERYDAY} --allow {}/remote", world.home.display());
    world.turn_with(0, &flags, &format!("{} git pull -q --rebase; git push -q", commit("a", 3, "agent")));
    assert_eq!(history(&world), "agent upstream start /");
    assert_eq!(world.sh("git pull -q --ff-only; git status -sb"), "## main...origin/main\n");
}

#[test]
fn init_and_clone_give_a_working_repository_that_undo_removes() {
    let world = repository();
    let script = "git clone -q --depth 1 file://$PWD deep/copy; git -C deep/copy config core.pager x
        git -C deep/copy remote add odd 'ext::sh -c x'; git init -qb trunk fresh; cd fresh; echo a > a; git add a; git commit -qm made";
    everyday(&world, script);
    let describe = "cd deep/copy; git fsck; git status -sb; git fetch -q; git remote; git config core.pager || cd ../../fresh; git status -sb; git log --format=%s";
    let expected = "## main...origin/main\norigin\n## trunk\nmade\n";
    world.sh("$NS undo; test ! -e deep; test ! -e fresh; $NS redo");
    assert_eq!(world.sh(describe), expected);

    world.sh("git -C fresh commit -q --allow-empty -m person; git -C fresh reset -q HEAD~");
    assert_eq!(warning_codes(&world.json("undo")), "git_left_alone");
    assert_eq!(world.sh("git -C fresh log -g --format=%s | grep -c person"), "1\n");
}

#[test]
fn under_strict_one_command_brings_the_commits_over_later() {
    let world = repository();
    world.turn(&format!("{} git tag -am tagged v1", commit("a", 3, "agent")));
    assert_eq!(history(&world), "start / _M_a");
    assert!(world.text("show t1").contains("accept t1 --commits"));
    world.sh(&format!("{}git commit -qm person b; $NS gc; $NS accept t1 --commits", edit("b", 3, "person")));
    assert_eq!((history(&world), world.sh("git describe")), ("agent person start /".into(), "v1\n".into()));
    assert_eq!(world.json("accept t1 --commits")["state"], "empty");
    world.json("undo");
    assert_eq!(history(&world), "person start / _M_a");
}

#[test]
fn commits_are_signed_outside_and_wait_if_that_fails() {
    let world = repository();
    world.sh("ssh-keygen -qt ed25519 -N '' -f ~/key; echo \"test@example.com $(cat ~/key.pub)\" > ~/signers
        git config --global gpg.format ssh; git config --global user.signingKey ~/key
        git config --global gpg.ssh.allowedSignersFile ~/signers; git config --global commit.gpgSign true");
    let script = format!(
        "test \"$(git config commit.gpgSign)\" = false; {} {} git init -q new; git -C new commit -q --allow-empty -m new",
        commit("a", 3, "one"),
        commit("a", 9, "two")
    );
    everyday(&world, &script);
    assert_eq!(world.sh("git log --format=%s:%G? | xargs; git -C new log --format=%G?"), "two:G one:G start:N\nG\n");

    world.sh("rm -r new; mv ~/key ~/away");
    assert_eq!(everyday(&world, "git commit -q --amend -m three")["git"][0]["state"], "waiting");
    world.sh("mv ~/away ~/key; $NS accept --commits");
    assert_eq!(
        world.sh("git log --format=%s:%G? | xargs; git for-each-ref refs/neuron-store"),
        "three:G one:G start:N\n"
    );
}
