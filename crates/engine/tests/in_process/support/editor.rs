//! An editor with the file `a` loaded, which the test plays task by task.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use neuron_engine::Context;
use neuron_model::api::*;
use serde_json::json;

use super::world::World;

pub struct Editor<'a> {
    world: &'a World,
    context: Context,
    requests: Receiver<EditorRequest>,
    /// The buffer's text.
    pub text: String,
    pub is_modified: bool,
}

impl<'a> Editor<'a> {
    /// Attaches the editor, and gives it the project.
    pub fn attach(world: &'a World, text: &str) -> Self {
        let (sender, requests) = channel();
        let editor = Arc::new(move |request| sender.send(request).map_err(|_| std::io::ErrorKind::BrokenPipe.into()));
        let context = Context { editor, ..Context::new(world.engine.connect()) };
        let attach =
            AttachEditor { place: world.place(), editor: "editor".into(), loaded: vec!["a".into()], ui_socket: None };
        // An editor that is back is asked about its buffers at once, and a claim would wait for its answer.
        if !world.engine.call(attach, &context).unwrap().owner {
            world.call::<ClaimProject>(json!({ "editor": "editor" }));
        }
        Self { world, context, requests, text: text.into(), is_modified: world.read("a") != text }
    }

    /// Answers every request until `is_done`.
    pub fn serve_until(&mut self, is_done: impl Fn() -> bool) {
        while !is_done() {
            // This only bounds the time until `is_done` is asked again.
            match self.requests.recv_timeout(Duration::from_millis(20)) {
                Ok(request) if request.id != 0 => self.answer(&request),
                _ => {}
            }
        }
    }

    /// The next request that wants an answer.
    pub fn next_request(&self) -> EditorRequest {
        loop {
            let request = self.requests.recv_timeout(Duration::from_secs(60)).unwrap();
            if request.id != 0 {
                return request;
            }
        }
    }

    /// Does the task of `request` as an editor would, and returns the answer without sending it.
    pub fn carry_out(&mut self, request: &EditorRequest) -> EditorAnswer {
        match &request.task {
            EditorTask::Read { .. } => {
                let buffer = Buffer {
                    revision: self.text.clone(),
                    modified: self.is_modified,
                    editable: true,
                    lines: Some(Private(self.text.trim_end_matches('\n').into())),
                    format: TextFormat { bom: false, crlf: false, final_newline: true },
                };
                EditorAnswer::Read { buffer: Some(buffer), ready: true }
            }
            EditorTask::Edit { buffers } => {
                let mut lines: Vec<String> = self.text.lines().map(Into::into).collect();
                let mut edits: Vec<_> = buffers[0].edits.iter().collect();
                edits.sort_by_key(|edit| edit.start);
                for edit in edits.into_iter().rev() {
                    lines.splice(edit.start as usize..edit.end as usize, edit.lines.0.clone());
                }
                self.text = lines.join("\n") + "\n";
                self.is_modified = true;
                EditorAnswer::Edit { edited: buffers.len() }
            }
            EditorTask::Save { .. } => {
                self.world.save("a", &self.text);
                self.is_modified = false;
                EditorAnswer::Save { saved: true }
            }
            task => panic!("{task:?} was not expected"),
        }
    }

    pub fn answer(&mut self, request: &EditorRequest) {
        let answer = self.carry_out(request);
        self.world.engine.call(AnswerEditor { id: request.id, answer }, &self.context).unwrap();
    }

    /// Answers this many requests.
    pub fn serve(&mut self, count: usize) {
        for _ in 0..count {
            self.answer(&self.next_request());
        }
    }

    pub fn disconnect(self) {
        self.world.engine.clean_up(self.world.engine.disconnect(self.context.client));
    }
}
