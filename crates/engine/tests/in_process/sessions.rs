//! Turns that end and begin while the same processes live on.

use neuron_model::api::*;
use neuron_model::lifecycle::PublishMode;
use serde_json::{Value, json};

use crate::support::*;

fn open_session(world: &World) -> WorkspaceDoc {
    let workspace = world.begin();
    let request =
        OpenSession { turn: workspace.turn.id, begin: Box::new(world.begin_request()), policy: PublishMode::Auto };
    world.engine.call(request, &world.client).unwrap();
    workspace
}

/// `next` is `turn`, `interlude` or `close`.
fn step(world: &World, next: &str) -> Value {
    let sequel = if next == "turn" { json!({ "kind": next, "message": "more" }) } else { json!({ "kind": next }) };
    world.call::<StepSession>(
        json!({ "thread": "main", "parting": { "succeeded": true, "keep": false }, "sequel": sequel }),
    )
}

#[test]
fn each_turn_of_a_session_lands_and_the_next_sees_the_persons_saves() {
    let world = World::new("0");
    let workspace = open_session(&world);
    world.write(&workspace, "a", "1");
    world.save("b", "person");
    let stepped = step(&world, "turn");
    assert_eq!(
        (&stepped["ended"]["state"], &stepped["begun"]["id"], world.read("a")),
        (&json!("applied"), &json!("t2"), "1".into())
    );
    assert_eq!(std::fs::read_to_string(workspace.view.as_path().join("b")).unwrap(), "person");

    // A turn that changes nothing leaves no record.
    assert_eq!(step(&world, "close")["ended"], Value::Null);
    assert_eq!(world.attempt::<Show>(json!({ "id": "t2" })).unwrap_err().code, ErrorCode::NotFound);
    assert!(!world.engine.is_in_use());
}

#[test]
fn an_interlude_blocks_no_undo_and_what_is_written_in_it_becomes_a_turn() {
    let world = World::new("0");
    let workspace = open_session(&world);
    world.write(&workspace, "a", "1");
    step(&world, "interlude");
    assert_eq!(world.perform("undo")["state"], "committed");

    world.write(&workspace, "late", "written between turns");
    assert_eq!(step(&world, "close")["ended"]["changes"], json!([{ "path": "late", "kind": "create" }]));
    assert_eq!([world.read("a"), world.read("late")], ["0", "written between turns"]);
}

#[test]
fn a_session_goes_on_from_its_held_turn() {
    let world = World::new("base\n");
    let workspace = open_session(&world);
    world.write(&workspace, "a", "turn\n");
    world.write(&workspace, "b", "first\n");
    world.save("a", "person\n");
    assert_eq!(step(&world, "turn")["begun"]["continues"], "t1");

    world.write(&workspace, "a", "person and turn\n");
    assert_eq!(step(&world, "close")["ended"]["state"], "applied");
    assert_eq!(world.show("t1")["state"], "superseded");
    assert_eq!([world.read("a"), world.read("b")], ["person and turn\n", "first\n"]);
}

#[test]
fn the_writes_of_an_interlude_are_a_draft_once_its_client_has_gone() {
    let world = World::new("0");
    let workspace = open_session(&world);
    step(&world, "interlude");
    world.write(&workspace, "a", "1");
    world.engine.clean_up(world.engine.disconnect(world.client.client));
    assert_eq!((world.show("t1")["state"].take(), world.read("a")), (json!("draft"), "0".into()));
}
