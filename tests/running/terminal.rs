//! On a real terminal, under a shell with job control.

use crate::support::pty::Terminal;
use crate::support::*;

#[test]
fn a_held_turn_offers_diff_leave_and_apply() {
    let world = World::new(r"printf 'text \033[2J\n' > a");
    let mut terminal = Terminal::open(&world);
    terminal.enter("$NS run -- rm a").expect("decide [l]ater? ");
    let diff = terminal.enter("d").expect("decide [l]ater? ");
    assert!(diff.contains("text \\u{1b}[2J"), "{diff:?}");
    assert_eq!((terminal.enter("l").status(), world.exists("a")), (3, true));
    terminal.enter("$NS reject t1; $NS run -- rm a").expect("decide [l]ater? ");
    assert_eq!((terminal.enter("a").status(), world.exists("a")), (0, false));
}

#[test]
fn restore_shows_its_impact_and_asks() {
    let world = World::new("$NS snapshot; echo a > a");
    let mut terminal = Terminal::open(&world);
    for (answer, status) in [("", 3), ("y", 0)] {
        assert!(terminal.enter("$NS restore s1").expect("[y/N] ").contains("(1 deleted)"));
        assert_eq!((terminal.enter(answer).status(), world.exists("a")), (status, status != 0));
    }
}

#[test]
fn a_program_has_the_terminal_with_its_size_and_signals() {
    let world = World::new("");
    world.write(
        "program.py",
        "import os, signal
watched = {signal.SIGWINCH, signal.SIGINT, signal.SIGCONT}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print('ready', os.isatty(0), file=open('/dev/tty', 'w'), flush=True)
signal.sigwait({signal.SIGWINCH}); print('size', *os.get_terminal_size())
signal.sigwait({signal.SIGINT}); print('interrupted')
signal.sigwait({signal.SIGCONT}); print('resumed')
os.kill(0, signal.SIGTSTP)
open('typed', 'w').write(input('again? '))",
    );
    let mut terminal = Terminal::open(&world);
    terminal.enter("$NS run -- python3 program.py").expect("ready True");
    terminal.resize(40, 123);
    terminal.expect("size 123 40");
    terminal.press("\x03").expect("interrupted");
    assert_eq!(terminal.press("\x1a").status(), 148);
    terminal.enter("fg").expect("resumed");
    assert_eq!(terminal.status(), 148, "a full-screen program suspends itself");
    terminal.enter("fg").expect("again? ");
    assert_eq!((terminal.enter("words").status(), world.read("typed")), (0, "words".into()));
}

#[test]
fn ctrl_c_ends_a_plain_command_and_leaves_a_draft() {
    let world = World::new("");
    let mut terminal = Terminal::open(&world);
    terminal.enter("$NS run -- sh -c 'echo half > a; echo ready; exec cat'").expect("ready");
    assert_eq!(
        (terminal.press("\x03").status(), listed(&world.json("status")["pending"], "state")),
        (130, "draft".into())
    );
}

#[test]
fn interactive_shells_have_job_control_and_give_the_terminal_back() {
    for shell in ["bash --norc --noediting", "sh"] {
        let world = World::new("");
        let mut terminal = Terminal::open(&world);
        terminal.enter(&format!("PS1='inner> ' $NS run --review -- {shell} -i")).expect("inner> ");
        terminal.enter("sh -c 'echo ready; exec cat'").expect("ready");
        terminal.press("\x03").expect("inner> ");
        terminal.enter("echo x > made; exit").expect("decide [l]ater? ");
        assert_eq!((terminal.enter("a").status(), world.read("made")), (0, "x\n".into()), "{shell}");
    }
}

#[test]
fn a_turn_cannot_type_into_the_persons_terminal() {
    let world = World::new("");
    let mut terminal = Terminal::open(&world);
    for request in ["TIOCSTI", "TIOCLINUX"] {
        let attempt = format!("import fcntl, termios; fcntl.ioctl(0, termios.{request}, b\"x\")");
        terminal.enter(&format!("$NS run -- python3 -c '{attempt}'")).expect("Operation not permitted");
        assert_eq!(terminal.status(), 1);
    }
}

#[test]
fn a_slow_snapshot_shows_its_progress() {
    // Sparse, so it is slow to read and takes no room.
    let world = World::new("touch a; truncate -s 2G zeros");
    let mut terminal = Terminal::open(&world);
    terminal.resize(40, 120);
    terminal.enter("$NS snapshot").expect(" files, ");
    assert_eq!(terminal.status(), 0);
}
