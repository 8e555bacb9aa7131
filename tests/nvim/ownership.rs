//! Which editor has the project.

use rustix::process::{Pid, Signal, kill_process};

use super::{retype, world};
use crate::support::*;

#[test]
fn a_second_editor_blocks_only_with_unsaved_text_and_reads_its_clean_files_again() {
    let world = world();
    let (mut first, mut second) = (world.nvim("a"), world.unbound_nvim("a b"));
    second.command("NeuronBind").hear("another editor has this project").status("another editor has the project");
    world.turn(&edit("a b", 3, "agent"));
    second.until("text('^a$'):find('agent') and text('^b$'):find('agent')");
    assert_eq!(first.text("%"), lines(&[(3, "agent")]));

    second.keys(&retype(20, "typed"));
    assert_eq!(reasons(&world.turn_with(3, "", &edit("a", 10, "more"))), "editor");
    second.command("NeuronBind!").hear("t2 applied: unsaved a");
    first.status("another editor has the project");
    assert_eq!(second.text("%"), lines(&[(3, "agent"), (10, "more"), (20, "typed")]));
    assert_eq!((world.read("a"), first.text("%")), (lines(&[(3, "agent")]), lines(&[(3, "agent")])));
}

#[test]
fn a_lost_editor_holds_publication_across_a_restart_until_the_person_says_otherwise() {
    let world = world();
    world.turn("touch first");
    drop(world.nvim("a"));
    world.json("daemon stop");
    assert_eq!(world.turn_with(3, "", "touch c")["reasons"], serde_json::json!([{ "code": "editor" }]));
    assert_eq!(world.json("editor")["presence"], "lost");
    assert_eq!(reasons(&world.exits(3, "plan undo")), "editor");
    world.json("editor release");
    world.reach("t2", "applied");

    drop(world.nvim("a"));
    wait_until(|| world.json("editor")["presence"] == "lost");
    world.turn_with(3, "", "touch d");
    let _successor = world.nvim("a");
    world.reach("t3", "applied");
}

#[test]
fn an_editor_reconnects_with_a_new_generation_and_authority_does_not_move() {
    let world = world();
    let (mut first, mut second) = (world.nvim("a"), world.unbound_nvim("b"));
    second.command("NeuronBind").hear("another editor");
    let generation = "require('neuron.session').current.link.generation";
    let (before, owner) = (first.eval(generation), Pid::from_child(&first.process));
    first.keys(&retype(20, "typed"));

    kill_process(owner, Signal::STOP).unwrap();
    kill(world.daemon());
    second.status("disconnected");
    world.turn_with(3, "", &edit("a", 3, "agent"));
    second.status("another editor has the project");
    kill_process(owner, Signal::CONT).unwrap();
    first.hear("t1 applied");
    assert_ne!(first.eval(generation), before);
    assert_eq!(first.text("%"), lines(&[(3, "agent"), (20, "typed")]));
}

#[test]
fn a_suspended_editor_holds_only_its_own_files_and_is_never_called_saved() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "typed"));
    world.turn(&edit("a", 3, "agent"));
    kill_process(Pid::from_child(&nvim.process), Signal::STOP).unwrap();
    let context = world.json("editor");
    assert_eq!(
        (context["presence"].as_str(), listed(&context["buffers"], "state")),
        (Some("unresponsive"), "unknown".into())
    );
    // The disk is as undo wants it, and the buffer is not.
    assert_eq!(reasons(&world.exits(3, "plan undo")), "editor");
    world.turn(&edit("b", 3, "agent"));
    world.turn_with(3, "", &edit("a", 10, "more"));
    kill_process(Pid::from_child(&nvim.process), Signal::CONT).unwrap();
    nvim.hear("t3 applied");
}

#[test]
fn unbinding_saves_and_discards_nothing_and_quitting_lets_go() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "typed")).command("NeuronUnbind").status("unbound");
    assert_eq!(world.json("editor")["bound"], false);
    nvim.command("NeuronSend true").hear("not bound");
    world.turn_with(3, "", &edit("a", 3, "agent"));
    assert_eq!((nvim.text("%"), world.read("a")), (lines(&[(20, "typed")]), lines(&[])));

    nvim.command("NeuronBind").hear("t1 applied");
    nvim.keys(&retype(10, "conflicting"));
    world.turn_with(3, "", &edit("a", 10, "more"));
    nvim.quit("qall!");
    world.reach("t2", "applied");
    assert_eq!(world.read("a"), lines(&[(10, "more")]));
}

#[test]
fn it_has_help_and_a_health_check_and_takes_no_keys() {
    let world = world();
    let mut nvim = world.unbound_nvim("a");
    let keys = "vim.tbl_map(function(map) return map.lhs end, vim.tbl_filter(function(map) return (map.rhs or ''):find('Neuron') end, vim.api.nvim_get_keymap('')))";
    assert!(listed(&nvim.eval(keys), "").split(' ').all(|keys| keys.starts_with("<Plug>(neuron-")));
    for name in listed(&nvim.eval("vim.fn.getcompletion('Neuron', 'command')"), "").split(' ') {
        nvim.command(&format!("help :{name}"));
        assert!(nvim.eval("vim.fn.getline('.')").as_str().unwrap().contains(&format!("*:{name}*")), "{name}");
    }
    nvim.command("checkhealth neuron").until("text('%'):find('not bound')");
    let report = nvim.text("%");
    assert!(report.contains("OK neuron-store 0.") && !report.contains("ERROR"), "{report}");

    nvim.command("cd ~ | NeuronBind").hear("cannot be a project");
    nvim.lua("require('neuron').setup({ command = 'missing' })");
    nvim.command("NeuronBind").hear("cannot find missing");
}
