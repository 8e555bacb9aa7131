//! The metadata of jj, Mercurial, Sapling and Subversion is treated as git's is.

use serde_json::json;

use crate::support::*;

const FILES: &str = "mkdir sub; echo one > a; echo one > sub/b";

fn checkout(setup: &str) -> World {
    let mut world = World::new("");
    world.env.extend(["JJ_USER", "JJ_EMAIL", "HGUSER"].map(|name| (name, "test@example.com".into())));
    world.sh(setup);
    world
}

/// `commit` records the working files under the message `$1`, and `log` lists the messages that `name` knows of.
fn is_treated_as_gits(world: &World, name: &str, commit: &str, log: &str) {
    let status = String::from_utf8(world.raw(0, "-C sub --json status").stdout).unwrap();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    assert_eq!(status["project"], json!(world.project), "a subfolder belongs to the checkout");
    assert_eq!(world.json("snapshot")["files"], 2);

    let before = picture(&world.project.join(name));
    let turn = world.turn_with(0, &format!("--yes --include {name}"), &format!("echo two > a; set -- turn; {commit}"));
    assert_eq!((changes(&turn), &turn["scratch"]), ("modify a".into(), &json!([])));
    assert!(picture(&world.project.join(name)) == before);
    assert!(!world.output(log).contains("turn"), "the next turn starts from the person's metadata");

    let running = world.paused("", "true", &format!("{log} > seen"));
    world.sh(&format!("echo three > a; set -- later; {commit}"));
    running.resume(0);
    assert!(world.read("seen").contains("start") && !world.read("seen").contains("later"));
    assert!(world.output(log).contains("later"));

    assert_eq!(listed(&world.json("restore s1 --yes")["paths"], ""), "a seen");
    assert!(world.sh(log).contains("later"));
}

#[test]
fn jj_alone_and_colocated() {
    for option in ["--no-colocate", "--colocate"] {
        let world = checkout(&format!("{FILES}; jj git init {option}; jj commit -m start"));
        is_treated_as_gits(&world, ".jj", "jj commit -m $1", "jj log --no-graph -T description");
        assert!(world.json("show t1")["git"][0]["commits"].to_string().contains("turn"), "its commits are kept");
    }
}

#[test]
fn jj_works_in_a_further_workspace() {
    let mut world =
        checkout(&format!("{FILES}; jj git init --no-colocate; jj commit -m start; jj workspace add ../second"));
    let before = world.picture();
    let first = std::mem::replace(&mut world.project, world.home.join("second"));
    assert_eq!(changes(&world.turn("echo two > a; jj commit -m turn")), "modify a");
    assert!(picture(&first) == before);
}

#[test]
fn mercurial() {
    let world = checkout(&format!("{FILES}; hg init; hg commit -qAm start"));
    is_treated_as_gits(&world, ".hg", "hg commit -m $1", "hg log -T '{desc} '");
}

#[test]
fn mercurial_works_in_a_share() {
    let mut world = checkout(&format!(
        "{FILES}; hg init; hg commit -qAm start; hg --config extensions.share= share -q . ../second"
    ));
    let before = world.picture();
    let first = std::mem::replace(&mut world.project, world.home.join("second"));
    assert_eq!(changes(&world.turn("echo two > a; hg commit -m turn")), "modify a");
    assert!(picture(&first) == before);
}

#[test]
fn subversion() {
    let world = checkout(&format!(
        "svnadmin create ~/server; svn checkout -q file://$HOME/server .; {FILES}; svn add -q *; svn propset -q start x a"
    ));
    // A commit goes to the server. A property is a change that only `.svn` holds.
    is_treated_as_gits(&world, ".svn", "svn propset -q $1 x a", "svn proplist a");
}

#[test]
fn sapling_by_the_name_of_its_directory() {
    let world = checkout(&format!("{FILES}; mkdir -p .sl/store; echo start > .sl/store/log"));
    is_treated_as_gits(&world, ".sl", "echo $1 >> .sl/store/log", "cat .sl/store/log");
}
