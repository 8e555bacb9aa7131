//! Save hooks that run neuron-store, and wait for it.

use std::process::Stdio;

use serde_json::json;

use super::world;
use crate::support::*;

#[test]
fn a_save_hook_can_run_any_command_but_one_that_waits_for_the_save() {
    let world = world();
    let mut nvim = world.nvim("a");
    let commands = ["status", "snapshot", "run --thread other -- touch new", "undo"];
    let hook = commands.map(|command| format!("$NS {command}; echo $? >> ~/ended")).join("; ");
    nvim.command(&format!("autocmd BufWritePost a call system('{hook}')"));
    assert_eq!(world.turn(&edit("a", 3, "agent"))["state"], "applied");
    assert_eq!((world.read("../ended"), world.read("new")), ("0\n0\n0\n3\n".into(), "".into()));
    assert_eq!(world.text("cat s1 a"), lines(&[]));
}

#[test]
fn a_save_hooks_turn_that_needs_the_saved_file_becomes_a_draft() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("autocmd BufWritePost a call system('$NS run --thread other -- sed -i 9d a')");
    assert_eq!(world.turn(&edit("a", 3, "agent"))["state"], "applied");
    assert_eq!((world.json("show t2")["state"].take(), world.read("a")), (json!("draft"), lines(&[(3, "agent")])));
}

#[test]
fn a_daemon_that_is_killed_during_a_save_keeps_the_operation_that_came_after() {
    let world = world();
    let mut nvim = world.nvim("a");
    let hook = "$NS run --thread other -- touch new; touch ~/waiting; flock -s ~/gate true";
    nvim.command(&format!("autocmd BufWritePost a ++once call system('{hook}')"));
    let gate = world.gate();
    let mut run = world.run("", &format!("{}{}", edit("a", 3, "agent"), edit("b", 3, "agent")));
    let mut run = run.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| world.home.join("waiting").exists());
    kill(world.daemon());
    run.wait().unwrap();
    gate.unlock().unwrap();

    // The editor comes back, and shows that it has made its edit.
    wait_until(|| world.json("show t1")["state"] == "applied");
    assert_eq!([world.read("a"), world.read("b")], [lines(&[(3, "agent")]), lines(&[(3, "agent")])]);
    world.json("undo");
    assert_eq!([world.read("a"), world.read("b"), world.read("new")], [lines(&[]), lines(&[]), String::new()]);
}

#[test]
fn what_a_hook_wrote_outlasts_a_collection_during_the_next_save() {
    let world = world();
    let mut nvim = world.nvim("a b");
    nvim.command("autocmd BufWritePre a silent! keeppatterns %s/agent/FORMATTED/");
    nvim.command("autocmd BufWritePre b call system('$NS gc; echo $? > ~/ended')");
    world.turn(&format!("{}{}", edit("a", 3, "agent"), edit("b", 3, "agent")));
    assert_eq!((world.read("../ended"), world.text("cat o1.after a")), ("0\n".into(), lines(&[(3, "FORMATTED")])));
}
