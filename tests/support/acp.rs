//! An editor that speaks ACP to `neuron-store acp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{PATIENCE, World};

pub struct AcpEditor {
    pub process: Child,
    messages: Receiver<Value>,
    /// The notifications and requests that have come, and the responses that nobody has asked for yet.
    pub heard: Vec<Value>,
    last_id: u64,
    project: Value,
}

impl World {
    /// Starts `command`, and initializes it as an editor that offers everything. Also returns the result of that.
    pub fn acp_editor(&self, command: &mut Command) -> (AcpEditor, Value) {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.for_each(|line| drop(sender.send(serde_json::from_str(&line.unwrap()).unwrap())))
        });
        let mut editor = AcpEditor { process, messages, heard: Vec::new(), last_id: 0, project: json!(self.project) };
        let offer = json!({ "fs": { "readTextFile": true, "writeTextFile": true }, "terminal": true });
        let result = editor.call("initialize", json!({ "protocolVersion": 2, "clientCapabilities": offer }));
        (editor, result)
    }
}

impl AcpEditor {
    pub fn write(&mut self, line: impl std::fmt::Display) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn post(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Takes the first message that is `wanted`, and waits for it if need be.
    pub fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.heard.iter().position(&wanted) {
                return self.heard.remove(at);
            }
            let next = self.messages.recv_timeout(PATIENCE);
            self.heard.push(next.unwrap_or_else(|_| panic!("nothing more came after {:#?}", self.heard)));
        }
    }

    pub fn response(&mut self, id: u64) -> Value {
        self.take(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.post(method, params);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    /// Opens a new session, and returns its id.
    pub fn open(&mut self) -> String {
        let opened = self.call("session/new", json!({ "cwd": self.project, "mcpServers": [] }));
        opened["sessionId"].as_str().unwrap().into()
    }

    pub fn load(&mut self, session: &str) {
        self.call("session/load", json!({ "sessionId": session, "cwd": self.project, "mcpServers": [] }));
    }

    pub fn post_prompt(&mut self, session: &str, text: &str) -> u64 {
        self.post("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] }))
    }

    /// Returns what the chat shows as messages until the answer has ended.
    pub fn prompt(&mut self, session: &str, text: &str) -> String {
        self.heard.clear();
        let id = self.post_prompt(session, text);
        assert_eq!(self.response(id)["result"]["stopReason"], "end_turn", "{text}: {:#?}", self.heard);
        self.updates("agent_message_chunk").filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn updates(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.heard.iter().map(|message| &message["params"]["update"]).filter(move |it| it["sessionUpdate"] == kind)
    }

    /// Closes the program's input, and waits for it to exit.
    pub fn quit(mut self) {
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for AcpEditor {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
