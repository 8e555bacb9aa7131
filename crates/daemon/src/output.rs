//! What providers print: the end of it is kept with the turn, and can be followed while it grows.

use std::collections::VecDeque;
use std::time::Duration;

use neuron_model::api::{ApiError, ErrorCode, OutputDoc, ReadOutput};
use neuron_model::{Id, Message, Output, Turn, TurnId};
use neuron_store_db::Batch;

use crate::Answer;
use crate::book::Book;
use crate::jobs::Job;
use crate::project::Project;
use crate::service::Service;

const KEPT: usize = 1 << 20;
const PIECE: usize = 256 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Tail {
    start: u64,
    bytes: VecDeque<u8>,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        self.start += self.bytes.drain(..self.bytes.len().saturating_sub(KEPT)).len() as u64;
    }

    fn read(&self, turn: TurnId, from: u64, ended: bool) -> OutputDoc {
        let end = self.start + self.bytes.len() as u64;
        let start = from.clamp(self.start, end);
        let output: Vec<u8> = self.bytes.range((start - self.start) as usize..).take(PIECE).copied().collect();
        let next = start + output.len() as u64;
        OutputDoc { turn: Some(turn), start, output: output.into(), next, done: ended && next == end }
    }
}

impl Service {
    /// Losing output is no reason to stop a provider.
    pub fn keep_output(&self, project: &Project, job: &Job) {
        let (state, mut batch) = (job.state.lock(), Batch::default());
        let Some(turn) = state.turn.filter(|_| !state.tail.bytes.is_empty()) else { return };
        batch.put(
            project.id,
            &turn,
            &Output { start: state.tail.start, bytes: Vec::from(state.tail.bytes.clone()).into() },
        );
        drop(state);
        self.store
            .commit_lazily(batch)
            .unwrap_or_else(|fault| tracing::warn!("cannot keep the output of {turn}: {fault}"));
    }

    pub fn output(&self, ReadOutput { place, thread, id, from, wait }: ReadOutput) -> Answer<OutputDoc> {
        let (project, book) = self.read(&place)?;
        let newest = || {
            book.newest_turn(&thread)?
                .map(|turn| Id::Turn(turn.id))
                .ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("thread {thread} has no turn")))
        };
        let (id, mut document) = (id.map_or_else(newest, |id| Ok(id.parse()?))?, OutputDoc::default());
        self.bell.wait(if wait { LONGEST_WAIT } else { Duration::ZERO }, || {
            document = book.output(&project, &id, from)?;
            Ok(document.done || !document.output.is_empty())
        })?;
        Ok(document)
    }
}

impl Book<'_> {
    fn output(&self, project: &Project, id: &Id, from: u64) -> Answer<OutputDoc> {
        let id = match id {
            Id::Turn(id) => *id,
            Id::Message(id) => match self.find::<Message>(id)? {
                Message { turn: Some(turn), .. } => turn,
                // Whoever follows it would wait for ever.
                Message { thread, cancelled: false, .. }
                    if let Some(failure) = project.desk.lock().stalled.get(&thread) =>
                {
                    return Err(failure.clone());
                }
                message => return Ok(OutputDoc { done: message.cancelled, ..OutputDoc::default() }),
            },
            _ => return Err(ApiError::new(ErrorCode::Usage, "only a turn or a message has output")),
        };
        // In this order, since a job learns of its turn after the turn is written, and keeps its output before it goes.
        let turn = self.restorable::<Turn>(&id)?;
        if let Some(job) = project.desk.lock().job_of(id) {
            return Ok(job.state.lock().tail.read(id, from, false));
        }
        let Output { start, bytes } = self.get(&id)?.unwrap_or_default();
        let is_starting = turn.phase.is_running() && (turn.origin.message.is_some() || turn.origin.is_repair);
        Ok(Tail { start, bytes: bytes.to_vec().into() }.read(id, from, !is_starting))
    }
}
