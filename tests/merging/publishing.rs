//! Merging with the person's edits, and what holds a turn.

use std::fs::File;
use std::io::Write;

use crate::support::*;

#[test]
fn concurrent_edits_merge_and_undo_keeps_the_persons() {
    let world = World::new(r"printf '\357\273\277' > a; sed 's/$/\r/' ../lines | head -c -2 >> a");
    let turn = world.paused("", &edit("a", 3, "agent"), "");
    world.sh(&(edit("a", 30, "person") + "chmod +x a"));
    let mine = world.picture();
    turn.resume(0);
    assert_eq!(
        world.read("a"),
        format!("\u{feff}{}", lines(&[(3, "agent"), (30, "person")]).replace('\n', "\r\n").trim_end())
    );
    world.sh("test -x a");
    world.json("undo");
    assert_eq!(world.picture(), mine);
}

#[test]
fn each_kind_of_conflict_holds_the_whole_turn() {
    let cases = [
        (&*edit("a", 3, "agent"), &*edit("a", 3, "person")),
        ("rm a", "echo more >> a"),
        ("echo more >> a", "rm a"),
        ("echo agent > new", "echo person > new"),
        ("chmod 600 a", "chmod 755 a"),
        ("echo x > d/new", "rm -r d; touch d"),
        ("echo x > d/new", "mv d ../away; ln -s ../away d"),
        ("rm -r d; touch d", "touch d/mine"),
        ("echo agent > new", "mkfifo new"),
        (&*edit("latin", 3, "agent"), &*edit("latin", 3, "person")),
        (&*edit("a", 3, "agent"), r"printf '\0' >> a"),
    ];
    for (agent, person) in cases {
        let world = World::new(r"cp ../lines a; cp a latin; printf '\351\n' >> latin; mkdir d; touch d/x");
        let turn = world.paused("--yes", &format!("{agent}\necho clean > b"), "");
        world.sh(person);
        let (mine, turn) = (world.picture(), turn.resume(3));
        assert!(turn["state"] == "held" && reasons(&turn).starts_with("conflict"), "{agent}: {turn}");
        assert_eq!(world.exits(3, "accept --yes")["state"], "blocked");
        assert_eq!(world.error(125, "run -- true"), "thread_busy");
        assert_eq!(world.json("reject t1")["state"], "rejected");
        assert_eq!((world.picture(), world.text("cat t1.result b")), (mine, "clean\n".into()));
    }
}

#[test]
fn each_risky_change_waits_for_review_and_goes_both_ways() {
    let world = World::new(r"cp ../lines a; echo linked > h; ln h ../h; printf '\0' > was-binary; mkdir d; touch d/x");
    let before = world.picture();
    for (reason, script) in [
        ("hardlink", "echo more >> h"),
        ("delete", "rm a"),
        ("rename", "mv a b"),
        ("mode", "chmod +x a"),
        ("mode", "chmod 700 d"),
        ("mode", "touch new; chmod u+s new"),
        ("symlink", "ln -s a l"),
        ("binary", "echo text > was-binary"),
        ("encoding", r"printf 'caf\351\n' > latin"),
        ("encoding", r"printf 'a\r\nb\n' > mixed"),
        ("large", "seq 600000 > big"),
        ("sensitive", "mkdir -p d/.vscode; echo {} > d/.vscode/tasks.json"),
        ("submodule", "echo '[submodule]' > .gitmodules"),
    ] {
        assert_eq!(reasons(&world.turn_with(3, "", script)), reason);
        assert_eq!(world.picture(), before, "{script}");
        world.json("accept");
        assert_ne!(world.picture(), before, "{script}");
        world.json("undo");
        assert_eq!(world.picture(), before, "{script}");
    }
    assert_eq!(world.sh("cat ../h"), "linked\n");
    assert_eq!(world.turn("echo x > script; chmod +x script")["state"], "applied", "a new file's mode is no risk");
}

#[test]
fn what_the_person_has_already_done_raises_nothing() {
    let world = World::new("touch a; mkdir d");
    let turn = world.paused("", "rm a; echo b > b; echo x > d/new", "");
    world.sh("rm a; echo b > b; rmdir d");
    let turn = turn.resume(0);
    assert_eq!((&turn["state"], reasons(&turn), world.read("d/new")), (&"applied".into(), String::new(), "x\n".into()));
}

#[test]
fn a_directory_that_holds_the_persons_files_stays() {
    let world = World::new("echo '*.o' > .gitignore; mkdir d; touch d/x d/built.o");
    world.turn_with(0, "--yes", "rm -r d");
    assert_eq!(world.sh("ls d"), "built.o\n");
    world.json("undo");
    assert_eq!(world.sh("ls d"), "built.o\nx\n");
}

#[test]
fn a_held_turn_survives_a_restart_and_can_be_accepted_in_part() {
    let world = World::new("echo a > a; echo moved > old");
    assert_eq!(reasons(&world.turn_with(0, "--review", "echo 1 > a; echo b > b; mv old new")), "requested rename");
    world.json("daemon stop");
    assert_eq!(listed(&world.json("status")["pending"], "state"), "held");
    assert_eq!(world.error(2, "accept --exclude typo"), "not_found");
    world.json("accept --exclude a --exclude new");
    assert_eq!(world.sh("cat a; ls"), "a\na\nb\nold\n");
}

#[test]
fn a_file_that_is_open_for_writing_holds_the_turn_as_busy() {
    let world = World::new("echo 0 > a");
    let mut open = File::options().append(true).open(world.project.join("a")).unwrap();
    assert_eq!(reasons(&world.turn_with(3, "", "echo 1 > a; echo b > b")), "busy");
    assert_eq!(world.exits(3, "accept")["state"], "rolled_back");
    open.write_all(b"late\n").unwrap();
    assert_eq!(world.sh("cat a; ls -A"), "0\nlate\na\n");
}

#[test]
fn a_replaced_file_keeps_its_owner_and_extended_attributes() {
    let world = World::new("echo 0 > a; chown 12345:54321 a 2>/dev/null || true");
    let (path, owner) = (world.project.join("a"), world.sh("stat -c %u:%g a"));
    rustix::fs::setxattr(&path, "user.note", b"kept", rustix::fs::XattrFlags::empty()).unwrap();
    world.turn("echo 1 > a");
    let mut value = [0; 4];
    rustix::fs::getxattr(&path, "user.note", &mut value).unwrap();
    assert_eq!((&value, world.sh("stat -c %u:%g a")), (b"kept", owner));
}
