//! What `acp` passes between an editor and its agents, and what it keeps back.

use serde_json::json;

use super::{heard_by_agent, start, start_long_answer, world};
use crate::support::pty::Terminal;
use crate::support::*;

#[test]
fn neither_side_is_offered_what_would_get_round_the_boundary() {
    let world = world();
    let (mut editor, agent) = start(&world, &[]);
    assert_eq!(agent["agentCapabilities"]["sessionCapabilities"], json!({ "close": {} }));
    let opening = json!({ "cwd": world.project, "mcpServers": [], "additionalDirectories": [world.home] });
    editor.call("session/new", opening);
    let offer = heard_by_agent(&mut editor, "only", "initialize").remove(0);
    let nothing = json!({ "fs": { "readTextFile": false, "writeTextFile": false }, "terminal": false });
    assert_eq!(offer, json!({ "protocolVersion": 1, "clientCapabilities": nothing }));
    let opening = heard_by_agent(&mut editor, "only", "session/new").remove(0);
    assert_eq!((opening.get("additionalDirectories"), listed(&opening["mcpServers"], "name")), (None, "neuron".into()));

    for method in ["fs/write_text_file", "fs/read_text_file", "terminal/create"] {
        let said = editor.prompt("only", &json!({ "method": method, "params": { "sessionId": "only" } }).to_string());
        assert!(said.contains("-32601") && editor.heard.iter().all(|message| message["id"].is_null()), "{said}");
    }
    let id = editor.post_prompt("unknown", "touch ~/outside");
    assert_eq!(editor.response(id)["error"]["code"], -32602);
}

#[test]
fn sessions_run_at_once_and_each_question_gets_its_own_answer() {
    let world = world();
    let (mut editor, _) = start(&world, &[]);
    let sessions = [editor.open(), editor.open()];
    let asking = json!({ "method": "session/request_permission", "params": { "sessionId": "only" } }).to_string();
    let prompts = sessions.each_ref().map(|session| editor.post_prompt(session, &asking));
    let questions = sessions.each_ref().map(|session| {
        editor.take(|it| it["method"] == "session/request_permission" && it["params"]["sessionId"] == **session)
    });
    for ((question, session), prompt) in questions.iter().zip(&sessions).zip(prompts).rev() {
        editor.heard.clear();
        editor.write(json!({ "jsonrpc": "2.0", "id": question["id"], "result": format!("for {session}.") }));
        editor.response(prompt);
        let said = editor.take(|it| it["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
        assert!(said["params"]["sessionId"] == **session && said.to_string().contains(&format!("for {session}.")));
    }
    assert_eq!(listed(&world.json("threads")["threads"], "name"), "chat chat-2");

    editor.call("session/set_mode", json!({ "sessionId": sessions[1] }));
    let commands = &editor.updates("available_commands_update").last().unwrap()["availableCommands"];
    assert_eq!(listed(commands, "name"), "compact accept reject resolve undo redo diff allow");
    editor.call("session/close", json!({ "sessionId": sessions[0] }));
    assert_eq!(editor.prompt(&sessions[1], "echo still here"), "still here\n");
}

#[test]
fn bad_input_and_an_agent_that_dies_end_nothing_else() {
    let world = world();
    let (mut editor, _) = start(&world, &[]);
    for line in ["not JSON", "[]", r#"{"id": 1, "method": "session/new", "params": 7}"#] {
        editor.write(line);
        editor.take(|message| message["error"]["code"] == -32700);
    }
    for (cwd, cause) in [(json!(null), "absolute"), (json!("/missing"), "/missing"), (json!(world.home), "home")] {
        let id = editor.post("session/new", json!({ "cwd": cwd }));
        let response = editor.response(id);
        assert!(response["error"]["message"].as_str().unwrap().contains(cause), "{response}");
    }
    let session = editor.open();
    let blocks = ["€".repeat(30_000), "true".into()].map(|text| json!({ "type": "text", "text": text }));
    let other = editor.open();
    let long = editor.post("session/prompt", json!({ "sessionId": other, "prompt": blocks }));
    editor.response(long);
    assert_eq!(world.json("show t1")["message"], "€".repeat((64 << 10) / 3));
    let id = editor.post_prompt(&session, "touch b; kill -9 $PPID");
    assert!(editor.response(id)["error"]["message"].as_str().unwrap().contains("the agent has ended"));
    assert_eq!((world.json("show t2")["state"].take(), world.exists("b")), (json!("draft"), false));

    editor.load(&session);
    start_long_answer(&mut editor, &session, "touch c");
    editor.process.kill().unwrap();
    world.reach("t3", "draft");
    assert_eq!(world.error(2, "acp -- no-such-agent"), "usage");
    assert_eq!(world.error(2, "acp --agent aider"), "usage");
}

#[test]
fn a_login_is_repeated_for_a_session_that_needs_it_and_a_terminal_gets_the_agent_without_the_project() {
    let mut world = world();
    world.env.insert("LOGIN", "1".into());
    let (mut editor, _) = start(&world, &[]);
    let id = editor.post("session/new", json!({ "cwd": world.project, "mcpServers": [] }));
    assert_eq!(editor.response(id)["error"]["code"], -32000);
    editor.call("authenticate", json!({ "methodId": "key" }));
    let session = editor.open();
    assert_eq!(heard_by_agent(&mut editor, &session, "authenticate"), [json!({ "methodId": "key" })]);

    let mut terminal = Terminal::open(&world);
    terminal.enter("$NS acp -- sh -c \"test -t 0 && ! touch $PWD/b && exit 7\"");
    assert_eq!((terminal.status(), world.exists("b")), (7, false));
}
