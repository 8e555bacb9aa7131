//! Which policy a turn gets.

use serde_json::json;

use super::EVERYDAY;
use crate::support::*;

#[test]
fn a_flag_wins_over_the_project_and_that_over_the_top_level_and_that_over_the_commands_default() {
    let world = World::new("ln -s project ../alias");
    assert_eq!(world.turn("true")["policy"], "strict");
    world.configure("policy = 'everyday'");
    assert_eq!(world.turn("true")["policy"], "everyday");
    world.configure(
        "policy = 'everyday'
        [policies.careful]
        base = 'everyday'
        max_deletes = 5
        [policies.everyday]
        ask = false
        [projects.'~/alias/']
        policy = 'careful'
        time_limit = '90s'
        [projects.'~/other']
        policy = 'strict'",
    );
    let policy = world.json("policy");
    assert_eq!(
        json!([policy["name"], policy["max_deletes"], policy["home"], policy["ask"], policy["time_limit"]]),
        json!(["careful", 5, "scratch", false, "90s"])
    );
    assert_eq!(world.turn("true")["policy"], "careful");
    assert_eq!(world.turn_with(0, "--policy strict", "true")["policy"], "strict");
    assert_eq!(world.json("policy strict")["time_limit"], "90s");
}

#[test]
fn a_turn_keeps_the_policy_that_it_began_with() {
    let world = World::new("touch a");
    world.configure("policy = 'everyday'");
    let running = world.paused("", "rm a", "true");
    world.configure("policy = 'strict'");
    assert_eq!(running.resume(0)["state"], "applied");
}

#[test]
fn a_mistake_in_a_policy_is_named_and_starts_no_turn() {
    let world = World::new("");
    assert_eq!(world.error(2, "policy lax"), "usage");
    assert_eq!(world.error(125, "run --policy lax -- touch a"), "usage");
    assert_eq!(world.error(2, "send --provider claude --policy lax hello"), "usage");
    for (settings, cause) in [
        ("[policies.mine]\nbase = 'mine'", "its own base"),
        ("[policies.mine]\nbase = 'lax'", "no policy"),
        ("[policies.mine]\npass = ['conflict']", "only a review reason"),
        ("[policies.mine]\ndependencies = ['a/b']", "by its name alone"),
        ("[policies.mine]\ntime_limit = '90'", "such as 90s"),
        ("[policies.mine]\nmax_delete = 1", "max_delete"),
        ("[policies.mine]\n[projects.'~/project']\nbase = 'mine'", "has no `base`"),
    ] {
        world.configure(settings);
        let message = world.exits(125, "run --policy mine -- touch a")["error"]["message"].to_string();
        assert!(message.contains(cause), "{settings}: {message}");
    }
    assert!(!world.exists("a"));
}

#[test]
fn a_profiles_name_is_a_command_and_all_that_follows_it_is_the_agents() {
    let mut world =
        World::new("touch a b; mkdir ../bin; printf '#!/bin/sh\necho \"$@\" > said; rm -f a' > ../bin/tidy");
    world.env.insert("PATH", format!("{}/bin:{}", world.home.display(), world.env["PATH"].display()).into());
    world.sh("chmod +x ../bin/tidy");
    assert_eq!(world.error(2, "tidy"), "usage");
    world.configure("[agents.tidy]");
    let held = world.exits(3, "--thread other --policy strict tidy");
    assert_eq!(reasons(&held), "delete");
    assert_eq!(world.json("tidy --help --thread x -- y")["policy"], "everyday");
    assert_eq!((world.read("said"), world.exists("a")), ("--help --thread x -- y\n".into(), false));
}

#[test]
fn the_prompt_after_an_interrupted_one_goes_on_from_it_however_often() {
    let world = World::with_agent("");
    let mut agent = world.agent(EVERYDAY);
    agent.start("one");
    agent.sh("echo 1 > b");
    assert!(agent.start("two").contains("t2 continues on top of it"));
    agent.sh("cp b c");
    agent.prompt("cp c d");
    assert_eq!(world.sh("cat b c d"), "1\n1\n1\n");
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied superseded superseded");
}

#[test]
fn an_agent_is_told_once_that_programs_outside_see_the_persons_files() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    assert!(agent.prompt("true").contains("A dev server"));
    assert!(!agent.prompt("true").contains("A dev server"));
}
