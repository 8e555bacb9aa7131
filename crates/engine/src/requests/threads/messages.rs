//! Requests about threads and the messages that are sent to their providers.

use std::time::{Duration, SystemTime};

use neuron_journal::{Durability, Journal};
use neuron_model::api::*;
use neuron_model::lifecycle::{QueueEvent, ThreadState};
use neuron_model::{Id, Message, MessageId, Output, Turn};

use crate::access::{self, between_requests, with_lock, with_lock_for};
use crate::background::{scheduler, threads};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::projects::project::Project;
use crate::providers::OutputTail;
use crate::providers::running::Caller;

/// A prompt may be one argument of a command, and a repair's prompt holds the task and as much again.
const LONGEST_TEXT: usize = 64 << 10;
const LONGEST_DELIVERY_ID: usize = 255;
const MOST_QUEUED: usize = 1000;
/// The longest that a request waits for more output.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Refuses a text that cannot be given to a provider.
pub fn validate_text(text: &str) -> Answer<()> {
    if text.trim().is_empty() {
        Err(usage("the text is empty"))
    } else if text.contains('\0') {
        Err(usage("the text has a NUL in it"))
    } else if text.len() > LONGEST_TEXT {
        Err(usage("the text is longer than 64 KiB").advise(Advice::PutTextInFile))
    } else {
        Ok(())
    }
}

pub fn send(engine: &Engine, request: SendMessage, context: &Context) -> Answer<MessageDoc> {
    let SendMessage { place, thread, text, sender, provider, delivery, policy, parent, policy_request } = request;
    validate_text(&text)?;
    if delivery.as_ref().is_some_and(|id| !(1..=LONGEST_DELIVERY_ID).contains(&id.len())) {
        return Err(usage("a delivery id has 1 to 255 bytes"));
    }
    let (caller, settings) = (Caller::new(sender, &place)?, engine.core.settings()?);
    let project = engine.core.find_or_create_project(&place)?;
    // A mistake in the request is reported now, and not when the message's turn is to begin.
    engine.core.policy(&project, &policy_request)?;
    with_lock_for(&engine.core, &project, context, &[], |locked| {
        let journal = locked.journal;
        scheduler::ensure_running(&engine.core, &project)?;
        if let Some(delivery) = &delivery
            && let Some(first) = journal.delivered(delivery)?
        {
            if first.thread != thread || first.text != text {
                let message = format!("that delivery id was used for another message, {}", first.id);
                return Err(ApiError::new(ErrorCode::IdempotencyKeyConflict, message).advise(Advice::UseNewDeliveryId));
            }
            project.providers.message_sent(first.id, &thread, caller);
            return Ok(MessageDoc { replayed: true, ..first.into() });
        }
        let provider = settings.provider(provider.or(journal.thread(&thread)?.provider).as_deref())?.0.into();
        if let Some(parent) = parent {
            journal.find::<Turn>(&parent)?;
        }
        let (id, sent) = (MessageId(journal.last_number::<Message>()? + 1), SystemTime::now().into());
        let message = Message {
            id,
            thread,
            text,
            provider,
            policy,
            parent,
            delivery,
            sent,
            turn: None,
            cancelled: false,
            policy_request,
            attempt: None,
            base: None,
            command: Vec::new(),
        };
        enqueue(journal, &message)?;
        project.providers.message_sent(id, &message.thread, caller);
        Ok(message.into())
    })
}

fn enqueue(journal: Journal<'_>, message: &Message) -> Answer<()> {
    let mut thread = journal.thread(&message.thread)?;
    if thread.queue.waiting().len() >= MOST_QUEUED {
        let error =
            ApiError::new(ErrorCode::Limit, format!("thread {} has {MOST_QUEUED} messages waiting", message.thread));
        return Err(error.advise(Advice::ListThreads));
    }
    thread.queue.on(QueueEvent::Sent, message.id);
    thread.provider = Some(message.provider.clone());
    Ok(journal.put(Durability::Synced, |edit| {
        edit.put_thread(&message.thread, &thread);
        edit.put_message(message);
    })?)
}

pub fn cancel(engine: &Engine, request: Cancel, _: &Context) -> Answer<Document> {
    crate::background::cancel::cancel(&engine.core, request)
}

pub fn list_threads(engine: &Engine, request: ListThreads, _: &Context) -> Answer<ThreadsDoc> {
    let project = engine.core.find_project(&request.place)?;
    // A thread that is between two steps must not be taken for idle.
    between_requests(&engine.core, &project, |_| {
        Ok(ThreadsDoc { threads: threads::describe_all(&engine.core, &project)? })
    })
}

pub fn resume(engine: &Engine, request: Resume, _: &Context) -> Answer<ThreadsDoc> {
    let (caller, project) = (Caller::new(request.sender, &request.place)?, engine.core.find_project(&request.place)?);
    with_lock(&engine.core, &project, &[], |_| {
        if project.is_registered() {
            scheduler::ensure_running(&engine.core, &project)?;
        }
        for thread in threads::describe_all(&engine.core, &project)? {
            if thread.state != ThreadState::Idle && request.thread.as_ref().is_none_or(|name| *name == thread.name) {
                project.providers.resume(&thread.name, caller.clone());
            }
        }
        Ok(ThreadsDoc { threads: threads::describe_all(&engine.core, &project)? })
    })
}

pub fn read_output(engine: &Engine, request: ReadOutput, _: &Context) -> Answer<OutputDoc> {
    let ReadOutput { place, thread, id, from, wait } = request;
    let (project, journal) = access::read(&engine.core, &place)?;
    let id = match id {
        Some(id) => id.parse()?,
        None => {
            Id::Turn(journal.newest_turn(&thread)?.ok_or_else(|| not_found(format!("thread {thread} has no turn")))?.id)
        }
    };
    let read = || output_of(journal, &project, &id, from);
    let has_news =
        |output: &Answer<OutputDoc>| !output.as_ref().is_ok_and(|output| !output.done && output.output.is_empty());
    let timeout = if wait { LONGEST_WAIT } else { Duration::ZERO };
    engine.core.notifier.wait_for(timeout, || Some(read()).filter(has_news)).unwrap_or_else(read)
}

fn output_of(journal: Journal<'_>, project: &Project, id: &Id, from: u64) -> Answer<OutputDoc> {
    let id = match id {
        Id::Turn(id) => *id,
        Id::Message(id) => match journal.find::<Message>(id)? {
            Message { turn: Some(turn), .. } => turn,
            Message { cancelled: true, .. } => return Ok(OutputDoc { done: true, ..OutputDoc::default() }),
            // Whoever follows a message in a stalled thread would otherwise wait for ever.
            Message { thread, .. } => {
                return project.providers.why_stalled(&thread).map_or(Ok(OutputDoc::default()), Err);
            }
        },
        _ => return Err(usage("only a turn or a message has output")),
    };
    // The turn, the job and the record are read in this order. A job learns of its turn after the turn is written, and
    // records its output before it ends.
    let turn: Turn = journal.find_unexpired(&id)?;
    if let Some(job) = project.providers.job_of(id) {
        return Ok(job.read_output(id, from));
    }
    let recorded = OutputTail::from(journal.get::<Output>(&id)?.unwrap_or_default()).read(id, from);
    let job_is_starting = turn.phase.is_running() && (turn.origin.message.is_some() || turn.origin.is_repair);
    Ok(OutputDoc { done: recorded.done && !job_is_starting, ..recorded })
}
