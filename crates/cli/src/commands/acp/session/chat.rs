//! What neuron-store itself shows in the editor's chat.

use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use neuron_model::api::{Cat, DiffStat, FileStat, TurnDoc};
use neuron_model::{ChangeKind, RelPath, TurnId, TurnState};
use serde_json::{Value, json};

use crate::client::Client;
use crate::commands::acp::protocol::{UPDATE, text_block};
use crate::commands::acp::wire::Message;
use crate::context::Context;
use crate::render::{self, Headline, Outcome};
use crate::{Answer, conflicts};

/// An editor lays out both whole versions of each file, so a turn's diffs are limited in number and in bytes.
const MOST_FILES: usize = 500;
const MOST_BYTES: usize = 16 << 20;

pub struct Chat<'a> {
    pub context: &'a Context,
    pub project: &'a Path,
    /// The agent's id for the session, once that is open.
    pub session: OnceLock<String>,
}

/// `text` as Markdown that shows exactly it.
fn verbatim(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("\n\n{fence}text\n{}\n{fence}\n", text.trim_end())
}

/// Keeps what is written to it, unless that is more than `room` bytes.
struct Bounded {
    bytes: Option<Vec<u8>>,
    room: usize,
}

impl Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.bytes.take_if(|bytes| bytes.len() + more.len() > self.room);
        self.bytes.iter_mut().for_each(|bytes| bytes.extend(more));
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The commands with which the person can go on from the turn.
fn next_steps(turn: &TurnDoc) -> String {
    let mut steps = match turn.state {
        TurnState::Held if conflicts::is_conflicted(turn) => "Type `/resolve mine`, `/resolve theirs` or `/reject`.\n",
        TurnState::Held => "Type `/accept` or `/reject`. Another prompt goes on from this turn.\n",
        TurnState::Draft => "The answer did not finish, so nothing was applied. `/accept` and `/reject` work on it.\n",
        _ => "",
    }
    .to_owned();
    if !turn.refused_hosts.is_empty() {
        steps += "`/allow HOST` lets this project's turns reach a host.\n";
    }
    steps
}

impl Chat<'_> {
    pub fn update(&self, update: Value) {
        if let Some(session) = self.session.get() {
            Message::notification(UPDATE, json!({ "sessionId": session, "update": update })).print();
        }
    }

    fn say_markdown(&self, markdown: &str) {
        self.update(json!({ "sessionUpdate": "agent_message_chunk", "content": text_block(markdown) }));
    }

    pub fn say(&self, text: &str) {
        if !text.is_empty() {
            self.say_markdown(&verbatim(text));
        }
    }

    /// Shows the turn's changes. Editors fold those away, so anything else that the person should know is a message.
    pub fn show_turn(&self, turn: &TurnDoc) {
        if let Err(error) = self.show_changes(turn) {
            self.say(&render::plain(&error));
        }
        let (steps, is_routine) = (next_steps(turn), matches!(turn.state, TurnState::Applied | TurnState::NoChange));
        if !is_routine || !steps.is_empty() || !turn.warnings.is_empty() || turn.failure.is_some() {
            let found = self
                .context
                .client()
                .map(|mut client| render::plain(&conflicts::for_summary(&mut client, &self.context.place(), turn)));
            self.say_markdown(&(verbatim(&(render::plain(&Outcome(turn)) + &found.unwrap_or_default())) + &steps));
        }
    }

    /// Shows a tool call that has the turn's summary, and a diff for each text file.
    pub fn show_changes(&self, turn: &TurnDoc) -> Answer<()> {
        if turn.changes.is_empty() && turn.git.is_empty() && turn.dependencies.is_empty() {
            return Ok(());
        }
        let mut client = self.context.client()?;
        let request = DiffStat { place: self.context.place(), from: turn.id.to_string(), to: None, paths: Vec::new() };
        let (files, mut room) = (client.call(request)?.files, MOST_BYTES);
        let diffs = files.iter().filter_map(|file| self.diff(&mut client, turn.id, file, &mut room));
        let diffs: Vec<_> = diffs.take(MOST_FILES).collect();

        let mut summary = render::plain(&Outcome(turn));
        if diffs.len() < files.len() {
            let left_out = files.len() - diffs.len();
            summary += &format!("No diff here for {left_out} of these. To see all: neuron-store diff {}\n", turn.id);
        }
        let locations: Vec<_> = diffs.iter().map(|diff| json!({ "path": diff["path"] })).collect();
        let summary = json!({ "type": "content", "content": text_block(&verbatim(&summary)) });
        self.update(json!({
            "sessionUpdate": "tool_call",
            "toolCallId": format!("neuron-store-{}-{}", turn.id, jiff::Timestamp::now().as_nanosecond()),
            "title": render::plain(&Headline(turn)).trim_end(),
            "kind": "edit",
            "status": "completed",
            "content": Vec::from_iter([summary].into_iter().chain(diffs)),
            "locations": locations,
        }));
        Ok(())
    }

    /// `None` unless both versions are UTF-8 text that fits in `room`.
    fn diff(&self, client: &mut Client, turn: TurnId, file: &FileStat, room: &mut usize) -> Option<Value> {
        if file.lines.is_none() && file.from.is_none() {
            return None;
        }
        let mut read = |rev: &str, path: &RelPath| {
            let (place, path) = (self.context.place(), self.project.join(path.as_path()).as_path().into());
            let mut content = Bounded { bytes: Some(Vec::new()), room: *room };
            client.stream(Cat { place, rev: format!("{turn}.{rev}"), path }, &mut content).ok()?;
            let text = String::from_utf8(content.bytes?).ok().filter(|text| !text.contains('\0'))?;
            *room -= text.len();
            Some(text)
        };
        let old = match file.kind {
            ChangeKind::Create => None,
            _ => Some(read("base", file.from.as_ref().unwrap_or(&file.path))?),
        };
        let new = if file.kind == ChangeKind::Delete { String::new() } else { read("result", &file.path)? };
        let path = self.project.join(file.path.as_path());
        Some(json!({ "type": "diff", "path": path.to_str()?, "oldText": old, "newText": new }))
    }
}

#[test]
fn no_text_ends_the_block_that_shows_it() {
    assert_eq!(verbatim("a\n````\n![](b)\n"), "\n\n`````text\na\n````\n![](b)\n`````\n");
}
