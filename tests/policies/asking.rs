//! Deciding about a held turn on the agent's own terminal.

use crate::support::pty::Terminal;
use crate::support::*;

const QUESTION: &str = "[l]ater? ";

/// The stand-in agent under `everyday`, on a terminal.
fn open(world: &World) -> Terminal {
    let mut terminal = Terminal::open(world);
    terminal.enter("$NS standin").enter("true").expect("--- 0");
    terminal
}

fn start(terminal: &mut Terminal) -> String {
    terminal.enter("echo '{\"prompt\": \"p\", \"session_id\": \"c\"}' | neuron-store hook start").expect("--- 0")
}

/// Runs the script, and ends the answer. The terminal then says that the agent is on its main screen.
fn answer(terminal: &mut Terminal, script: &str) {
    terminal.enter(&format!("{script}; echo {{}} | neuron-store hook stop")).expect("\x1b[?1049$p\x1b[c");
    terminal.press("\x1b[?1049;2$y\x1b[?62c").expect("\x1b[?1049h");
}

/// Answers the query before a question as a terminal does. Returns what is shown up to the question.
fn await_question(terminal: &mut Terminal) -> String {
    let before = terminal.expect("\x1b[c");
    before + &terminal.press("\x1b[?62c").expect(QUESTION)
}

#[test]
fn the_person_sees_why_and_decides_and_the_agent_gets_its_terminal_back_and_is_told() {
    let world = World::with_agent("");
    let mut terminal = open(&world);
    let settings = terminal.enter("stty -g").expect("--- 0");
    start(&mut terminal);
    answer(&mut terminal, "echo 'export A=1' > .envrc");
    assert!(await_question(&mut terminal).contains("can run by itself on your machine"));
    assert!(terminal.press("d\r").expect("go back: ").contains("export A=1"));
    await_question(terminal.press("\r"));
    terminal.press("x\x7faccept\r").expect("\x1b[?1049l");
    assert!(terminal.expect("--- 0").contains("t1 applied") && world.exists(".envrc"));
    assert_eq!(terminal.enter("stty -g").expect("--- 0").trim(), settings.trim());
    assert!(start(&mut terminal).contains("the person has accepted it"));

    answer(&mut terminal, "echo B >> .envrc");
    await_question(&mut terminal);
    terminal.press("r\r").expect("--- 0");
    assert!(!terminal.enter("cat .envrc").expect("--- 0").contains('B'));
    assert!(start(&mut terminal).contains("was rejected by the person"));

    answer(&mut terminal, "echo C >> .envrc");
    await_question(&mut terminal);
    let url = await_question(terminal.press("p\r"));
    let url = url.split_whitespace().find(|word| word.starts_with("http://127.0.0.1")).unwrap();
    assert!(world.sh(&format!("curl -s '{url}'")).contains("<html"));
    assert!(terminal.press("l\r").expect("--- 0").contains("t3 held"));
}

#[test]
fn what_was_typed_before_the_question_or_comes_as_a_terminals_reply_is_no_answer() {
    let world = World::with_agent("");
    let mut terminal = open(&world);
    start(&mut terminal);
    answer(&mut terminal, "touch .envrc");
    // A program in the turn has had the terminal reply to the same query, and then type.
    terminal.expect("\x1b[c");
    terminal.press("\x1b[?62ca\r\x1b[?62ca\r").expect(QUESTION);
    terminal.press("\x1b]la\x1b\\\x1b[a\r");
    await_question(&mut terminal);
    terminal.press("\x03").expect("t1 held");
    assert!(!world.exists(".envrc"));
}

#[test]
fn a_conflict_and_a_failed_check_are_dealt_with_there_too() {
    let world = World::with_agent("mkfifo ../never");
    let settings = std::fs::read_to_string(world.home.join(".config/neuron-store/config.toml")).unwrap();
    world.configure(&format!("policies.everyday.check = 'echo testing; test ! -e slow || cat ~/never'\n{settings}"));
    let mut terminal = open(&world);
    start(&mut terminal);
    world.save(&[(3, "person"), (20, "person")]);
    answer(&mut terminal, edit("a", 3, "agent").trim());
    assert!(await_question(&mut terminal).contains("[m]ine"));
    assert!(terminal.press("t\r").expect("t1 applied").contains("testing"));
    assert_eq!(world.read("a"), lines(&[(3, "agent"), (20, "person")]));

    terminal.expect("--- 0");
    start(&mut terminal);
    answer(&mut terminal, "touch slow");
    terminal.expect("testing");
    assert!(await_question(terminal.press("\x03")).contains("its check failed"));
    terminal.press("r\r").expect("t2 rejected");
}
