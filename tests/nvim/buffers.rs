//! How a turn arrives in buffers.

use serde_json::json;

use super::{retype, world};
use crate::support::*;

#[test]
fn a_change_merges_with_unsaved_text_which_stays_unsaved() {
    let world = world();
    let mut nvim = world.nvim("a b");
    nvim.keys(&retype(20, "typed"));
    let turn = world.turn(&format!("{}{}echo c > c", edit("a", 3, "agent"), edit("b", 3, "agent")));
    assert_eq!((nvim.text("^a$"), world.read("a")), (lines(&[(3, "agent"), (20, "typed")]), lines(&[])));
    assert_eq!((nvim.text("^b$"), world.read("b")), (lines(&[(3, "agent")]), lines(&[(3, "agent")])));
    assert!(nvim.is_modified("a") && !nvim.is_modified("b") && world.exists("c"));

    let operation = world.json("show o1");
    assert_eq!(
        (listed(&operation["buffers"], "outcome"), &operation["verified"]),
        ("unsaved saved".into(), &json!(true))
    );
    assert_eq!(turn["unsaved"], json!(["a"]));
    nvim.hear("t1 applied: unsaved a; saved b, c");
    assert_eq!(world.json("check t1 -- true")["tested"], false);
}

#[test]
fn u_takes_back_only_the_agents_change_and_it_is_not_made_again() {
    let world = world();
    let mut nvim = world.nvim("a");
    // No key follows this change, so nothing else has closed its undo block.
    nvim.lua("vim.fn.setline(20, 'typed')");
    world.turn(&format!("{}{}", edit("a", 3, "agent"), edit("a", 28, "agent")));
    nvim.lua("vim.fn.setline(10, 'later')");
    assert_eq!(nvim.keys("u").text("%"), lines(&[(3, "agent"), (20, "typed"), (28, "agent")]));
    assert_eq!(nvim.keys("u").text("%"), lines(&[(20, "typed")]));
    nvim.command("write");
    world.turn("touch c");
    assert_eq!((nvim.text("%"), world.read("a")), (lines(&[(20, "typed")]), lines(&[(20, "typed")])));
}

#[test]
fn a_turn_that_ends_during_typing_waits_whole_for_normal_mode() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys("20GSty");
    let turn = world.turn_with(3, "", &format!("{}echo c > c", edit("a", 3, "agent")));
    assert_eq!((reasons(&turn), turn["phase"].as_str()), ("editor".into(), Some("waiting_for_editor")));
    nvim.status("ready, waiting for editor").keys("ped");
    assert_eq!((nvim.eval("vim.fn.mode()"), nvim.text("%")), (json!("i"), lines(&[(20, "typed")])));
    assert!(!world.exists("c"));

    nvim.keys("<Esc>").hear("t1 applied");
    assert_eq!((nvim.text("%"), world.exists("c")), (lines(&[(3, "agent"), (20, "typed")]), true));
    assert_eq!(nvim.keys("u").text("%"), lines(&[(20, "typed")]));
}

#[test]
fn no_other_mode_is_cut_into_either() {
    let world = world();
    let mut nvim = world.nvim("a");
    for (number, keys) in (1..).zip(["v", "R", "d", "g", "\"", ":echo", "/x", "q:"]) {
        nvim.press(keys);
        assert_eq!(reasons(&world.turn_with(3, "", &edit("a", number, "agent"))), "editor", "{keys}");
        nvim.press(if keys == "q:" { ":quit<CR>" } else { "<C-\\><C-n><Esc>" });
        world.reach(&format!("t{number}"), "applied");
    }
    assert_eq!(world.read("a").matches("agent").count(), 8);

    // A file that is not loaded has nothing to wait for, and an agent's terminal is no mode to wait in.
    nvim.keys("i");
    world.turn(&edit("b", 3, "agent"));
    nvim.keys("<Esc>:split | terminal cat<CR>i").until("vim.fn.mode() == 't'");
    world.turn(&edit("a", 25, "agent"));
    assert_eq!(nvim.eval("vim.fn.mode()"), "t");
}

#[test]
fn typing_between_the_merge_and_the_edit_makes_it_merge_again() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.lua(
        "local buffers = require('neuron.buffers')
        local read = buffers.read
        buffers.read = function(...)
          local answer = read(...)
          buffers.read = read
          vim.fn.append(0, 'raced')
          return answer
        end",
    );
    world.turn(&format!("{}echo c > c", edit("a", 3, "agent")));
    assert_eq!((nvim.text("%"), world.read("a")), (format!("raced\n{}", lines(&[(3, "agent")])), lines(&[])));
    assert_eq!(listed(&world.json("log")["operations"], "state"), "committed rolled_back");
}

