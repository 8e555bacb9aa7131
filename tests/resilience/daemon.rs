//! The daemon's comings and goings, and its socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

use serde_json::Value;

use crate::support::*;

#[test]
fn many_first_commands_share_one_daemon_that_holds_none_of_their_descriptors() {
    let world = World::new("echo a > a");
    // The substitution ends only when every copy of its pipe is closed.
    let answers = world.sh(r#"echo "$(for n in $(seq 12); do $NS --json snapshot 7>&1 2>&1 & done; wait)""#);
    let answers: Vec<Value> = answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids: std::collections::BTreeSet<_> = answers.iter().map(id).collect();
    assert!(ids.len() == 12 && answers.iter().all(|answer| answer["manifest"] == answers[0]["manifest"]));
    assert_eq!(world.base.join("store").metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn status_and_stop_start_nothing_and_stop_takes_the_mounts_and_keeps_the_work() {
    let world = World::new("");
    assert!(world.json("daemon status")["running"] == false && world.json("daemon stop")["running"] == false);
    assert!(!world.base.join("store").exists());
    let turn = world.paused("", "echo half > a", "");
    assert_eq!(world.mounts(), 1);
    world.json("daemon stop");
    assert_eq!((world.mounts(), world.json("daemon status")["running"].take()), (0, false.into()));
    assert_eq!(changes(&turn.resume(1)), "create a");
}

#[test]
fn a_client_with_another_runtime_directory_or_a_very_long_one_finds_the_daemon() {
    let mut world = World::new("");
    let long = world.base.join("with space ".repeat(15));
    std::fs::create_dir(&long).unwrap();
    world.env.insert("XDG_RUNTIME_DIR", long);
    world.turn("echo a > a");
    let daemon = world.daemon();
    world.env.remove("XDG_RUNTIME_DIR");
    assert_eq!((world.output("cat a"), world.daemon()), ("a\n".into(), daemon));
}

#[test]
fn a_newer_binary_replaces_an_idle_daemon_but_not_a_busy_one() {
    let world = World::new("cp $NS ../older; touch -d 2001-01-01 ../older; ../older snapshot; ../older workspace open");
    let old = world.daemon();
    world.json("workspace discard t1");
    assert_eq!(world.daemon(), old);
    world.json("show s1");
    assert_ne!(world.daemon(), old);
}

#[test]
fn a_view_that_was_unmounted_behind_its_back_is_mounted_again() {
    let world = World::new("echo out > .gitignore");
    world.turn("echo kept > out");
    world.sh("fusermount3 -uz $XDG_RUNTIME_DIR/neuron-store/*/views/*");
    assert_eq!(world.output("cat out"), "kept\n");
}

#[test]
fn malformed_requests_get_json_rpc_errors_and_do_no_harm() {
    let world = World::new("$NS snapshot");
    let mut socket =
        BufReader::new(UnixStream::connect(world.json("daemon status")["socket"].as_str().unwrap()).unwrap());
    let mut ask = |request: &[u8]| {
        let mut answer = String::new();
        let _ = socket.get_mut().write_all(&[request, b"\n"].concat());
        socket.read_line(&mut answer).unwrap();
        serde_json::from_str::<Value>(&answer).unwrap()
    };
    let call = |method: &str, params: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"{method}","params":{params}}}"#).into_bytes()
    };
    assert_eq!(ask(b"{nonsense")["error"]["code"], -32700);
    assert_eq!(ask(b"{}")["error"]["code"], -32600);
    assert_eq!(ask(&call("launch", "{}"))["error"]["code"], -32601);
    assert_eq!(ask(&call("daemon.status", r#"{"extra":1}"#))["error"]["code"], -32602);
    let answer = ask(&call("daemon.status", "{}"));
    assert_eq!((&answer["id"], &answer["result"]["running"]), (&7.into(), &true.into()));
    assert_eq!(ask(&vec![b' '; 17 << 20])["error"]["code"], -32600);
    assert_eq!(id(&world.json("snapshot")), "s2");
}

#[test]
fn a_request_with_a_null_id_is_answered_and_one_without_an_id_is_not() {
    let world = World::new("");
    let requests =
        r#"{"jsonrpc":"2.0","method":"daemon.status"}\n{"jsonrpc":"2.0","id":null,"method":"daemon.status"}"#;
    let answer: Value = serde_json::from_str(&world.sh(&format!("printf '{requests}\\n' | $NS rpc"))).unwrap();
    assert_eq!((answer.get("id"), &answer["result"]["running"]), (Some(&Value::Null), &true.into()));
}

#[test]
fn the_daemon_is_reached_after_its_runtime_directory_is_gone() {
    let mut world = World::new("echo out > .gitignore; $NS watch on");
    world.turn("echo kept > out");
    let daemon = world.daemon();
    let log_out =
        "for view in $XDG_RUNTIME_DIR/neuron-store/*/views/*; do fusermount3 -uz $view; done; rm -r $XDG_RUNTIME_DIR";
    world.sh(&format!("{log_out}; mkdir $XDG_RUNTIME_DIR"));
    assert_eq!((world.output("cat out"), world.daemon()), ("kept\n".into(), daemon));
    world.rpc();

    // Where the directory cannot be made again, a new daemon takes over.
    world.sh(&format!("{log_out}; touch $XDG_RUNTIME_DIR; mkdir ../runtime"));
    world.env.insert("XDG_RUNTIME_DIR", world.home.join("runtime"));
    assert_eq!(world.output("cat out"), "kept\n");
    assert_ne!(world.daemon(), daemon);
}

#[test]
fn a_path_may_be_spelled_through_a_link_outside_the_project() {
    let world = World::with_git(
        "mkdir -p lib/app; echo 0 > lib/app/a; echo 0 > lib/b; ln -s app lib/own; ln -s project/lib/app ../app",
    );
    world.json("snapshot");
    assert_eq!(world.sh("cd ../app; $NS cat s1 ~/app/a; $NS cat s1 ~/app/../b; $NS cat s1 ~/app/../own"), "0\n0\napp");
    assert_eq!(world.error(2, "cat s1 ../lines"), "usage");
}

#[test]
fn the_daemon_looks_up_no_name_in_its_own_mounts() {
    // The turn's link leads back out to the project, which only a lookup in the view could tell.
    let world = World::new("echo 0 > a; $NS snapshot");
    let view = world.json("workspace open")["path"].as_str().unwrap().to_owned();
    world.sh(&format!("ln -s $PWD {view}/back; ln -s {view} ../view; mkdir {view}/empty"));
    assert_eq!(world.error(2, "cat s1 ../view/back/a"), "usage");
    let (mut rpc, through) = (world.rpc(), |rest| world.home.join("view").join(rest));
    assert_eq!(rpc.call("status", serde_json::json!({ "place": { "cwd": through("back") } })), "unsuitable_project");
    assert_eq!(rpc.here("export", serde_json::json!({ "rev": "s1", "dir": through("empty") })), "usage");
}
