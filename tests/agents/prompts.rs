//! An interactive agent: a turn for each prompt, in a view that moves under it.

use serde_json::json;

use crate::support::*;

fn states(world: &World) -> String {
    listed(&world.json("log")["turns"], "state")
}

#[test]
fn each_prompt_starts_from_the_newest_saves_and_is_a_turn_of_its_own() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    world.write("early", "saved before the first prompt");
    assert!(agent.prompt("cp early b").contains("t1 applied"));
    assert_eq!(world.json("status")["pending"], json!([]));

    world.save(&[(20, "person")]);
    agent.start("second");
    agent.sh(&format!("grep -q person a; {}", edit("a", 3, "agent")));
    world.save(&[(20, "person"), (28, "meanwhile")]);
    agent.stop();
    assert_eq!(world.read("a"), lines(&[(3, "agent"), (20, "person"), (28, "meanwhile")]));

    world.json("undo");
    let said = agent.prompt("! grep -q agent a");
    assert!(said.contains("Turn t2 (\\\"second\\\") was undone"), "{said}");
    assert!(!agent.prompt("true").contains("undone"));
    world.json("redo");
    assert!(agent.prompt("grep -q agent a").contains("is back"));
    assert_eq!(agent.quit().0, 0);
    assert_eq!(
        listed(&world.json("log")["turns"], "message"),
        "grep -q agent a true ! grep -q agent a second cp early b"
    );
}

#[test]
fn the_next_prompt_continues_a_held_turn_unless_the_person_has_decided() {
    let world = World::with_agent("echo b > b; echo c > c");
    let mut agent = world.agent("");
    assert!(agent.prompt("rm b").contains("The next prompt continues on top of it"));
    assert!(agent.prompt("test ! -e b && echo d > d").contains("t1 is not applied, so t2 continues on top of it"));
    assert_eq!(changes(&world.json("show t2")), "delete b, create d");
    world.json("accept t2");

    agent.prompt("rm c");
    world.json("reject t3");
    assert!(agent.prompt("test -e c -a ! -e b").contains("was rejected"));

    agent.start("conflict");
    agent.sh(&edit("a", 3, "agent"));
    world.save(&[(3, "person")]);
    assert!(agent.stop().contains("conflicts with your own change"));
    let said = agent.prompt(&format!("grep -q person a; {}", edit("a", 3, "both")));
    assert!(said.contains("changes to a conflict") && said.contains("t6 applied"), "{said}");
    assert_eq!(states(&world), "applied superseded no_change rejected applied superseded");
}

#[test]
fn an_interrupted_answer_is_a_draft_but_a_steered_one_goes_on() {
    let world = World::with_agent("echo x > x");
    let mut agent = world.agent("--yes");
    agent.start("first");
    agent.sh("echo b > b");
    agent.steer("and more");
    agent.sh("test -e b");
    agent.stop();
    assert_eq!(world.json("show t1")["message"], "first\n\nand more");

    agent.start("interrupted");
    agent.sh("echo c > c");
    let said = agent.prompt("test ! -e c");
    assert!(said.contains("t2 draft") && said.contains("set aside as a draft"), "{said}");
    agent.start("cut off");
    agent.sh("echo d > d");
    assert_eq!(agent.quit().0, 3);
    assert_eq!(states(&world), "draft no_change draft applied");
    assert!(!world.exists("c") && !world.exists("d"));
}

#[test]
fn an_interruption_gives_the_held_turn_back() {
    let world = World::with_agent("");
    let mut agent = world.agent("--review");
    agent.prompt("echo b > b");
    agent.start("interrupted");
    agent.sh("echo c > c");
    agent.prompt("test -e b -a ! -e c");
    assert_eq!(states(&world), "held draft superseded");
    assert_eq!(changes(&world.json("show t3")), "create b");
}

#[test]
fn processes_write_on_through_every_barrier_and_lose_nothing() {
    let writer = "import mmap, os, select, sys
log, shared = open('log', 'ab', 0), mmap.mmap(os.open('mapped', os.O_RDWR), 0)
count = 0
while not os.path.exists(os.environ['TMPDIR'] + '/enough'):
    count += 1
    log.write(b'%d\\n' % count)
    shared[:9] = b'%09d' % count
    open(os.environ['TMPDIR'] + '/writing', 'w').close()
open(os.environ['TMPDIR'] + '/count', 'w').write(str(count))";
    let world = World::with_agent("printf 000000000 > mapped; mkdir ../.cache");
    world.write("../writer.py", writer);
    let mut agent = world.agent("--yes");
    agent.sh("echo kept > ~/.cache/file; sleep 1000 & suspended=$!; kill -STOP $suspended");
    agent.prompt("python3 ~/writer.py & writer=$!; until [ -e $TMPDIR/writing ]; do :; done");
    for round in 0..8 {
        world.write("../.cache/file", round.to_string());
        agent.prompt("grep -q kept ~/.cache/file");
        // What was published is of one moment.
        let (logged, mapped): (usize, usize) =
            (world.read("log").lines().count(), world.read("mapped").parse().unwrap());
        assert!(logged == mapped || logged == mapped + 1, "{logged} lines, and {mapped} in the mapping");
    }
    agent.prompt("touch $TMPDIR/enough; wait $writer");
    let count: usize = agent.sh("cat $TMPDIR/count").parse().unwrap();
    assert_eq!(world.read("log"), (1..=count).map(|n| format!("{n}\n")).collect::<String>());
    assert_eq!(world.read("mapped"), format!("{count:09}"));
    agent.sh("grep -q stopped /proc/$suspended/status");
}