#[test]
fn cursor_marks_folds_and_windows_stay() {
    let world = world();
    let mut nvim = world.nvim("a b");
    nvim.keys("10G$ma12GzfjG:split b<CR><C-w>j20Gll");
    world.turn(&format!("{}{}sed -i '1a new' a b", edit("a", 10, "line 10 changed"), edit("a", 13, "folded")));
    let place = "{ vim.fn.bufname(), vim.fn.line('.'), vim.fn.col('.'), vim.fn.line(\"'a\"), vim.fn.col(\"'a\"), vim.fn.foldclosedend(13) }";
    assert_eq!(nvim.eval(place), json!(["a", 21, 3, 11, 7, 14]));
}

#[test]
fn a_clean_file_is_written_with_its_hooks_and_the_receipt_has_what_they_made() {
    let world = world();
    let mut nvim = world.nvim("a b");
    nvim.command("autocmd BufWritePre a silent! keeppatterns %s/agent/FORMATTED/");
    nvim.lua("vim.api.nvim_create_autocmd('BufWriteCmd', { pattern = 'b', command = 'set nomodified' })");
    world.turn(&format!("{}{}", edit("a", 3, "agent"), edit("b", 3, "agent")));
    assert_eq!(
        (world.read("a"), world.text("cat o1.after a")),
        (lines(&[(3, "FORMATTED")]), lines(&[(3, "FORMATTED")]))
    );
    // A writer that wrote nothing has not saved.
    assert_eq!(listed(&world.json("verify o1")["buffers"], "outcome"), "saved unsaved");
    assert_eq!(nvim.keys("u").text("%"), lines(&[]));

    nvim.keys("<C-r>");
    world.json("undo");
    assert_eq!((world.read("a"), nvim.text("%")), (lines(&[]), lines(&[])));
}

#[test]
fn a_save_that_is_made_during_the_write_hooks_is_not_overwritten() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("autocmd BufWritePre a call system('echo saved meanwhile >> a')");
    assert_eq!(world.turn(&edit("a", 3, "agent"))["unsaved"], json!(["a"]));
    assert_eq!(world.read("a"), lines(&[]) + "saved meanwhile\n");
    assert_eq!((nvim.text("%"), nvim.is_modified("a")), (lines(&[(3, "agent")]), true));
    assert_eq!(reasons(&world.turn_with(3, "", &edit("a", 10, "more"))), "editor");
}

#[test]
fn a_write_that_fails_leaves_the_change_unsaved_and_says_so() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.command("autocmd BufWritePre a throw 'refused'");
    assert_eq!(world.turn(&edit("a", 3, "agent"))["unsaved"], json!(["a"]));
    assert_eq!((nvim.text("%"), nvim.is_modified("a"), world.read("a")), (lines(&[(3, "agent")]), true, lines(&[])));
}

#[test]
fn bom_crlf_and_a_missing_final_newline_are_kept_exactly() {
    let forms = ["\u{feff}a\r\né\r\nc", "a\nb", "", "\n", "\u{feff}x\n", "one\r\n", "a\nb\n"];
    let world = World::new("echo start > a");
    let mut nvim = world.nvim("a");
    for (number, form) in (1..).zip(forms) {
        world.write("../wanted", form);
        world.turn("cat ~/wanted > a");
        assert_eq!(world.read("a"), form);
        assert_eq!(listed(&world.json(&format!("show o{number}"))["buffers"], "outcome"), "saved", "{form:?}");
    }

    let odd = |text: String| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    world.write("odd", odd(lines(&[])));
    nvim.command("edit odd | set nofixendofline").keys(&retype(20, "typed"));
    world.turn(&edit("odd", 30, "agent"));
    nvim.command("write");
    assert_eq!(world.read("odd"), odd(lines(&[(20, "typed"), (30, "agent")])));
}

#[test]
fn what_cannot_be_merged_goes_to_the_disk_if_the_buffer_is_clean_and_waits_if_not() {
    let world = World::new(r"printf 'caf\351\n1\n2\n3\n' > latin; printf 'a\r\nb\n1\n2\n' > mixed; seq 400000 > large");
    let mut nvim = world.nvim("latin mixed large");
    for file in ["latin", "mixed", "large"] {
        nvim.command(&format!("buffer {file}"));
        world.turn_with(0, "--yes", &format!("echo agent >> {file}"));
        nvim.until("vim.fn.getline('$') == 'agent'").keys("ggItyped<Esc>");
        let turn = world.turn_with(3, "--yes", &format!("echo more >> {file}"));
        assert!(reasons(&turn).contains("editor") && nvim.eval("vim.fn.getline('$')") == "agent", "{turn}");
        nvim.command("edit!");
        world.reach(id(&turn), "applied");
    }
}

#[test]
fn a_conflict_with_unsaved_text_holds_everything_is_told_once_and_a_save_wakes_it() {
    let world = world();
    let mut nvim = world.nvim("a");
    nvim.keys(&retype(3, "typed"));
    let turn = world.turn_with(3, "", &format!("{}echo c > c", edit("a", 3, "agent")));
    assert_eq!((reasons(&turn), turn["phase"].as_str()), ("conflict".into(), Some("waiting_for_save")));
    nvim.hear("t1 conflicts in a").status("conflict").keys(&retype(3, "typed again"));
    nvim.command("NeuronRetry").until("#said > 0");
    assert_eq!((nvim.eval("said"), world.exists("c")), (json!(["neuron: t1: conflict"]), false));

    nvim.keys(&retype(3, "line 3")).keys(&retype(20, "elsewhere")).command("write").hear("t1 applied: saved a, c");
    assert_eq!(world.read("a"), lines(&[(3, "agent"), (20, "elsewhere")]));
}

