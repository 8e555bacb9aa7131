//! Random git commands give the same repository in a turn as in a plain copy.

use super::*;

/// Commits get the same names in both places only with the same times.
const FIXED_TIME: &str = "export GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000'";

fn random_script(random: &mut fastrand::Rng, round: usize) -> String {
    let mut script = format!("{FIXED_TIME}\n");
    for step in 0..8 {
        let (file, branch) =
            (["a", "b", "d/c", "e f"][random.usize(..4)], ["main", "x", "y", "x/z"][random.usize(..4)]);
        let change = format!("mkdir -p d; echo {round}.{step} >> '{file}'");
        let command = match random.usize(..20) {
            0..3 => change,
            3..5 => format!("{change}; git add '{file}'"),
            5..8 => format!("{change}; git add -A; git commit -m {round}.{step}"),
            8 => format!("git commit --amend -m amended{round}.{step}"),
            9 => format!("git switch -c {branch}"),
            10 => format!("git switch {branch}"),
            11 => format!("git branch -D {branch}"),
            12 => format!("git branch -M {branch}"),
            13 => format!("git tag -f{} t{}", ["", "am note"][step % 2], random.usize(..2)),
            14 => format!("{change}; git stash"),
            15 => format!("git stash {}", ["drop", "drop stash@{1}"][step % 2]),
            16 => format!("git rm --cached '{file}'"),
            17 => format!("git reset {} HEAD~", ["--soft", "--mixed", "--hard"][random.usize(..3)]),
            18 => "git switch --detach".into(),
            _ => format!("{change}; chmod +x '{file}'; git add -N '{file}'"),
        };
        script += &format!("{{ {command}; }} >/dev/null 2>&1 || true\n");
    }
    script
}

fn rounds() -> usize {
    std::env::var("MODEL_ROUNDS").map_or(10, |rounds| rounds.parse().unwrap())
}

#[test]
fn with_the_person_idle_refs_index_and_files_are_equal_and_undo_gives_all_three_back() {
    let (world, mut random) = (repository(), fastrand::Rng::with_seed(1));
    world.sh("cp -a . ../copy");
    for round in 0..rounds() {
        let (script, before) = (random_script(&mut random, round), (world.sh(STATE), world.picture()));
        let expected = (world.sh(&format!("cd ../copy; {script}{STATE}")), picture(&world.home.join("copy")));
        let turn = world.turn_with(0, "--yes --policy everyday", &script);
        assert_eq!((world.sh(STATE), world.picture()), expected, "{script}{turn}");
        if turn["state"] == "applied" {
            world.json("undo");
            assert_eq!((world.sh(STATE), world.picture()), before, "undo of {script}");
            world.json("redo");
            assert_eq!((world.sh(STATE), world.picture()), expected, "redo of {script}");
        }
    }
    world.sh("git fsck --no-dangling");
}

#[test]
fn with_the_person_committing_and_staging_nothing_of_theirs_is_lost() {
    let (world, mut random) = (repository(), fastrand::Rng::with_seed(2));
    for round in 0..rounds() {
        let script = random_script(&mut random, round);
        let turn = world.paused("--yes --policy everyday", &script, "");
        let (committed, staged) = (format!("committed{round}"), format!("staged{round}"));
        let commit = world.sh(&format!(
            "echo 1 > {committed}; git add {committed}; git commit -qm person {committed}; git rev-parse HEAD"
        ));
        world.sh(&format!("echo staged > {staged}; git add {staged}; echo unstaged >> {staged}"));
        let is_all_there = format!(
            "git fsck --no-dangling; git rev-list --branches HEAD | grep -c {}; git show :{staged}; cat {committed} {staged}",
            commit.trim()
        );
        let turn = turn.resume(0);
        assert_eq!(world.sh(&is_all_there), "1\nstaged\n1\nstaged\nunstaged\n", "{script}{turn}");
        if turn["state"] == "applied" {
            assert_eq!(
                world.sh(&format!("$NS undo >&2; {is_all_there}; $NS redo >&2")),
                "1\nstaged\n1\nstaged\nunstaged\n",
                "{script}"
            );
        }
    }
}