#[test]
fn what_is_written_between_prompts_is_a_turn_too() {
    let world = World::with_agent("echo b > b");
    let mut agent = world.agent("");
    agent.sh("echo before > before");
    agent.prompt("rm b");
    agent.sh("test ! -e b; echo between > between");
    world.json("reject t2");
    world.json(EVERYTHING);
    agent.prompt("test -e b -a -e between");
    assert_eq!(changes(&world.json("show t3")), "create between");
    agent.sh("echo after > after");
    assert_eq!(agent.quit().0, 0);
    assert_eq!(states(&world), "applied no_change applied rejected applied");
    assert_eq!(world.json("fsck")["ok"], true);
}

#[test]
fn a_kill_between_prompts_leaves_a_draft() {
    for kills_daemon in [false, true] {
        let world = World::with_agent("");
        let mut agent = world.agent("");
        agent.prompt("echo b > b");
        agent.sh("echo c > c; sync c");
        kill(if kills_daemon { world.daemon() } else { rustix::process::Pid::from_child(&agent.process) });
        if kills_daemon {
            let (status, said) = agent.hook("start", json!({ "prompt": "more" }));
            assert!(status == 2 && said.contains("start it again"), "{said}");
        }
        assert_eq!(changes(&world.reach("t2", "draft")), "create c");
        agent.quit();
        assert_eq!(world.turn("test -e b -a ! -e c")["id"], "t3");
    }
}

#[test]
fn a_session_keeps_its_thread_but_lets_the_person_rewind() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    agent.prompt("echo b > b");
    assert_eq!(world.error(125, "run -- true"), "thread_busy");
    assert_eq!(world.error(3, "scratch clear"), "thread_busy");
    world.json("rewind t1 --mode conversation --yes");
    let (status, said) = agent.hook("start", json!({ "prompt": "more" }));
    assert!(status == 2 && said.contains("branch keep"), "{said}");
    world.json("branch restore");
    agent.prompt("test ! -e b");

    world.send("--provider standin", "echo c > c");
    assert_eq!(world.json("show m1")["state"], "queued");
    agent.quit();
    world.reach("t3", "applied");
}

#[test]
fn the_endpoint_marks_turns_and_approves_nothing() {
    let world = World::with_agent("echo b > b");
    let mut agent = world.agent("");
    agent.prompt("rm b");
    let call = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(\"/run/neuron-store/endpoint\"); \
        s.send(sys.argv[1].encode() + b\"\\n\"); print(s.recv(999))";
    for request in
        [r#"{"request": "accept"}"#, r#"{"request": "stop", "policy": "yes"}"#, r#"{"method": "perform"}"#, "{"]
    {
        assert!(agent.sh(&format!("python3 -c '{call}' '{request}'")).contains("that is no request"));
    }
    assert_eq!(agent.attempt("neuron-store accept t1").0, 2);
    assert_eq!(agent.attempt("neuron-store checkpoint").0, 2);
    agent.stop();
    agent.prompt("true");
    assert!(world.exists("b"));

    // A command without a profile is one turn, whatever it does.
    world.turn_with(0, "--thread other", "test ! -e /run/neuron-store/endpoint");
    assert_eq!(world.error(2, "checkpoint"), "usage");
}

#[test]
fn an_agent_that_calls_no_hook_is_one_turn() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    agent.sh("echo b > b");
    let (status, report) = agent.quit();
    assert!(status == 0 && report.contains("t1 applied"), "{report}");
    assert_eq!(world.agent("").quit().0, 0);
    assert_eq!(states(&world), "no_change applied");
}

#[test]
fn a_session_can_go_on_from_a_draft() {
    let world = World::with_agent("");
    world.turn_with(1, "", "echo b > b; false");
    let mut agent = world.agent("--on t1");
    agent.prompt("cp b c");
    assert_eq!((states(&world), world.read("c")), ("applied superseded".into(), "b\n".into()));
}

/// What the `Stop` hook says while Claude Code has one background task of this type.
fn stop_with_task(agent: &mut Agent, kind: &str) -> String {
    let task = json!({ "id": "a1", "type": kind, "status": "running", "description": "work" });
    agent.hook("stop", json!({ "session_id": "c1", "background_tasks": [task] })).1
}

#[test]
fn a_turn_stays_open_while_its_subagents_work_and_takes_in_later_prompts() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    agent.start("first");
    agent.sh("echo half > b");
    assert!(stop_with_task(&mut agent, "subagent").contains("stays open"));
    agent.start("second");
    assert!(stop_with_task(&mut agent, "workflow").contains("stays open"));
    assert_eq!((states(&world), world.exists("b")), ("running".into(), false));

    agent.sh("echo rest >> b");
    agent.start("<task-notification>done</task-notification>");
    // A server that runs in the background does not keep the turn open.
    assert!(stop_with_task(&mut agent, "shell").contains("t1 applied"));
    assert_eq!(
        (world.read("b"), world.json("show t1")["message"].take()),
        ("half\nrest\n".into(), "first\n\nsecond".into())
    );
    assert!(agent.prompt("echo c > c").contains("t2 applied"));
}

#[test]
fn a_turn_whose_subagents_or_later_answers_did_not_finish_is_a_draft() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    agent.start("first");
    agent.sh("echo half > b");
    stop_with_task(&mut agent, "subagent");
    agent.start("interrupted");
    agent.prompt("true");

    agent.start("left");
    agent.sh("echo half > c");
    stop_with_task(&mut agent, "subagent");
    agent.quit();
    assert_eq!(states(&world), "draft draft");

    let input = r#"{"background_tasks": [{"type": "subagent", "status": "running"}]}"#;
    world.send("--provider standin", &format!("echo half > d; echo '{input}' | neuron-store hook stop; exit"));
    world.reach("t3", "draft");
    assert_eq!(world.sh("ls"), "a\n");
}
