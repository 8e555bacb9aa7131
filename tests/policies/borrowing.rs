//! The home directory and `/tmp`, borrowed as caches are.

use std::os::unix::net::UnixListener;

use super::{EVERYDAY, printed};
use crate::support::*;

#[test]
fn the_persons_files_there_can_be_read_and_no_write_lands() {
    let world = World::new("echo log > ../../left.log; echo note > ../note; echo unsaved > ../.note.swp");
    let _socket = UnixListener::bind(world.base.join("socket")).unwrap();
    let script = format!(
        "cd {}; cat left.log ~/note; test ! -e socket; test ! -e ~/.note.swp; test -z \"$(find store runtime ! -type d)\"
        echo x > left.log; rm ~/note; mkdir ~/.tool; python3 -c 'import socket; socket.socket(1).bind(\"own\")'",
        world.base.display()
    );
    assert_eq!(printed(&world, 0, EVERYDAY, &script), "log\nnote\nt1 no change\n");
    assert_eq!(world.sh("cat ../../left.log ../note; ls -d ../.tool ../../own 2>/dev/null || true"), "log\nnote\n");
    world.turn_with(0, EVERYDAY, "test -d ~/.tool");
    world.turn(&format!("test ! -e ~/.tool; test ! -e {}/left.log", world.base.display()));
}

#[test]
fn the_mounts_inside_them_hold_while_the_person_changes_what_is_around() {
    let world = World::with_agent("touch ../real.log");
    let mut agent = world.agent(&format!("{EVERYDAY} --allow ../real.log"));
    for round in 1..=3 {
        agent.prompt(&format!("ls -la ~ ~/.. > /dev/null; echo {round} >> ~/real.log; echo {round} >> ~/.standin/history; echo {round} >> b"));
        world.sh(&format!("touch ../new{round} ../../new{round}; chmod 75{round} .."));
    }
    assert_eq!(world.sh("cat ../real.log ../.standin/history b | xargs"), "1 2 3 1 2 3 1 2 3\n");
    assert_ne!(agent.attempt("touch ~/.standin/settings.json").0, 0);
}

#[test]
fn a_separate_path_still_shows_the_project_read_only() {
    let world = World::new("");
    world.turn_with(0, &format!("{EVERYDAY} --separate-path"), "if touch ~/project/b; then exit 1; fi; touch a");
    assert_eq!(world.sh("ls"), "a\n");
}

#[test]
fn a_link_that_a_turn_leaves_on_the_way_to_a_mount_point_stops_the_next() {
    let world = World::new("mkdir -p ../logs/app ../target");
    world.turn_with(0, EVERYDAY, "rm -r ~/logs; ln -s /oldroot$HOME/target ~/logs");
    let next = format!("run {EVERYDAY} --allow ../logs/app -- true");
    assert_eq!((world.error(125, &next), world.sh("ls ../target")), ("invalid_state".into(), String::new()));
    world.json("scratch clear");
    world.json(&next);
}
