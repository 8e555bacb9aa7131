//! Checks and findings in the quickfix list.

use serde_json::{Value, json};

use super::{retype, world};
use crate::support::*;

/// The file's name and the line of each entry that has a place.
fn places(nvim: &mut Nvim) -> Value {
    nvim.eval(
        "vim.iter(vim.fn.getqflist()):filter(function(item) return item.valid == 1 end)
            :map(function(item) return vim.fs.basename(vim.fn.bufname(item.bufnr)) .. ':' .. item.lnum end):totable()",
    )
}

#[test]
fn a_failed_check_and_the_places_in_an_answer_are_listed() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("cd /");
    world.sh("echo 'echo b:7:1:wrong; false' > check; chmod +x check");
    world.turn_with(3, "--check=./check", &edit("b", 3, "agent"));
    nvim.command("NeuronFindings").until("vim.bo.buftype == 'quickfix'");
    assert_eq!(places(&mut nvim), json!(["b:7"]));
    assert_eq!(nvim.command("cfirst | cnext").eval("vim.api.nvim_buf_get_name(0)"), json!(world.project.join("b")));

    world.json("reject");
    world.send("", "echo 'See `a:12`, (b:4), missing:1 and ../lines:2.'");
    world.reach("t2", "no_change");
    nvim.command("NeuronFindings").until("vim.fn.getqflist({ title = 0 }).title == 'neuron: t2'");
    assert_eq!(places(&mut nvim), json!(["a:12", "b:4"]));
}

#[test]
fn unsaved_text_reaches_only_a_check_that_the_person_has_agreed_to() {
    let world = world();
    world.sh("echo build > .gitignore");
    world.turn("true");
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(20, "private-words")).command("edit new").keys("iprivate-words<Esc>");
    nvim.lua("vim.ui.select = function(choices, how, choose) asked = how.prompt; choose(choices[choice]) end");
    let check = "mkdir build; tr a-z A-Z < a > build/a; ! grep -n 'private-word[s]' a new";
    nvim.command(&format!("NeuronCheck {check}")).hear("the check passed");

    nvim.lua("choice = 2");
    nvim.command(&format!("NeuronCheck! {check}")).until("asked and vim.endswith(asked, 'unsaved text of: a, new')");
    nvim.lua("choice = 1");
    nvim.command(&format!("NeuronCheck! {check}")).hear("the check failed");
    assert_eq!(places(&mut nvim), json!(["a:20", "new:1"]), "{}", nvim.eval("vim.fn.getqflist()"));
    assert_eq!(nvim.eval("#said"), 0);

    let through_link = r#"ln -s .. up; echo '{"up/x": ""}' | $NS check --unsaved -- true 2>&1 || rm up"#;
    assert!(world.sh(through_link).contains("up/x is not the path of a file, without links"));
    assert_eq!(world.output("grep -rli 'private-word[s]' . || true"), "");
    world.json("daemon stop");
    assert_eq!(world.sh("grep -rla private-words $NEURON_STORE_HOME . || true"), "");
}
