//! Requests about several tries at one task.

use std::time::{Duration, SystemTime};

use neuron_journal::{Durability, Journal};
use neuron_model::api::{AttemptsDoc, ReadAttempts, StartAttempts};
use neuron_model::lifecycle::{PublishMode, QueueEvent};
use neuron_model::{Attempt, Message, MessageId, ThreadName};

use super::messages::validate_text;
use crate::access::{self, with_lock_for};
use crate::background::scheduler;
use crate::background::threads::wants_check;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::plans::attempts::newest_turn;
use crate::projects::project::Project;
use crate::providers::running::Caller;

const MOST_TRIES: u32 = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub fn start(engine: &Engine, request: StartAttempts, context: &Context) -> Answer<AttemptsDoc> {
    let StartAttempts { place, count, text, sender, command, providers, policy_request } = request;
    validate_text(&text)?;
    if !(1..=MOST_TRIES).contains(&count) {
        return Err(usage(format!("the number of tries is from 1 to {MOST_TRIES}")));
    }
    if !command.is_empty() && !providers.is_empty() {
        return Err(usage("tries run either a command or providers"));
    }
    let (caller, settings) = (Caller::new(sender, &place)?, engine.core.settings()?);
    let providers: Vec<String> = match &providers[..] {
        _ if !command.is_empty() => vec![String::new()],
        [] => vec![settings.provider(None)?.0.into()],
        names => names.iter().map(|name| Ok(settings.provider(Some(name))?.0.into())).collect::<Answer<_>>()?,
    };
    let project = engine.core.find_or_create_project(&place)?;
    engine.core.policy(&project, &policy_request)?;
    with_lock_for(&engine.core, &project, context, &[], |locked| {
        let journal = locked.journal;
        journal.refuse_if_partly_written()?;
        let base = locked.scan_changes(&context.progress)?.stable()?.listing.tree;
        let first = MessageId(journal.last_number::<Message>()? + 1);
        let mut messages = Vec::new();
        for (number, provider) in (1..=count).zip(providers.iter().cycle()) {
            messages.push(Message {
                id: MessageId(first.0 + u64::from(number - 1)),
                thread: format!("attempt-{}-{number}", first.0).parse::<ThreadName>()?,
                text: text.clone(),
                provider: provider.clone(),
                policy: PublishMode::Review,
                parent: None,
                delivery: None,
                sent: SystemTime::now().into(),
                turn: None,
                cancelled: false,
                policy_request: policy_request.clone(),
                attempt: Some(Attempt { first, number, count }),
                base: Some(base),
                command: command.clone(),
            });
        }
        scheduler::ensure_running(&engine.core, &project)?;
        journal.write(Durability::Synced, |edit| {
            for message in &messages {
                edit.update_thread(&message.thread, |thread| {
                    thread.queue.on(QueueEvent::Sent, message.id);
                    thread.provider = Some(message.provider.clone()).filter(|name| !name.is_empty());
                })?;
                edit.put_message(message);
            }
            Ok(())
        })?;
        for message in &messages {
            project.providers.message_sent(message.id, &message.thread, caller.clone());
        }
        describe(journal, &project, first)
    })
}

pub fn read(engine: &Engine, ReadAttempts { place, id, wait }: ReadAttempts, _: &Context) -> Answer<AttemptsDoc> {
    let (project, journal) = access::read(&engine.core, &place)?;
    let look = || describe(journal, &project, id);
    let has_ended = |found: &Answer<AttemptsDoc>| !found.as_ref().is_ok_and(|attempts| !attempts.done);
    let timeout = if wait { LONGEST_WAIT } else { Duration::ZERO };
    engine.core.notifier.wait_for(timeout, || Some(look()).filter(has_ended)).unwrap_or_else(look)
}

/// Fails if a try cannot go on until the person acts, since whoever waits for it would otherwise wait for ever.
fn describe(journal: Journal<'_>, project: &Project, id: MessageId) -> Answer<AttemptsDoc> {
    let attempt = journal.find::<Message>(&id)?.attempt.ok_or_else(|| not_found(format!("{id} is not a try")))?;
    let mut attempts = AttemptsDoc { id: attempt.first, turns: Vec::new(), providers: Vec::new(), done: true };
    for id in attempt.messages() {
        // The job is looked for first. It ends only after the records say what is left to do.
        let thread = journal.require::<Message>(&id)?.thread;
        let has_job = project.providers.job_in(&thread).is_some();
        let message: Message = journal.require(&id)?;
        let turn = newest_turn(journal, &message)?;
        let has_work = turn.as_ref().map_or(!message.cancelled, |turn| turn.phase.is_running() || wants_check(turn));
        if has_work && let Some(failure) = project.providers.why_stalled(&thread) {
            return Err(failure);
        }
        attempts.done &= !has_job && !has_work;
        attempts.turns.extend(turn.map(Into::into));
        attempts.providers.push(message.provider);
    }
    Ok(attempts)
}
