//! The check that a turn must pass, on the project as it would be, before it lands.

use serde_json::json;

use super::printed;
use crate::support::*;

fn with_check(world: World, check: &str) -> World {
    let earlier = std::fs::read_to_string(world.home.join(".config/neuron-store/config.toml")).unwrap_or_default();
    world.configure(&format!("{earlier}\n[policies.strict]\ncheck = {check:?}"));
    world
}

#[test]
fn it_sees_the_persons_other_files_and_the_threads_scratch_and_publishes_none_of_its_writes() {
    let check =
        "echo run >> build.log; echo junk > junk; test -e built && test ! -e poison || { echo broken; exit 7; }";
    let world = with_check(World::new("printf 'built\\nbuild.log\\n' > .gitignore"), check);
    let running = world.paused("", "touch a built", "true");
    world.write("poison", "");
    let turn = running.resume(3);
    assert_eq!(
        json!([reasons(&turn), turn["checks"][0]["exit_code"], turn["checks"][0]["output"]]),
        json!(["check_failed", 7, "broken\n"])
    );
    assert!(world.text("show t1").contains("Failed"));

    world.sh("rm poison");
    let turn = world.json("retry t1");
    assert_eq!(json!([turn["state"], turn["tested"], turn["reasons"]]), json!(["applied", true, []]));
    assert_eq!((world.sh("ls"), world.output("cat build.log")), ("a\n".into(), "run\nrun\n".into()));
}

#[test]
fn it_is_run_again_if_the_project_changes_meanwhile_three_times_at_most() {
    let world = World::new("mkfifo ../started ../go");
    let check = "echo > ~/started; read _ < ~/go";
    let mut run = world.command(binary());
    let mut run =
        run.args(["run", "--check", check, "--", "touch", "a"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    world.sh(
        "timeout 50 sh -ec 'for n in 1 2 3; do read _ < ../started; test ! -e a; touch saved$n; echo > ../go; done'",
    );
    assert!(run.wait().unwrap().success() && world.exists("a"));
}

#[test]
fn yes_and_accept_pass_it_and_a_turn_without_changes_needs_none() {
    let world = with_check(World::new(""), "false");
    assert_eq!(world.turn("true")["checks"], json!([]));
    world.turn_with(0, "--yes", "touch a");
    world.turn_with(3, "", "touch b");
    world.json("accept");
    world.sh("$NS run --check '' -- touch c; $NS workspace open; $NS workspace exec t5 -- touch d");
    assert_eq!(
        (reasons(&world.exits(3, "workspace capture t5")), world.sh("ls | xargs")),
        ("check_failed".into(), "a b c\n".into())
    );
}

#[test]
fn check_can_test_a_held_turn_merged() {
    let world = World::new("");
    world.turn_with(0, "--review", "touch a");
    world.write("poison", "");
    assert_eq!(world.json("check t1 -- test ! -e poison")["tested"], true);
    assert_eq!(world.exits(1, "check t1 --merged -- test ! -e poison")["tested"], false);
    assert_eq!(world.error(125, "check t1"), "usage");
    let world = with_check(world, "test -e a -a -e poison");
    assert_eq!(world.json("check t1")["state"], "held");
}

#[test]
fn an_agent_hears_of_a_failure_with_its_next_prompt() {
    let world = with_check(World::with_agent(""), "touch junk; test ! -e bug || { echo found the bug; false; }");
    let mut agent = world.agent("");
    assert!(agent.prompt("touch b bug").contains("its check failed"));
    let said = agent.start("fix it");
    assert!(said.contains("additionalContext") && said.contains("found the bug"), "{said}");
    agent.sh("rm bug");
    assert!(agent.stop().contains("t2 applied"));
    assert_eq!(agent.quit().0, 0);
    assert_eq!(world.sh("ls | xargs"), "a b\n");
}

#[test]
fn a_shells_checkpoint_runs_it() {
    let world = with_check(World::new(""), "test ! -e bug");
    world.sh(
        "$NS shell sh -c 'touch a; neuron-store checkpoint; touch bug; neuron-store checkpoint; true' || test $? = 3",
    );
    assert_eq!((world.sh("ls"), reasons(&world.json("show t2"))), ("a\n".into(), "check_failed".into()));
    assert!(printed(&world, 3, "--thread other", "touch bug").contains("Checking t3"));
}

#[test]
fn under_send_a_failure_is_repaired_three_times_at_most() {
    let world = with_check(World::with_provider(), "test ! -e bug || { echo found the bug; false; }");
    world.repair_with("rm bug");
    world.send("", "touch b bug");
    world.reach("t2", "applied");
    assert!(world.text("output t2").contains("found the bug") && world.exists("b"));

    world.repair_with("echo more >> bug");
    world.send("", "touch bug");
    let last = world.reach("t6", "waiting_for_review");
    assert_eq!(json!([last["repairs"], reasons(&last)]), json!([3, "check_failed"]));
    world.repair_with("rm bug; touch c");
    world.exits(3, "retry t6");
    world.reach("t7", "applied");
}

#[test]
fn repair_stops_at_a_providers_limit_until_the_person_resumes() {
    let world = with_check(World::with_provider(), "test ! -e bug");
    world.repair_with("echo \"You've hit your usage limit.\"");
    world.send("", "touch b bug");
    let threads = world.until("threads.list", json!({}), |list| list["threads"][0]["state"] == "stalled");
    assert_eq!(
        json!([threads["threads"][0]["failure"]["code"], threads["threads"][0]["turn"]["repairs"]]),
        json!(["limit", 1])
    );
    world.repair_with("rm bug");
    world.json("threads resume");
    world.reach("t3", "applied");
}
