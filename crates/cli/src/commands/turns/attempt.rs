//! `attempt`: has the daemon run several tries at one task, waits for them, and shows them side by side.

use neuron_model::api::{AttemptsDoc, Cancel, Diff, ReadAttempts, StartAttempts};
use neuron_model::lifecycle::Stage;
use neuron_model::{MessageId, Policy, ThreadName, TurnState};

use crate::args::Attempts;
use crate::client::Client;
use crate::context::{Context, sender};
use crate::render::{self, Comparison, Headline};
use crate::supervise::{Excerpt, Keep, hold_signals, require_sandbox};
use crate::{Answer, exit};

const USUAL_COUNT: u32 = 3;

pub fn run(context: &Context, Attempts { count, provider, mut policy, text, command }: Attempts) -> Answer<u8> {
    require_sandbox()?;
    context.settings()?;
    policy.fallback = Some(Policy::EVERYDAY);
    let count = count.unwrap_or(if provider.len() > 1 { provider.len() as u32 } else { USUAL_COUNT });
    let text = text.unwrap_or_else(|| render::command_line(&command.iter().map(Into::into).collect::<Vec<_>>()));
    let (place, mut client) = (context.place(), context.client()?);
    let policy_request = policy.request();
    let started = client.call(StartAttempts {
        place,
        count,
        text,
        sender: sender(),
        command,
        providers: provider,
        policy_request,
    })?;
    let attempts = wait(context, &mut client, started)?;

    if context.out.json {
        render::print_json(&attempts);
    } else {
        let mut patches = Vec::new();
        for turn in &attempts.turns {
            let mut patch = Excerpt::new(Keep::Start);
            client.stream(Diff::of(context.place(), turn.id), &mut patch)?;
            patches.push(patch.into_text());
        }
        context.out.show(&Comparison { attempts: &attempts, patches: &patches });
    }
    let has_come_through = |state| matches!(state, TurnState::Held | TurnState::NoChange | TurnState::Applied);
    Ok(if attempts.turns.iter().any(|turn| has_come_through(turn.state)) { exit::DONE } else { exit::NEEDS_DECISION })
}

/// Reports each try as it ends. Ctrl-C, or a try that cannot start, cancels those that have not ended.
fn wait(context: &Context, client: &mut Client, mut attempts: AttemptsDoc) -> Answer<AttemptsDoc> {
    let (signals, mut reported) = (hold_signals()?, Vec::new());
    while !attempts.done {
        if signals.were_told_to_end() {
            cancel_unfinished(context, client, &attempts);
        }
        attempts = match client.call(ReadAttempts { place: context.place(), id: attempts.id, wait: true }) {
            Ok(attempts) => attempts,
            Err(error) => {
                cancel_unfinished(context, client, &attempts);
                return Err(error);
            }
        };
        for turn in attempts.turns.iter().filter(|turn| turn.state != TurnState::Running) {
            if !attempts.done && !reported.contains(&turn.id) {
                reported.push(turn.id);
                context.out.note(&Headline(turn));
            }
        }
    }
    Ok(attempts)
}

fn cancel_unfinished(context: &Context, client: &mut Client, attempts: &AttemptsDoc) {
    // The last go first, so that no queued try takes the place of one that is cancelled.
    for id in (0..attempts.providers.len() as u64).rev().map(|offset| MessageId(attempts.id.0 + offset)) {
        let turn = attempts.turns.iter().find(|turn| turn.answers == Some(id));
        if turn.is_none_or(|turn| turn.state == TurnState::Running || turn.phase == Stage::WaitingForCheck) {
            let (place, thread) = (context.place(), ThreadName::default());
            // The try may have ended meanwhile.
            let _ = client.call(Cancel { place, thread, id: Some(id.to_string()), only_if: None });
        }
    }
}