#[test]
fn a_dirty_file_is_never_deleted_or_renamed() {
    for script in ["rm a", "mv a moved"] {
        let world = world();
        let mut nvim = world.nvim("a");
        nvim.keys(&retype(20, "typed"));
        assert!(reasons(&world.turn_with(3, "--yes", script)).contains("editor"));
        assert_eq!(reasons(&world.exits(3, "accept")), "editor");
        world.raw(2, "resolve t1 a --theirs");
        assert!(world.exists("a"));
        nvim.command("edit!");
        world.reach("t1", "applied");
        assert!(!world.exists("a"));
    }
}

#[test]
fn a_buffer_that_was_never_saved_is_the_persons_file_of_that_name() {
    let world = world();
    let mut nvim = world.nvim("sub/new empty");
    nvim.keys("ityped<Esc>");
    let turn = world.turn_with(3, "", "mkdir sub; echo agent > sub/new; echo agent > empty");
    assert_eq!((listed(&turn["reasons"], "path"), reasons(&turn)), ("sub/new".into(), "conflict".into()));
    assert!(!world.exists("sub") && nvim.text("%") == "typed\n");

    world.write("../both", "typed\nagent\n");
    world.json("resolve t1 sub/new --from ../both");
    world.json("accept");
    assert_eq!(
        (nvim.text("%"), world.exists("sub/new"), world.read("empty")),
        ("typed\nagent\n".into(), false, "agent\n".into())
    );
    nvim.until("text('empty') == 'agent\\n'");
}

#[test]
fn a_file_that_changed_under_unsaved_text_waits_for_the_person() {
    let world = world();
    let mut nvim = world.nvim("a b");
    nvim.keys(&retype(20, "typed"));
    world.save(&[(10, "outside")]);
    assert_eq!(reasons(&world.turn_with(3, "", &edit("a", 3, "agent"))), "editor");
    nvim.command("edit!");
    world.reach("t1", "applied");

    // Under a clean buffer, the disk counts.
    world.write("b", lines(&[(10, "outside")]));
    world.turn(&edit("b", 3, "agent"));
    assert_eq!((world.read("a"), world.read("b")), (lines(&[(3, "agent"), (10, "outside")]), world.read("a")));
    nvim.until("text('^b$') == text('^a$')");
}

#[test]
fn undo_rewind_and_restore_from_the_command_line_go_through_the_editor() {
    let world = world();
    let mut nvim = world.nvim("a");
    world.json("snapshot");
    world.turn(&edit("a", 28, "saved"));
    nvim.keys(&retype(20, "typed"));
    world.turn(&edit("a", 3, "one"));
    world.turn(&edit("a", 10, "two"));
    let mut shows = |words: &str, replaced: &[(usize, &str)]| {
        world.json(words);
        assert_eq!(nvim.text("%"), lines(&[replaced, &[(20, "typed")]].concat()), "{words}");
        assert_eq!(world.read("a"), lines(&[(28, "saved")]));
    };
    shows("undo", &[(3, "one"), (28, "saved")]);
    shows("redo", &[(3, "one"), (10, "two"), (28, "saved")]);
    shows("revert t2", &[(10, "two"), (28, "saved")]);
    shows("reapply t2", &[(3, "one"), (10, "two"), (28, "saved")]);
    shows("rewind t2 --merge --yes", &[(28, "saved")]);
    shows("restore s1 --yes", &[]);

    world.turn(&edit("a", 5, "three"));
    nvim.keys(&retype(5, "mine now"));
    assert_eq!(reasons(&world.exits(3, "undo")), "conflict");
    nvim.keys("u").command("write | NeuronUndo").hear("t4 taken back");
    assert_eq!(world.read("a"), lines(&[(20, "typed")]));
}

#[test]
fn a_command_waits_for_normal_mode_and_a_plan_is_stale_once_a_file_is_dirty() {
    let world = world();
    let mut nvim = world.nvim("a");
    world.turn(&edit("a", 3, "agent"));
    let plan = world.json("plan undo");
    nvim.keys(&retype(20, "typed"));
    assert_eq!(world.error(3, &format!("apply {}", id(&plan))), "stale");

    nvim.lua("local buffers = require('neuron.buffers'); local read = buffers.read; buffers.read = function(...) asked = true; return read(...) end");
    nvim.keys("A more");
    std::thread::scope(|scope| {
        let undo = scope.spawn(|| world.json("undo"));
        nvim.until("asked").keys("<Esc>");
        assert_eq!(undo.join().unwrap()["state"], "committed");
    });
    assert_eq!(nvim.text("%"), lines(&[(20, "typed more")]));
}
