//! `send` to an agent: one conversation for each thread, and what it is told.

use crate::support::*;

/// The conversation as the stand-in has it after answering.
fn tell(world: &World, flags: &str, script: &str) -> String {
    let message = world.send(&format!("--provider standin {flags}"), script);
    world.text(&format!("output {} --follow", id(&message)))
}

#[test]
fn a_thread_continues_its_conversation_and_hears_of_undo_and_reject() {
    let world = World::with_agent("");
    assert_eq!(tell(&world, "", "echo b > b"), "echo b > b\n");
    assert_eq!(tell(&world, "--thread other", ": other"), ": other\n");
    assert_eq!(tell(&world, "--review", "echo c > c"), "echo b > b\necho c > c\n");
    world.json("reject t3");
    world.json("undo");
    let told = tell(&world, "", ": next");
    assert!(told.contains("t1 (\"echo b > b\") was undone by the person: its changes to b are not"), "{told}");
    assert!(told.contains("t3 (\"echo c > c\") was rejected"), "{told}");
    assert_eq!(tell(&world, "", ": again"), told + ": again\n");
    assert_eq!(world.json("show t5")["answer"], "All done.");
}

#[test]
fn after_a_rewind_a_fresh_conversation_is_given_the_kept_turns() {
    let world = World::with_agent("");
    tell(&world, "", "echo kept > b");
    tell(&world, "", "echo dropped > c");
    world.json("rewind t2 --yes");
    let fresh = tell(&world, "", ": fresh");
    assert!(
        fresh.contains("Asked: echo kept > b\nAnswered: All done.\nChanged: b\n") && !fresh.contains("dropped"),
        "{fresh}"
    );
    assert_eq!(tell(&world, "", ": on"), fresh + ": on\n");

    world.json("branch switch b1");
    world.json("branch restore");
    assert_eq!(tell(&world, "", ": back"), "echo kept > b\necho dropped > c\n: back\n");
}

#[test]
fn a_conversation_that_the_agent_has_lost_is_started_afresh() {
    let world = World::with_agent("");
    tell(&world, "", "echo b > b");
    world.sh("rm ../.standin/*-*-*");
    let told = tell(&world, "", "echo once >> b");
    assert!(told.contains("cannot be resumed") && told.contains("Asked: echo b > b"), "{told}");

    // One that fails after taking the prompt is not run again.
    assert_eq!(tell(&world, "", "exit 1").matches("exit 1").count(), 1);
    assert_eq!(world.read("b"), "b\nonce\n");
}
