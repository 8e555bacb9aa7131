//! What goes on, and what waits, while a request waits for the editor.

use std::fs;
use std::thread::scope;

use neuron_engine::{Context, Request};
use neuron_model::api::*;
use neuron_model::lifecycle::PublishMode;
use serde_json::{Value, json};

use crate::support::*;

fn edited() -> String {
    lines(&[(1, "turn")])
}

/// Runs `meanwhile` when the editor has saved `a` for the turn t1 and has not said so. That turn also makes `b`. Returns
/// the turn, once the editor has answered, and the editor.
fn during_a_save(world: &World, meanwhile: impl FnOnce()) -> (Value, Editor<'_>) {
    let mut editor = Editor::attach(world, &lines(&[]));
    let turn = scope(|threads| {
        let turn = threads.spawn(|| world.turn(&[("a", &edited()), ("b", "first\n")]));
        editor.serve(2);
        let save = editor.next_request();
        editor.carry_out(&save);
        meanwhile();
        editor.answer(&save);
        turn.join().unwrap()
    });
    (turn, editor)
}

fn begin_in(world: &World, thread: &str) -> WorkspaceDoc {
    world.engine.call(Begin { thread: thread.parse().unwrap(), ..world.begin_request() }, &world.client).unwrap()
}

fn turn_in(world: &World, thread: &str, file: &str) -> Value {
    let workspace = begin_in(world, thread);
    world.write(&workspace, file, "other\n");
    world.end(workspace.turn.id, Some(PublishMode::Auto))
}

fn undo_in(thread: &str) -> Value {
    json!({ "wish": { "verb": "undo", "thread": thread, "merge": false } })
}

#[test]
fn another_thread_runs_lands_and_is_undone_while_the_editor_saves() {
    let world = World::new(&lines(&[]));
    let (turn, mut editor) = during_a_save(&world, || {
        assert_eq!(turn_in(&world, "other", "c")["state"], "applied");
        assert_eq!(world.read("c"), "other\n");
        assert_eq!(world.call::<Perform>(undo_in("other"))["id"], "o3");
        assert_eq!([world.read("b"), world.read("c")], ["(no file)"; 2]);
    });
    assert_eq!((&turn["state"], &turn["operation"]), (&json!("applied"), &json!("o1")));
    assert_eq!([world.read("a"), world.read("b")], [edited(), "first\n".into()]);

    let undone = scope(|threads| {
        let undone = threads.spawn(|| world.perform("undo"));
        editor.serve(3);
        undone.join().unwrap()
    });
    assert_eq!((&undone["id"], world.read("a"), world.read("b")), (&json!("o4"), lines(&[]), "(no file)".into()));
}

#[test]
fn a_turn_that_begins_while_the_editor_saves_sees_none_of_the_operation() {
    let world = World::new(&lines(&[]));
    during_a_save(&world, || {
        assert_eq!(world.read("a"), edited());
        let view = begin_in(&world, "other").view;
        assert_eq!(fs::read_to_string(view.as_path().join("a")).unwrap(), lines(&[]));
        assert_eq!(fs::read_dir(view.as_path()).unwrap().count(), 1);
    });
}

#[test]
fn a_turn_that_writes_a_path_of_the_waiting_operation_is_merged_after_it() {
    let world = World::new(&lines(&[]));
    let (first, second) = scope(|threads| {
        let mut second = None;
        let (first, _editor) = during_a_save(&world, || {
            second = Some(threads.spawn(|| turn_in(&world, "other", "b")));
            let is_captured = |turn: &Value| turn["changes"][0]["path"] == "b";
            world.host.until(|| world.attempt::<Show>(json!({ "id": "t2" })).ok().filter(is_captured));
            // This needs the lock, which the turn gives up only to wait.
            world.call::<ListThreads>(json!({}));
            assert_eq!(world.read("b"), "(no file)");
        });
        (first, second.unwrap().join().unwrap())
    });
    assert_eq!((&first["state"], &second["state"]), (&json!("applied"), &json!("held")));
    assert_eq!(world.read("b"), "first\n");
    assert_eq!(second["other_changes"][0]["turns"], json!(["t1"]), "{second}");
}

/// A request that has been cancelled is refused only if it would have to wait.
fn would_wait<R: Request>(world: &World, mut params: Value) -> bool {
    let context = Context::new(world.engine.connect());
    context.progress.cancellation.cancel();
    params["place"] = json!(world.place());
    let answer = world.engine.call(serde_json::from_value::<R>(params).unwrap(), &context);
    answer.is_err_and(|error| error.code == ErrorCode::Cancelled)
}

