//! Messages, selections, the composer and the side window.

use super::{retype, world};
use crate::support::*;

#[test]
fn every_kind_of_selection_is_sent_as_it_was_and_no_register_changes() {
    let world = World::new("printf 'αβγδ one\\nabcd two ```\\n漢字 three and more\\n' > a");
    world.configure("providers.default.command = ['true']");
    let mut nvim = world.nvim("a");
    nvim.command("xmap <F2> <Plug>(neuron-send)").command("smap <F2> <Plug>(neuron-send)").keys("yy");
    // The buffer changes while the question is open.
    nvim.lua("vim.ui.input = function(_, answer) vim.fn.setline(1, 'x'); vim.cmd.undo(); answer('Look') end");
    let cases = [
        ("gg0lvjl<F2>", "```\nβγδ one\nabc\n```"),
        ("2G0llvkh<F2>", "```\nβγδ one\nabc\n```"),
        ("GVk<F2>", "````\nabcd two ```\n漢字 three and more\n````"),
        ("gg0ll<C-v>2j<F2>", "```\nγδ\ncd\n字\n```"),
        ("G0w<C-v>kk$<F2>", "````\none\ntwo ```\nthree and more\n````"),
        ("gg0gh<Right><F2>", "```\nαβ\n```"),
        ("gg0l<C-v>jl:NeuronSend Look<CR>", "```\nβγ\nbc\n```"),
        (":1,2NeuronSend Look<CR>", "````\nαβγδ one\nabcd two ```\n````"),
    ];
    for (number, (keys, quoted)) in (1..).zip(cases) {
        nvim.keys(keys).hear(&format!("sent m{number}"));
        let text = world.json(&format!("show m{number}"))["text"].as_str().unwrap().to_owned();
        assert!(text.starts_with("Look\n\nFrom a, ") && text.ends_with(&format!(":\n{quoted}")), "{keys}: {text}");
        assert_eq!(nvim.eval("vim.fn.mode() .. vim.fn.getreg('\"')"), "nαβγδ one\n");
    }
}

#[test]
fn a_draft_survives_a_crash_and_is_sent_once() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("NeuronCompose").keys("iecho one > c<CR>echo two >> c");
    wait_until(|| world.sh("cat ~/.local/state/nvim/neuron/*.json || true").contains("two >> c"));
    world.sh("cp -r ~/.local/state/nvim/neuron ~/unsent");
    drop(nvim);

    let mut nvim = world.nvim("a");
    assert_eq!(nvim.command("NeuronCompose").text("%"), "echo one > c\necho two >> c\n");
    nvim.keys("<CR>").hear("t1 applied").until("text('%') == '\\n'");
    assert_eq!(world.read("c"), "one\ntwo\n");
    drop(nvim);

    // As if it had crashed before it heard that the daemon had the message.
    world.sh("cp ~/unsent/* ~/.local/state/nvim/neuron");
    world.nvim("a").command("NeuronCompose").keys("<CR>").hear("sent m1");
}

#[test]
fn what_cannot_be_sent_is_kept_whole() {
    let world = World::new("seq 20000 > long");
    world.configure("providers.default.command = ['true']");
    let mut nvim = world.nvim("long");
    nvim.keys(":%NeuronSend Shorten this<CR>").hear("longer than 64 KiB");
    assert!(nvim.command("NeuronCompose").text("%").ends_with("19999\n20000\n```\n"));
    assert_eq!(nvim.command("NeuronCompose!").text("%"), "\n");
}

#[test]
fn the_side_window_follows_messages_output_and_files() {
    let world = world();
    let (gate, mut nvim) = (world.gate(), world.nvim("a"));
    nvim.keys(&retype(20, "typed")).command("NeuronStatus").status("idle");
    nvim.command(&format!("NeuronSend printf 'out\\033[1mput\\n'; pause; {}", edit("a", 3, "agent").trim()));
    nvim.command("NeuronSend touch c").status("working, 1 queued");
    nvim.until("text('neuron://thread'):find('  output\\n  paused\\n\\nm2  queued\\n> touch c')");
    gate.unlock().unwrap();
    nvim.until(
        "text('neuron://thread'):find('M a  .into your unsaved text.\\n\\nt2  applied\\n> touch c\\n  A c  .saved')",
    )
    .status("idle");
    assert_eq!(nvim.eval("vim.fn.bufname()"), "a");

    nvim.keys("<C-w>w/A c<CR><CR>").until("vim.wo.diff and text('review$'):find('t2  applied')");
}
