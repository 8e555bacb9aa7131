//! A client of the API, which waits on events.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::{PATIENCE, World};

pub struct Rpc {
    pub stream: BufReader<UnixStream>,
    place: Value,
    events: VecDeque<Value>,
}

impl World {
    pub fn rpc(&self) -> Rpc {
        self.json("projects");
        let stream = UnixStream::connect(self.json("daemon status")["socket"].as_str().unwrap()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Rpc { stream: BufReader::new(stream), place: json!({ "cwd": self.project }), events: VecDeque::new() }
    }

    /// The reply to a request, once it passes `wanted`. The request is made again after each event.
    pub fn until(&self, method: &str, params: Value, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut rpc = self.rpc();
        rpc.here("events.subscribe", json!({}));
        loop {
            let reply = rpc.here(method, params.clone());
            if wanted(&reply) {
                return reply;
            }
            assert!(!rpc.event().is_null(), "waited in vain, with {reply}");
        }
    }

    /// The turn, once it is in that phase.
    pub fn reach(&self, turn: &str, phase: &str) -> Value {
        self.until("show", json!({ "id": turn }), |turn| turn["phase"] == phase)
    }
}

impl Rpc {
    /// Null once the daemon has hung up, or has been silent for too long.
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        let _ = self.stream.read_line(&mut line);
        serde_json::from_str(&line).unwrap_or_default()
    }

    pub fn post(&mut self, method: &str, params: Value) {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.stream.get_mut().write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    /// The result, or the code of the error.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.post(method, params);
        loop {
            let mut message = self.receive();
            match message["method"].as_str() {
                Some("event") => self.events.push_back(message["params"].take()),
                Some(_) => {}
                None if message["error"].is_object() => return message["error"]["data"]["code"].take(),
                None => return message.get_mut("result").expect("a reply").take(),
            }
        }
    }

    /// As [`Self::call`], in the world's project.
    pub fn here(&mut self, method: &str, mut params: Value) -> Value {
        params["place"] = self.place.clone();
        self.call(method, params)
    }

    pub fn event(&mut self) -> Value {
        self.events.pop_front().unwrap_or_else(|| self.receive()["params"].take())
    }
}
