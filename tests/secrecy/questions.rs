//! Asking the person about a new host: on the terminal, in the editor and through the API.

use std::process::{Child, Stdio};

use serde_json::json;

use super::*;
use crate::support::pty::Terminal;

/// Answers the queries before a question as a terminal does, and waits for the question about `host`.
fn await_question<'a>(terminal: &'a mut Terminal, host: &str) -> &'a mut Terminal {
    terminal.expect("\x1b[?1049$p\x1b[c");
    terminal.press("\x1b[?1049;2$y\x1b[?62c").expect("\x1b[?1049h");
    terminal.expect("\x1b[c");
    terminal.press("\x1b[?62c").expect(&format!("wants to reach {host}."));
    terminal.expect("[n]ot? ");
    terminal
}

/// Starts a turn that fetches each of `urls`, and prints `hello` or `failed` for it.
fn start_fetching(world: &World, urls: &str) -> Child {
    let script = format!(
        "{} $NS run {EVERYDAY} -- sh -c 'for url in {urls}; do curl -sf $url || echo failed; done'",
        beside_hosts(world)
    );
    world.command("sh").args(["-c", &script]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn printed_by(turn: Child) -> String {
    String::from_utf8(turn.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn the_terminal_asks_once_about_each_host_and_keeps_each_answer_as_long_as_it_says() {
    let world = World::new("");
    let (prefix, mut terminal) = (beside_hosts(&world), Terminal::open(&world));
    let hosts = ["192.0.2.1:80", "192.0.2.1:8080", "192.0.2.2:80", "192.0.2.2:8080"];
    let fetch = format!("for url in {0} {0}; do curl -sf $url || echo failed; done > got", hosts.join(" "));
    terminal.enter(&format!("{prefix} $NS run {EVERYDAY} -- sh -c '{fetch}'"));
    for (host, answer) in hosts.into_iter().zip(["o\r", "p\r", "e\r", "n\r"]) {
        await_question(&mut terminal, host).press(answer);
    }
    assert_eq!(terminal.status(), 0);
    assert_eq!(world.read("got"), "hello\nhello\nhello\nfailed\n".repeat(2));
    assert_eq!(world.json("allow"), json!({ "hosts": [hosts[1], hosts[2]], "everywhere": [hosts[2]] }));
}

#[test]
fn questions_begin_with_the_first_prompt_and_an_answer_from_elsewhere_ends_one() {
    let world = World::with_agent("");
    world.sh("sed -i \"s/^hooks = true/&\\nnot_asked_at_start = ['192.0.2.1']/\" ~/.config/neuron-store/config.toml");
    let (prefix, mut terminal) = (beside_hosts(&world), Terminal::open(&world));
    terminal.enter(&format!("{prefix} $NS standin")).enter("curl -s 192.0.2.1").expect("has not allowed");
    terminal.expect("--- 0");
    terminal.enter("echo {} | neuron-store hook start").expect("--- 0");
    terminal.enter("curl -s 192.0.2.1");
    await_question(&mut terminal, "192.0.2.1:80");
    world.json("allow 192.0.2.1");
    assert!(terminal.expect("--- 0").contains("hello"));
    terminal.enter("exit");
    assert_eq!(terminal.status(), 0);
}

#[test]
fn with_nobody_to_ask_a_host_is_refused_and_a_client_that_reads_the_questions_is_asked() {
    let world = World::new("");
    assert_eq!(printed_by(start_fetching(&world, "192.0.2.1")), "failed\n");

    let mut rpc = world.rpc();
    assert_eq!(rpc.here("hosts.answer", json!({ "host": "192.0.2.1:80", "answer": "once" })), "not_found");
    let turn = start_fetching(&world, "10.0.0.1 192.0.2.1");
    let mut questions = json!([]);
    wait_until(|| {
        questions = rpc.here("hosts.questions", json!({}))["questions"].take();
        questions != json!([])
    });
    assert_eq!(questions, json!([{ "turn": "t2", "thread": "main", "host": "192.0.2.1:80" }]));
    rpc.here("hosts.answer", json!({ "host": "192.0.2.1:80", "answer": "once" }));
    assert_eq!(printed_by(turn), "failed\nhello\n");
}

#[test]
fn neovim_asks_once_the_person_has_stopped_typing() {
    let world = World::new("cp ../lines a");
    let mut nvim = world.nvim("a");
    nvim.lua(
        "vim.ui.select = function(items, options, choose) asked = { items, options.prompt, choose, vim.fn.mode() } end",
    );
    nvim.keys("i");
    let turn = start_fetching(&world, "192.0.2.1");
    world.until("hosts.questions", json!({}), |reply| reply["questions"] != json!([]));
    nvim.keys("<Esc>").until("asked");
    assert_eq!(nvim.eval("{ asked[2], asked[4] }"), json!(["t1 (main) wants to reach 192.0.2.1:80", "n"]));
    nvim.lua("asked[3](asked[1][3])");
    assert_eq!(printed_by(turn), "hello\n");
    assert_eq!(listed(&world.json("allow")["hosts"], ""), "192.0.2.1:80");
}
