//! Providers, and the repair of their held turns.

use neuron_model::api::*;
use serde_json::json;

use crate::support::*;

/// The provider's turn t1 conflicts with the person's save.
fn conflict() -> World {
    let world = World::new("base\n");
    world.send("the task");
    let provider = world.next_provider();
    world.save("a", "person 0\n");
    assert_eq!(provider.finish(&world, "turn\n")["phase"], "waiting_for_save");
    world
}

#[test]
fn a_save_that_ends_the_conflict_lands_the_turn_without_a_repair() {
    let world = conflict();
    world.save("a", "base\n");
    assert_eq!(world.reach("t1", "applied")["repairs"], 0);
    assert_eq!(world.read("a"), "turn\n");
}

#[test]
fn a_repair_is_given_the_task_the_proposal_and_the_saves() {
    let world = conflict();
    world.save("a", "person 1\n");
    let repair = world.next_provider();
    let prompt = repair.workspace.prompt.clone().unwrap();
    assert!(["the task", "+turn", "+person 1"].iter().all(|part| prompt.contains(part)), "{prompt}");
    assert_eq!(repair.finish(&world, "both\n")["state"], "applied");
    assert_eq!((world.show("t1")["state"].take(), world.read("a")), (json!("superseded"), "both\n".into()));
}

#[test]
fn saves_bring_three_repairs_at_most_and_a_retry_one_more() {
    let world = conflict();
    world.save("a", "person 1\n");
    // A save during a repair makes that repair conflict too, and so asks for the next.
    for (number, phase) in [(2, "waiting_for_repair"), (3, "waiting_for_repair"), (4, "waiting_for_review")] {
        let repair = world.next_provider();
        world.save("a", &format!("person {number}\n"));
        assert_eq!(repair.finish(&world, "repaired\n")["phase"], phase);
    }
    world.call::<Retry>(json!({ "turn": "t4", "sender": { "environment": {} } }));
    assert_eq!(world.next_provider().finish(&world, "both\n")["repairs"], 4);
    assert_eq!(world.read("a"), "both\n");
}

#[test]
fn a_repair_that_dies_gives_the_turn_back() {
    let world = conflict();
    world.call::<Instruct>(json!({ "turn": "t1", "text": "keep both", "sender": { "environment": {} } }));
    world.next_provider().exit(Ok(()));
    world.reach("t2", "no_change");
    assert_eq!((world.show("t1")["state"].take(), world.read("a")), (json!("held"), "person 0\n".into()));
}

#[test]
fn a_message_whose_provider_cannot_start_stays_first_in_line() {
    let world = World::new("base\n");
    world.send("first");
    let launched = world.host.until(|| world.host.take_launched());
    launched.exit.send(Err(ApiError::new(ErrorCode::NoSandbox, "no sandbox"))).unwrap();
    let stuck = world.host.until(|| world.call::<Status>(json!({}))["stuck"].get(0).cloned());
    assert_eq!(stuck["failure"]["code"], "no_sandbox");

    world.send("second");
    assert_eq!(world.next_provider().workspace.prompt.unwrap(), "first");
}
