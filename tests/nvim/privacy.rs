//! Unsaved text reaches no agent.

use serde_json::json;

use super::retype;
use crate::support::*;

#[test]
fn text_that_was_typed_and_not_saved_is_nowhere_that_a_turn_can_read() {
    let world = World::with_agent("cp a b; mkdir ../swap; touch ../gate");
    let mut nvim = world.unbound_nvim("");
    nvim.command("set directory=~/swap// undodir=.undo undofile | edit b").command("NeuronBind").hear("bound to");
    // The undo file keeps text that was taken back before a save, and the swap file what is typed.
    nvim.keys(&retype(20, "MARK-ER")).keys("u").command("write | edit a");
    nvim.keys(&retype(3, "MARK-ER"))
        .keys(&retype(20, "MARK-ER"))
        .command("preserve | NeuronCompose")
        .keys("iMARK-ER<Esc><C-w>p");
    nvim.until("vim.fn.glob('~/.local/state/nvim/neuron/*.json') ~= ''");
    assert_eq!(world.sh("grep -rl MARK-ER ~/swap .undo ~/.local/state | wc -l").trim(), "3");

    // It is merged with, conflicted with, repaired around and resolved.
    let mut agent = world.agent("");
    let mut heard = agent.prompt(&edit("a", 10, "agent")) + &agent.prompt(&edit("a", 3, "agent"));
    assert!(heard.contains("went into the person's unsaved text") && heard.contains("t2 held"), "{heard}");
    world.json("resolve t2 a --mine");
    heard += &agent.start("look around");
    for (tool, arguments) in [("changes", json!({})), ("turns", json!({})), ("diff", json!({ "turn": "t2" }))] {
        heard += &agent.tool(tool, arguments).to_string();
    }
    let context = agent.tool("editor", json!({}));
    assert_eq!((&context["unsaved"], &context["active"]["cursor"]), (&json!(["a"]), &json!([20, 7])));
    assert_eq!(listed(&context["buffers"], "state"), "saved unsaved");
    let search = format!("grep -rsla 'MARK[-]ER' {} /tmp /run /proc/[0-9]*/environ || true", world.base.display());
    assert_eq!(agent.sh(&search), "");
    agent.stop();
    agent.quit();
    world.configure("providers.default.command = ['cat']");
    world.json("resolve t3 --instruct again");
    world.reach("t4", "waiting_for_save");
    heard += &(world.text("output t4 --follow") + &context.to_string());
    assert!(heard.contains("Revise your") && !heard.contains("MARK"), "{heard}");

    // Nor is it in the history, which can be mounted and exported, or in the log.
    let history = "mkdir ~/history; $NS mount ~/history; $NS --json log; $NS diff o1; $NS cat o1.after a; \
        grep -r MARK ~/history $NEURON_STORE_HOME/daemon.log; $NS unmount ~/history";
    assert!(!world.sh(&format!("set +e; {history}")).contains("MARK"));
}

#[test]
fn the_agent_learns_where_the_person_is_and_nothing_of_other_places() {
    let world = World::new("touch a ../secret-name");
    let mut nvim = world.nvim("new a ../secret-name");
    nvim.keys("ione<CR>two<Esc>vk");
    let context = world.json("editor");
    assert_eq!(
        (listed(&context["buffers"], "path"), listed(&context["buffers"], "state")),
        ("a new".into(), "saved new".into())
    );
    assert_eq!((&context["active"]["cursor"], &context["active"]["anchor"]), (&json!([1, 3]), &json!([2, 3])));

    nvim.keys("<Esc>").command("buffer secret");
    let context = world.json("editor");
    assert!(
        context["outside_project"] == true && context["active"].is_null() && !context.to_string().contains("secret")
    );
}

#[test]
fn typing_sends_nothing_and_never_waits_for_the_daemon() {
    let world = super::world();
    let mut nvim = world.nvim("a");
    nvim.status("idle").lua("sent = 0; local link = require('neuron.session').current.link.connection; link.send = function() sent = sent + 1 end");
    let daemon = world.daemon();
    rustix::process::kill_process(daemon, rustix::process::Signal::STOP).unwrap();
    nvim.keys(&retype(3, "typed")).keys("ddpu").command("NeuronRetry").keys("omore<Esc>");
    let sent = nvim.eval("sent");
    rustix::process::kill_process(daemon, rustix::process::Signal::CONT).unwrap();
    assert_eq!(sent, 0);
}
