//! Turns that stay open over many commands.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use crate::support::*;

fn open(world: &World) -> PathBuf {
    world.json("workspace open")["path"].as_str().unwrap().into()
}

#[test]
fn after_capture_no_open_descriptor_changes_anything() {
    let world = World::new("echo a > a; echo out > .gitignore");
    let view = open(&world);
    world.sh("$NS workspace exec t1 -- sh -c 'echo b > b; echo kept > out'; ! $NS workspace exec t1 -- touch ../lines");
    assert_eq!(world.exits(7, "workspace exec t1 -- awk BEGIN{exit(7)}")["state"], "running");
    let mut held = File::options().append(true).open(view.join("a")).unwrap();
    held.write_all(b"unsynced\n").unwrap();
    assert_eq!(changes(&world.json("workspace capture t1")), "modify a, create b");
    let next = world.paused("", "true", "cat a out > seen");
    assert!(held.write_all(b"too late\n").is_err() && fs::write(view.join("c"), "c").is_err());
    next.resume(0);
    assert_eq!(world.sh("cat a seen"), "a\nunsynced\na\nunsynced\nkept\n");
    assert_eq!(world.error(125, "workspace exec t1 -- true"), "invalid_state");
}

#[test]
fn a_live_mapping_is_captured_as_far_as_it_was_written() {
    let world = World::new("echo xxxx > a");
    let program = "import mmap, os, subprocess, sys
m = mmap.mmap(os.open(sys.argv[1] + '/a', os.O_RDWR), 0); m[:2] = b'ok'
subprocess.run([os.environ['NS'], 'workspace', 'capture', 't1'], check=True); m[2:4] = b'no'";
    World::finish(world.command("python3").args(["-c", program]).arg(open(&world)), 0);
    assert_eq!((world.read("a"), world.output("cat a")), ("okxx\n".into(), "okxx\n".into()));
}

#[test]
fn discarding_or_losing_the_daemon_leaves_a_draft() {
    let world = World::new("");
    fs::write(open(&world).join("a"), "a").unwrap();
    assert_eq!(world.error(125, "run -- true"), "thread_busy");
    assert_eq!(world.json("workspace discard t1")["state"], "draft");
    fs::write(open(&world).join("b"), "b").unwrap();
    world.json("daemon stop");
    assert_eq!((listed(&world.json("status")["pending"], "state"), world.picture().len()), ("draft draft".into(), 0));
}
