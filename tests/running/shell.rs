//! `shell` and `checkpoint`.

use crate::support::pty::Terminal;
use crate::support::*;

#[test]
fn a_checkpoint_ends_one_turn_and_starts_the_next() {
    let world = World::with_agent("echo b > b");
    let mut shell = world.start_agent(world.command(binary()).args(["shell", "--", "sh", "-c", "standin --hooked"]));
    world.write("saved", "");
    assert!(shell.sh("test ! -e saved && echo c > c && neuron-store checkpoint -m first").contains("t1 applied"));
    assert_eq!(world.json("show t1")["message"], "first");
    assert_eq!(listed(&world.json("status")["pending"], "state"), "running");

    let (status, said) = shell.attempt("test -e saved && rm b && neuron-store --json checkpoint 2>/dev/null");
    assert_eq!((status, reasons(&serde_json::from_str(&said).unwrap())), (3, "delete".into()));
    world.json("accept t2");
    shell.sh("echo d > d; neuron-store checkpoint");
    assert_eq!(shell.quit().0, 0);
    assert_eq!(listed(&world.json("log")["turns"], "state"), "applied applied applied");
    world.json("undo");
    assert!(world.exists("c") && !world.exists("b") && !world.exists("d"));
}

#[test]
fn job_control_does_not_notice_a_checkpoint() {
    let world = World::new("mkdir sub");
    let mut terminal = Terminal::open(&world);
    terminal.enter("PS1='inner> ' $NS shell -- bash --norc --noediting").expect("inner> ");
    terminal.enter("cd sub; sleep 1000 &").expect("inner> ");
    for turn in 1..=10 {
        let shown =
            terminal.enter(&format!("echo {turn} > file; neuron-store checkpoint | cat; jobs")).expect("inner> ");
        assert!(shown.contains("applied") && shown.contains("Running") && !shown.contains("Stopped"), "{shown}");
        assert_eq!(world.read("sub/file"), format!("{turn}\n"));
    }
    assert_eq!(terminal.enter("echo last > file; exit 1").status(), 1);
    assert_eq!(world.json("show t11")["state"], "draft");
}
