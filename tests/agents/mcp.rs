//! The MCP server, as an agent starts it inside a turn.

use serde_json::{Value, json};

use crate::support::*;

impl Agent {
    pub fn mcp(&mut self, method: &str, params: Value) -> Value {
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let mut ask = |id: u32, method: &str, params: Value| {
            let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
            let start = if id == 1 { "coproc neuron-store mcp; " } else { "" };
            let reply = self.sh(&format!(
                "{start}echo '{request}' >&${{COPROC[1]}}; read -r reply <&${{COPROC[0]}}; echo \"$reply\""
            ));
            serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
        };
        assert!(ask(1, "initialize", hello)["instructions"].as_str().unwrap().starts_with("You work in"));
        let result = ask(2, method, params);
        self.sh("server=$COPROC_PID; input=${COPROC[1]}; exec {input}>&-; wait $server");
        result
    }

    /// The tool's document, or the text of its error.
    pub fn tool(&mut self, name: &str, arguments: Value) -> Value {
        let text = self.mcp("tools/call", json!({ "name": name, "arguments": arguments }))["content"][0]["text"].take();
        serde_json::from_str(text.as_str().unwrap()).unwrap_or(text)
    }
}

#[test]
fn an_agent_sees_its_own_changes_and_its_own_threads_turns() {
    let world = World::with_agent("");
    world.turn_with(0, "--thread other", "echo x > x");
    let mut agent = world.agent("");
    assert_eq!(listed(&agent.mcp("tools/list", json!({}))["tools"], "name"), "changes check diff editor turns");
    agent.prompt("echo b > b");
    agent.start("second");
    agent.sh(&edit("a", 3, "agent"));
    let own = agent.tool("changes", json!({}));
    assert!(changes(&own) == "modify a" && own["patch"].as_str().unwrap().contains("+agent"), "{own}");
    assert_eq!(listed(&agent.tool("turns", json!({}))["turns"], "state"), "running applied");
    assert!(agent.tool("diff", json!({ "turn": "t2" }))["patch"].as_str().unwrap().contains("+b"));
    assert!(agent.tool("diff", json!({ "turn": "t1" })).as_str().unwrap().contains("has no turn t1"));

    // Looking ends nothing.
    agent.sh("echo c > c");
    agent.stop();
    assert_eq!(changes(&world.json("show t3")), "modify a, create c");
}

#[test]
fn a_check_counts_only_for_exactly_the_files_that_it_ran_on() {
    let world = World::with_agent("echo out > .gitignore");
    let mut agent = world.agent("");
    let cases = [
        ("grep -c . b; touch out", "true", 0, false, true),
        ("exit 7", "true", 7, false, false),
        ("cp b out; echo x > b; cp out b", "true", 0, true, false),
        ("true", "echo later >> b", 0, false, false),
    ];
    for (number, (test, afterwards, exit_code, changed_files, tested)) in (1..).zip(cases) {
        agent.start("check it");
        agent.sh(&format!("echo {number} > b"));
        let checked = agent.tool("check", json!({ "command": ["sh", "-c", test] }));
        let output = if number == 1 { "1\n" } else { "" };
        assert_eq!(checked, json!({ "exit_code": exit_code, "changed_files": changed_files, "output": output }));
        agent.sh(afterwards);
        agent.stop();
        assert_eq!(world.json(&format!("show t{number}"))["tested"], tested, "{test}");
    }
    agent.start("bad ones");
    assert_eq!(agent.tool("check", json!({ "command": ["no-such-program"] }))["exit_code"], 127);
    let escape = agent.tool("check", json!({ "command": ["sh", "-c", "seq 99999; touch ~/outside"] }));
    assert!(escape["exit_code"] == 1 && escape["output"].as_str().unwrap().starts_with("[the start is cut off]"));
}

#[test]
fn the_editor_is_unknown_until_one_is_bound() {
    let world = World::with_agent("");
    let mut agent = world.agent("");
    assert!(!agent.prompt("true").contains("editor"));
    assert_eq!(agent.tool("editor", json!({}))["bound"], false);
    let mut editor = world.rpc();
    editor.here("editor.bind", json!({ "unsaved": ["a"] }));
    assert!(agent.start("look").contains("editor is connected"));
    let context = agent.tool("editor", json!({}));
    assert_eq!((&context["bound"], &context["unsaved"]), (&json!(true), &json!(["a"])));
}