#[test]
fn only_requests_about_the_operations_own_thread_wait_for_it() {
    let world = World::new(&lines(&[]));
    during_a_save(&world, || {
        for (thread, waits) in [("main", true), ("other", false)] {
            assert_eq!(would_wait::<Perform>(&world, undo_in(thread)), waits);
            assert_eq!(would_wait::<ClearScratch>(&world, json!({ "thread": thread, "paths": [] })), waits);
        }
        assert!(would_wait::<Reject>(&world, json!({ "turn": "t1" })));
        assert!(would_wait::<Pin>(&world, json!({ "id": "t1", "pinned": true })));
        assert!(would_wait::<Verify>(&world, json!({ "operation": "o1" })));
        assert!(!would_wait::<ListScratch>(&world, json!({ "thread": "main" })));
    });
}

#[test]
fn an_operation_that_loses_its_editor_after_a_later_one_has_landed_can_be_finished() {
    let world = World::new(&lines(&[]));
    let mut editor = Editor::attach(&world, &lines(&[]));
    let turn = scope(|threads| {
        let turn = threads.spawn(|| world.turn(&[("a", &edited()), ("b", "first\n")]));
        editor.serve(2);
        editor.next_request();
        assert_eq!(turn_in(&world, "other", "c")["state"], "applied");
        editor.disconnect();
        turn.join().unwrap()
    });
    assert_eq!(turn["state"], "partial");
    world.call::<ReleaseProject>(json!({}));
    world.call::<Perform>(json!({ "wish": { "verb": "finish", "operation": "o1" } }));
    assert_eq!([world.read("a"), world.read("b")], [edited(), "first\n".into()]);
    world.perform("undo");
    assert_eq!([world.read("a"), world.read("b"), world.read("c")], [&*lines(&[]), "(no file)", "other\n"]);
}

#[test]
fn the_lock_is_free_while_a_buffer_is_read_and_while_it_is_edited() {
    let world = World::new(&lines(&[]));
    let mut editor = Editor::attach(&world, &lines(&[(9, "typed")]));
    let turn = scope(|threads| {
        let turn = threads.spawn(|| world.turn(&[("a", &edited())]));
        for _ in ["read", "edit"] {
            let task = editor.next_request();
            // Had this waited for the lock, the engine would have given up on the editor.
            world.call::<ListScratch>(json!({ "thread": "main" }));
            editor.answer(&task);
        }
        turn.join().unwrap()
    });
    assert_eq!((&turn["state"], editor.text), (&json!("applied"), lines(&[(1, "turn"), (9, "typed")])));
}

#[test]
fn a_provider_starts_while_the_scheduler_lands_a_held_turn_through_the_editor() {
    let world = World::new(&lines(&[]));
    Editor::attach(&world, &lines(&[])).disconnect();
    assert_eq!(world.turn(&[("a", &edited())])["phase"], "waiting_for_editor");
    let mut editor = Editor::attach(&world, &lines(&[]));
    editor.serve(2);
    let save = editor.next_request();

    world.call::<SendMessage>(json!({ "thread": "other", "text": "a task", "sender": { "environment": {} } }));
    let _provider = world.host.until(|| world.host.take_launched());
    editor.answer(&save);
    world.reach("t1", "applied");
    assert_eq!(world.show("o1")["buffers"][0]["outcome"], "saved");
}

#[test]
fn threads_that_all_change_a_loaded_file_lose_none_of_each_others_changes() {
    let world = &World::new(&lines(&[]));
    let mut editor = Editor::attach(world, &lines(&[]));
    let work = |line: usize| {
        let thread = format!("line-{line}");
        for round in 1..=8 {
            let workspace = begin_in(world, &thread);
            let seen = fs::read_to_string(workspace.view.as_path().join("a")).unwrap();
            let mut text: Vec<_> = seen.lines().map(|line| format!("{line}\n")).collect();
            text[line - 1] = format!("round {round}\n");
            world.write(&workspace, "a", &text.concat());
            world.write(&workspace, &thread, &round.to_string());
            assert_eq!(world.end(workspace.turn.id, Some(PublishMode::Auto))["state"], "applied");
            assert_eq!(turn_in(world, &thread, &format!("{thread}-{round}"))["state"], "applied");
            assert_eq!(world.call::<Perform>(undo_in(&thread))["state"], "committed");
        }
    };
    scope(|threads| {
        let workers = [1, 5, 9].map(|line| threads.spawn(move || work(line)));
        editor.serve_until(|| workers.iter().all(|worker| worker.is_finished()));
    });
    let wanted = lines(&[(1, "round 8"), (5, "round 8"), (9, "round 8")]);
    assert_eq!([world.read("a"), editor.text], [wanted.clone(), wanted]);
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 4);
    assert_eq!(world.call::<Log>(json!({}))["operations"].as_array().unwrap().len(), 3 * 8 * 3);
}
