//! Reviewing in diff windows.

use serde_json::json;

use super::{retype, world};
use crate::support::*;

/// `t1` changes lines 3 and 28 of `a` and creates `c`, and the person has typed on lines 3 and 20.
fn conflict() -> (World, Nvim) {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(3, "typed")).keys(&retype(20, "unrelated"));
    world.turn_with(3, "", &format!("{}{}echo c > c", edit("a", 3, "agent"), edit("a", 28, "clean")));
    nvim.command("NeuronReview").until("vim.bo.buftype == 'acwrite'");
    (world, nvim)
}

const RESOLVE: &str = ":/<lt><lt><lt>/,/>>>/change<CR>both<CR>.<CR>";

#[test]
fn an_exact_resolution_goes_into_the_buffer_and_is_neither_saved_nor_shared() {
    let (world, mut nvim) = conflict();
    assert_eq!(nvim.text("review/before"), lines(&[(3, "typed"), (20, "unrelated")]));
    assert_eq!(
        nvim.eval("vim.tbl_map(function(win) return vim.wo[win].diff end, vim.api.nvim_tabpage_list_wins(0))"),
        json!([false, true, true])
    );
    nvim.command("write").hear("still has a conflict marker");

    nvim.keys(RESOLVE).command("write").hear("t1 applied: unsaved a; saved c").until("vim.fn.tabpagenr('$') == 1");
    assert_eq!(
        (nvim.text("%"), world.read("a")),
        (lines(&[(3, "both"), (20, "unrelated"), (28, "clean")]), lines(&[]))
    );
    for rev in ["t1.r2", "o1.after"] {
        assert_eq!(world.text(&format!("cat {rev} a")), lines(&[(3, "agent"), (28, "clean")]));
    }
}

#[test]
fn typing_makes_an_approval_stale_and_refreshes_the_preview_without_losing_the_edit() {
    let (world, mut nvim) = conflict();
    nvim.keys(RESOLVE).keys("gt").keys(&retype(10, "newer")).keys("gt");
    nvim.command("write").hear("the file has changed");
    assert!(nvim.text("%").contains("newer") && nvim.text("%").contains("<<<<<<< mine") && !world.exists("c"));
    assert!(nvim.keys("u").text("%").contains("both"));
}

#[test]
fn either_client_resolves_the_same_turn_and_the_approval_survives_a_restart() {
    let (world, mut nvim) = conflict();
    let mut host = world.rpc();
    let preview = host.here("turn.conflict", json!({ "turn": "t1", "path": "a" }));
    assert_eq!(preview["marked"], nvim.text("%"));
    for _twice in 0..2 {
        let approval = json!({ "turn": "t1", "path": "a", "choice": "theirs", "seen": preview["seen"] });
        assert_eq!(host.here("turn.resolve", approval)["state"], "held");
    }
    let resolved = lines(&[(3, "agent"), (20, "unrelated"), (28, "clean")]);
    nvim.until("not text('%'):find('<<<')");
    assert_eq!(nvim.text("%"), resolved);

    kill(world.daemon());
    world.json("accept");
    assert_eq!(nvim.text("^a$"), resolved);
}

#[test]
fn typing_after_an_approval_voids_it() {
    let (world, mut nvim) = conflict();
    world.json("resolve t1 a --theirs");
    nvim.keys("gt").keys(&retype(10, "newer"));
    assert_eq!(reasons(&world.exits(3, "accept")), "conflict");
}

#[test]
fn a_hunk_and_a_file_can_be_excluded_and_that_outlasts_the_editor() {
    let world = world();
    let mut nvim = world.nvim("b");
    world.turn_with(0, "--review", &format!("{}{}echo c > c; echo d > d", edit("a", 3, "one"), edit("a", 25, "two")));
    nvim.hear("t1 waits for review").command("NeuronReview").until("vim.wo.diff");
    assert_eq!((nvim.text("review/before"), nvim.text("%")), (lines(&[]), lines(&[(3, "one"), (25, "two")])));
    nvim.keys("15Gx").hear("not in a hunk").keys("25Gx").until("text('review$'):find('a  .partly excluded')");
    nvim.keys("]f").until("text('%') == 'c\\n'").keys("x").until("text('review$'):find('c  .excluded')");
    drop(nvim);

    let mut nvim = world.nvim("a");
    nvim.command("NeuronReview t1").until("vim.wo.diff").keys("a").hear("t1 applied");
    assert_eq!((world.read("a"), world.exists("c"), world.exists("d")), (lines(&[(3, "one")]), false, true));
}

#[test]
fn a_side_that_is_taken_whole_is_announced_and_waits_for_accept() {
    let world = World::new(r"printf '\0' > binary; touch other");
    let mut nvim = world.nvim("other");
    let turn = world.paused("", "echo agent >> binary", "");
    world.sh("echo person >> binary");
    turn.resume(3);
    nvim.command("NeuronReview t1").until("vim.wo.statusline:find('whole file')");
    nvim.command("NeuronReview theirs").hear("whole file is taken, without your changes");
    assert_eq!(world.read("binary"), "\0person\n");
}

#[test]
fn a_turn_can_be_rejected_cancelled_or_sent_back_with_an_instruction() {
    let (world, mut nvim) = conflict();
    nvim.command("NeuronReview reject").hear("t1 rejected");
    assert_eq!(nvim.text("%"), lines(&[(3, "typed"), (20, "unrelated")]));

    world.turn_with(0, "--review", "touch d");
    nvim.command("NeuronCancel").hear("t2 is a draft");
    world.turn_with(3, "", "rm b");
    world.repair_with("cp a b; touch revised");
    nvim.command("NeuronReview instruct Keep b").hear("t4 applied");
    assert!(world.exists("b") && world.exists("revised") && world.text("output t4").contains("Keep b"));
}

#[test]
fn a_turns_warning_is_told() {
    let world = world();
    let mut nvim = world.nvim("a");
    world.turn_with(3, "--yes", "echo work > c; truncate -s 1T disk.img");
    nvim.hear("disk.img");
}
