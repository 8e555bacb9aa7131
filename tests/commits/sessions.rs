//! Git from one prompt of an agent to the next.

use super::*;

fn world() -> World {
    World::with_agent("cp ../lines a; git init -qb main; git add a; git commit -qm start")
}

#[test]
fn the_next_prompt_amends_the_agents_own_commit() {
    let world = world();
    let mut agent = world.agent(EVERYDAY);
    assert!(agent.prompt(&commit("a", 3, "agent").trim().replace('\n', ";")).contains("1 commit, on main"));
    agent.prompt("git commit -q --amend -m amended");
    assert_eq!(history(&world), "amended start /");
    agent.quit();
}

#[test]
fn a_prompt_on_top_of_a_held_turn_sees_its_commits_and_loses_them_with_it() {
    let world = world();
    let mut agent = world.agent("--review --policy everyday");
    agent.prompt("echo 1 > b; git add b; git commit -qm rejected");
    assert_eq!(agent.sh("git log --format=%s | xargs"), "rejected start\n");
    world.json("reject t1");
    agent.prompt(
        "echo 1 > c; git add c; git commit -qm one; git init -q new; git -C new commit -q --allow-empty -m new",
    );
    agent.prompt("git commit -q --amend -m two; git -C new commit -q --amend --allow-empty -m newer");
    assert_eq!(history(&world), "start /");
    world.json("accept");
    agent.quit();
    assert_eq!(
        (history(&world), world.sh("git -C new log --format=%s")),
        ("two start / ??_new/".into(), "newer\n".into())
    );
    assert_eq!(listed(&world.json("status")["pending"], "id"), "");
}

#[test]
fn a_merge_that_one_prompt_leaves_unfinished_is_held_for_the_next_to_end() {
    let world = world();
    world.sh(&format!(
        "git switch -qc side; {} git switch -q main; {}",
        commit("a", 3, "side"),
        commit("a", 3, "main")
    ));
    let mut agent = world.agent(EVERYDAY);
    agent.prompt("git merge -q side || true");
    assert_eq!(reasons(&world.json("show t1")), "git_unfinished");
    agent.prompt("git checkout -q --theirs a; git commit -qam merged");
    agent.quit();
    assert_eq!(
        world.sh("git log --format=%s -1; git log --format=%p -1 | wc -w; git status --porcelain"),
        "merged\n2\n"
    );
}

#[test]
fn a_worktree_of_the_agents_lasts_from_prompt_to_prompt_and_only_its_branch_lands() {
    let world = world();
    let mut agent = world.agent(EVERYDAY);
    agent.sh("git worktree add -qb work .claude/worktrees/w; cd .claude/worktrees/w");
    agent.prompt("echo staged > b; git add b");
    agent.prompt("echo 1 > c; git add c; git commit -qm inside; echo uncommitted > d");
    assert_eq!(agent.sh("git status --porcelain"), "?? d\n");
    agent.quit();
    assert_eq!(world.sh("git worktree list | wc -l; git show work:b; ls -A | xargs"), "1\nstaged\n.git a\n");
    assert_eq!(history(&world), "start /");

    world.json("scratch clear");
    everyday(&world, "test $(git worktree list | wc -l) = 1");
}
