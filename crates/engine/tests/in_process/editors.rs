//! Handing a turn's changes to an editor.

use std::thread::scope;

use neuron_model::api::*;
use serde_json::json;

use crate::support::*;

#[test]
fn a_turn_is_merged_into_unsaved_text_that_the_store_never_gets() {
    let world = World::new(&lines(&[]));
    let mut editor = Editor::attach(&world, &lines(&[(9, "typed")]));
    let turn = scope(|threads| {
        let turn = threads.spawn(|| world.turn(&[("a", &lines(&[(1, "turn")]))]));
        // The editor is asked for the buffer, and then for the edit.
        editor.serve(2);
        turn.join().unwrap()
    });
    assert_eq!((&turn["state"], &turn["unsaved"]), (&json!("applied"), &json!(["a"])));
    assert_eq!([editor.text.clone(), world.read("a")], [lines(&[(1, "turn"), (9, "typed")]), lines(&[])]);
    let unsaved = neuron_model::BlobId::of(editor.text.as_bytes());
    assert!(world.engine.store().inventory().unwrap().iter().all(|(id, _)| *id != unsaved));
}

#[test]
fn an_editors_save_hook_can_read_the_project_while_the_operation_waits_for_it() {
    let world = World::new(&lines(&[]));
    let mut editor = Editor::attach(&world, &lines(&[]));
    let turn = scope(|threads| {
        let turn = threads.spawn(|| world.turn(&[("a", &lines(&[(1, "turn")]))]));
        editor.serve(2);
        let save = editor.next_request();
        assert!(matches!(save.task, EditorTask::Save { .. }));
        // Had these waited for the lock, the engine would have given up on the editor, and the operation with it.
        assert_eq!(world.call::<Status>(json!({}))["pending"][0]["state"], "running");
        assert_eq!(world.call::<Log>(json!({}))["operations"][0]["state"], "applying");
        assert_eq!(world.call::<ListThreads>(json!({}))["threads"][0]["state"], "running");
        editor.answer(&save);
        turn.join().unwrap()
    });
    assert_eq!((&turn["state"], world.read("a")), (&json!("applied"), lines(&[(1, "turn")])));
}

#[test]
fn an_edit_whose_answer_was_lost_is_settled_by_what_the_editor_shows_when_it_is_back() {
    for (was_made, state) in [(true, "applied"), (false, "draft")] {
        let world = World::new(&lines(&[]));
        let mut editor = Editor::attach(&world, &lines(&[(9, "typed")]));
        let (turn, text) = scope(|threads| {
            let turn = threads.spawn(|| world.turn(&[("a", &lines(&[(1, "turn")])), ("b", "new")]));
            editor.serve(1);
            let edit = editor.next_request();
            if was_made {
                editor.carry_out(&edit);
            }
            let text = editor.text.clone();
            editor.disconnect();
            (turn.join().unwrap(), text)
        });
        assert_eq!((&turn["state"], world.read("b")), (&json!("partial"), "(no file)".into()));

        Editor::attach(&world, &text).serve(1);
        world.reach("t1", state);
        assert_eq!(world.read("b"), if was_made { "new" } else { "(no file)" });
    }
}

#[test]
fn a_turn_waits_for_an_editor_that_has_lost_its_connection_until_it_is_released() {
    let world = World::new("base\n");
    Editor::attach(&world, "base\n").disconnect();
    assert_eq!(world.turn(&[("a", "turn\n")])["phase"], "waiting_for_editor");
    assert_eq!(world.read("a"), "base\n");
    world.call::<ReleaseProject>(json!({}));
    world.reach("t1", "applied");
    assert_eq!(world.read("a"), "turn\n");
}
