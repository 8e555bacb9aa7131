//! An operation that is cut off while the editor has it.

use serde_json::json;

use super::{retype, world};
use crate::support::*;

fn script() -> String {
    format!("{}{}echo c > c", edit("a", 3, "agent"), edit("b", 3, "agent"))
}

/// Kills a process when the buffer first changes.
fn kill_on_edit(nvim: &mut Nvim, name: &str, pid: impl std::fmt::Display) {
    nvim.lua(&format!("vim.api.nvim_buf_attach(vim.fn.bufnr('^{name}$'), false, {{ on_lines = function() return vim.uv.kill({pid}, 9) end }})"));
}

/// Whatever `run` says of a turn whose daemon is killed.
fn run_regardless(world: &World) {
    world.run("", &script()).output().unwrap();
}

#[test]
fn an_editor_killed_mid_apply_leaves_a_partial_turn_that_can_be_finished() {
    let world = world();
    let mut nvim = world.nvim("a b");
    kill_on_edit(&mut nvim, "b", "vim.uv.os_getpid()");
    assert_eq!(world.turn_with(4, "", &script())["state"], "partial");
    let operation = world.json("status")["recovery"][0].take();
    assert_eq!(
        (listed(&operation["buffers"], "outcome"), world.exists("c")),
        ("unconfirmed unconfirmed".into(), false)
    );

    // Another editor's buffers say nothing of what that one did.
    let mut nvim = world.unbound_nvim("a");
    nvim.command("NeuronBind").hear("t1 is partial, see :NeuronStatus: unconfirmed a, b; remaining c");
    nvim.command("NeuronReview finish");
    world.reach("t1", "applied");
    assert_eq!([world.read("a"), world.read("b"), nvim.text("%")], [(); 3].map(|()| lines(&[(3, "agent")])));
    world.json("undo");
    assert!(world.read("b") == lines(&[]) && !world.exists("c"));
}

#[test]
fn an_editor_killed_between_saves_keeps_what_it_saved() {
    for (verb, expected) in [("finish", lines(&[(3, "agent")])), ("rollback", lines(&[]))] {
        let world = world();
        let mut nvim = world.nvim("a b");
        nvim.command("autocmd BufWritePre b lua vim.uv.kill(vim.uv.os_getpid(), 9)");
        world.turn_with(4, "", &script());
        assert_eq!(listed(&world.json("show o1")["buffers"], "outcome"), "saved unconfirmed");
        assert_eq!((world.read("a"), world.read("b")), (lines(&[(3, "agent")]), lines(&[])));
        world.json("editor release");
        world.json(&format!("{verb} o1"));
        assert_eq!(
            (world.read("a"), world.read("b"), world.exists("c")),
            (expected.clone(), expected, verb == "finish")
        );
    }
}

#[test]
fn a_lost_acknowledgement_is_recorded_once_without_editing_again() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "typed"));
    kill_on_edit(&mut nvim, "a", world.daemon());
    run_regardless(&world);
    assert_eq!(world.reach("t1", "applied")["unsaved"], json!(["a"]));
    assert_eq!((world.read("a"), world.read("b"), world.exists("c")), (lines(&[]), lines(&[(3, "agent")]), true));
    assert_eq!(nvim.text("%"), lines(&[(3, "agent"), (20, "typed")]));
    assert_eq!(nvim.keys("u").text("%"), lines(&[(20, "typed")]));
}

#[test]
fn an_edit_that_never_began_is_rolled_back_and_not_tried_again() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "typed"));
    nvim.lua(&format!("require('neuron.edit').make = function() vim.uv.kill({}, 9) end", world.daemon()));
    run_regardless(&world);
    world.reach("t1", "draft");
    assert_eq!((nvim.text("%"), world.exists("c")), (lines(&[(20, "typed")]), false));
}

#[test]
fn typing_after_a_lost_acknowledgement_leaves_the_decision_to_the_person() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "typed"));
    nvim.lua(&format!(
        "local edit = require('neuron.edit')
        local make = edit.make
        edit.make = function(...) edit.make = make; make(...); vim.uv.kill({}, 9); vim.fn.setline(28, 'afterwards') end",
        world.daemon()
    ));
    run_regardless(&world);
    nvim.hear("t1 is partial");
    assert_eq!(world.error(125, "run -- true"), "recovery_required");
    nvim.command("NeuronReview rollback");
    world.reach("t1", "draft");
    assert_eq!(nvim.text("%"), lines(&[(20, "typed"), (28, "afterwards")]));
}

#[test]
fn a_save_elsewhere_after_the_editors_part_is_partial_and_nothing_is_taken_out_of_a_buffer() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("autocmd BufWritePost a call writefile(['raced'], 'b')");
    assert_eq!(world.turn_with(4, "", &script())["state"], "partial");
    assert_eq!((nvim.text("%"), world.read("b"), world.exists("c")), (lines(&[(3, "agent")]), "raced\n".into(), false));
    assert_eq!(world.json("finish o1")["skipped"], json!(["b"]));
    assert!(world.exists("c"));
}
