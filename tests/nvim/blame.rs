//! `:NeuronBlame`.

use serde_json::json;

use super::*;

#[test]
fn blame_stays_beside_its_lines_in_unsaved_text_and_leads_to_the_review() {
    let world = world();
    world.turn_with(0, "-m Tenth", &edit("a", 10, "ten"));
    let mut nvim = world.nvim("a");
    nvim.keys("ggOtyped<CR>twice<Esc>6Gdd").command("NeuronBlame").until("vim.fn.bufname() == 'neuron://blame'");

    let text = nvim.text("%");
    let others: Vec<_> = (1..).zip(text.lines()).filter(|(_, label)| *label != "you").collect();
    assert_eq!(others, [(1, "not saved"), (2, "not saved"), (11, "t1: Tenth")]);
    assert_eq!(text.lines().count(), 31);

    nvim.keys("q");
    assert_eq!(nvim.eval("{ vim.fn.bufname(), vim.wo.scrollbind, vim.wo.wrap }"), json!(["a", false, true]));
    nvim.command("NeuronBlame").until("vim.fn.bufname() == 'neuron://blame'");
    nvim.keys("11G<CR>").until("vim.fn.tabpagenr('$') == 2");
}
