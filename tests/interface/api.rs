//! The API as hosts meet it: its version, its schema, its events, and clients that misbehave.

use std::io::Write;

use rustix::event::{PollFd, PollFlags, poll};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_schema_describes_every_method_and_what_they_really_send() {
    let world = World::new("");
    let (text, mut rpc) = (world.text("rpc --schema"), world.rpc());
    let schema: Value = serde_json::from_str(&text).unwrap();
    for name in text.split("\"#/$defs/").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(schema["$defs"][name].is_object(), "{name}");
    }
    assert_eq!(rpc.call("initialize", json!({ "api_version": 2 })), "api_version");
    let greeting = rpc.call("initialize", json!({ "api_version": schema["api_version"] }));
    for method in greeting["methods"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        assert!(schema["methods"][method]["params"].is_object(), "{method}");
        assert!(include_str!("../../docs/api.md").contains(&format!("`{method}`")), "{method}");
        rpc.post(method, json!({ "unknown": 1 }));
        assert_eq!(rpc.receive()["error"]["code"], -32602, "{method}");
    }
    for (name, document) in [("TurnDoc", world.turn("touch a")), ("OperationDoc", world.json("undo"))] {
        let (known, document) = (&schema["$defs"][name], document.as_object().unwrap());
        assert!(document.keys().all(|key| known["properties"][key] != Value::Null), "{name}");
        assert!(
            known["required"].as_array().unwrap().iter().all(|key| document.contains_key(key.as_str().unwrap())),
            "{name}"
        );
    }
}

#[test]
fn events_resume_where_a_client_left_off() {
    let world = World::new("");
    let mut rpc = world.rpc();
    assert_eq!(rpc.here("events.subscribe", json!({})), json!({ "after": 0, "missed": false }));
    world.turn_with(0, "--review", "touch a");
    let mut seen = vec![rpc.event(), rpc.event()];
    kill(world.daemon());
    world.json("accept");

    let mut rpc = world.rpc();
    rpc.here("events.subscribe", json!({ "after": seen[1]["seq"] }));
    seen.extend([(); 4].map(|()| rpc.event()));
    assert!(seen.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    let seen = Value::from(seen);
    assert_eq!(
        (listed(&seen, "id"), listed(&seen, "state")),
        ("t1 t1 t1 o1 o1 t1".into(), "running running held applying committed applied".into())
    );
    assert_eq!(rpc.here("events.subscribe", json!({ "after": 99 })), json!({ "after": 6, "missed": true }));
}

#[test]
fn the_example_host_lands_a_reviewed_change() {
    let world = World::with_provider();
    world.write("../host.py", include_str!("../../examples/host.py"));
    let host = |answer: &str| {
        world.sh(&format!("echo {answer} | NEURON_STORE=$NS python3 ../host.py 'echo {answer} >> a; echo working'"))
    };
    assert!(host("n").ends_with("rejected\n"));
    let said = host("y");
    assert!(said.contains("working\n") && said.contains("\n+y\n") && said.ends_with("applied\n"), "{said}");
    assert_eq!(world.read("a"), lines(&[]) + "y\n");
}

#[test]
fn standard_input_is_answered_to_its_end() {
    let world = World::new("mkdir sub; ln -s project ../link; $NS snapshot");
    let place = json!({ "cwd": world.home.join("link/sub/..") });
    let [unknown, status] = ["none", "status"]
        .map(|method| json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": { "place": place } }));
    world.write("../requests", format!("{{\n\n[]\n{unknown}\r\n{status}"));
    let replies: Vec<Value> =
        world.sh("$NS rpc < ../requests").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        replies.iter().map(|reply| reply["error"]["code"].as_i64()).collect::<Vec<_>>(),
        [Some(-32700), Some(-32600), Some(-32601), None]
    );
    assert_eq!(replies[3]["result"]["project"], json!(world.project));
}

#[test]
fn oversized_and_slow_clients_are_dropped_and_others_are_served() {
    let world = World::new("");
    let mut large = world.rpc();
    let _ = large.stream.get_mut().write_all(&vec![b'x'; 17 << 20]);
    assert_eq!((large.receive()["error"]["code"].take(), large.receive()), (json!(-32600), Value::Null));

    let mut deaf = world.rpc();
    deaf.here("turn.begin", json!({ "thread": "main", "message": "x".repeat(1 << 20), "leased": true, "caches": [], "hidden": [], "include": [] }));
    world.configure("api.patience_seconds = 0");
    deaf.post("status", json!({ "place": { "cwd": world.project } }));
    let mut halting = world.rpc();
    halting.stream.get_mut().write_all(b"{").unwrap();
    world.turn_with(0, "--thread other", "touch a");
    for client in [deaf, halting] {
        let mut hung_up = [PollFd::new(client.stream.get_ref(), PollFlags::RDHUP)];
        assert_eq!(poll(&mut hung_up, Some(&PATIENCE.try_into().unwrap())), Ok(1));
    }
    world.configure("");
    world.reach("t1", "no_change");
}

#[test]
fn a_caller_inside_a_turn_is_refused_even_if_it_has_the_socket() {
    let world = World::new("$NS snapshot");
    let program = r#"import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])
s.send(b'{"jsonrpc": "2.0", "id": 1, "method": "du"}\n'); print(s.recv(999))"#;
    let mut command = world.command("bwrap");
    command.args("--dev-bind / / --tmpfs /run --ro-bind /dev/null /run/neuron-store/init python3 -c".split(' '));
    command.args([program, world.json("daemon status")["socket"].as_str().unwrap()]);
    assert!(String::from_utf8_lossy(&World::finish(&mut command, 0).stdout).contains("inside_turn"));
}

#[test]
fn a_note_is_replaced_only_by_a_client_that_has_seen_it() {
    let world = World::new("");
    let mut rpc = world.rpc();
    let first = rpc.here("notes.replace", json!({ "key": "draft", "expected": null, "text": "first" }))["note"].take();
    let unaware = rpc.here("notes.replace", json!({ "key": "draft", "expected": null, "text": "second" }));
    assert_eq!(unaware, json!({ "replaced": false, "note": first }));

    let known = json!({ "known": { "draft": first["version"] } });
    assert_eq!(rpc.here("notes.changes", json!({})), json!({ "draft": first }));
    assert_eq!(rpc.here("notes.changes", known.clone()), json!({}));
    let removed = rpc.here("notes.replace", json!({ "key": "draft", "expected": first["version"], "text": null }));
    assert_eq!(removed, json!({ "replaced": true, "note": null }));
    assert_eq!(rpc.here("notes.changes", known), json!({ "draft": null }));
}
