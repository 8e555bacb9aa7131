//! What an agent is told before its prompt. The agent keeps its own conversation. The journal has its turns, and so
//! shows where the files are no longer as the agent left them.

use std::fmt::Write;

use neuron_journal::Journal;
use neuron_model::api::BriefingDoc;
use neuron_model::lifecycle::{Phase, PublishMode};
use neuron_model::{
    Contacts, Conversation, GitState, KeptRepository, Policy, RelPath, Result, RevisionCause, Turn, TurnId,
};

use crate::secrets::project::hid_as_much;
use crate::turns::continuing::failed_check;
use crate::turns::scratch_drops::{dropped_before, dropped_outside};

/// How far back a briefing looks, in the thread's turns and in the project's.
const THREAD_TURNS: usize = 100;
const PROJECT_TURNS: usize = 2000;
const RECAP_ROOM: usize = 48 << 10;
const QUOTED: usize = 4 << 10;
const PATHS: usize = 20;

/// `text`, shortened to at most `most` bytes.
pub fn cut(text: &str, most: usize) -> String {
    if text.len() <= most { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(most - 3)]) }
}

fn listed<'a>(paths: impl ExactSizeIterator<Item = &'a RelPath>) -> String {
    let more = paths.len().checked_sub(PATHS).filter(|&more| more > 0).map(|more| format!("{more} more"));
    paths.take(PATHS).map(ToString::to_string).chain(more).collect::<Vec<_>>().join(", ")
}

fn files(turn: &Turn) -> String {
    listed(turn.changes.iter().map(|change| &change.path))
}

/// Why the turn's changes are not in the files, if they are not.
fn absence(turn: &Turn) -> Option<&'static str> {
    match turn.phase {
        Phase::Reverted => Some("was undone by the person"),
        Phase::Rejected => Some("was rejected by the person"),
        Phase::Draft => Some("did not finish, and is set aside as a draft"),
        _ => None,
    }
}

fn conversation_id(turn: &Turn) -> Option<&str> {
    turn.origin.conversation.as_ref()?.id.as_deref()
}

/// The check that has failed on `turn`, unless its output may have what `policy` hides.
fn quotable_check(turn: &Turn, policy: &Policy) -> Option<String> {
    failed_check(turn).filter(|_| hid_as_much(&turn.origin.policy, policy))
}

/// What the agent is to know of a turn that was held, and that the person has published since.
fn decision_about(turn: &Turn, policy: &Policy) -> String {
    let resolutions = turn.proposal.revisions.iter().filter(|revision| revision.cause != RevisionCause::Retry);
    let decided: Vec<_> = resolutions.flat_map(|revision| &revision.paths).collect();
    let was_held = turn.policy != PublishMode::Yes && (!turn.reasons.is_empty() || !decided.is_empty());
    if turn.phase != Phase::Applied || !was_held {
        return String::new();
    }
    let mut text = format!("Turn {} was held, and the person has accepted it.\n", turn.id);
    if !decided.is_empty() {
        let _ = writeln!(text, "They chose what became of {}; read those files again.", listed(decided.into_iter()));
    }
    if let Some(failure) = quotable_check(turn, policy) {
        let _ = write!(text, "Its check had failed: {failure}");
    }
    text
}

/// What has happened to earlier turns since the agent last heard. `earlier` is newest first. `absent` are the turns
/// whose changes are not in the files, and `known` those of which the conversation has been told so.
fn news(turn: &Turn, earlier: &[Turn], known: &[TurnId], absent: &[TurnId]) -> String {
    let mut text = String::new();
    for other in earlier.iter().rev().filter(|other| known.contains(&other.id) != absent.contains(&other.id)) {
        let (task, files) = (cut(other.message.lines().next().unwrap_or_default(), 100), files(other));
        let _ = match absence(other) {
            Some(why) => {
                writeln!(text, "Turn {} ({task:?}) {why}: its changes to {files} are not in the files.", other.id)
            }
            None => {
                writeln!(text, "Turn {} ({task:?}) is back: its changes to {files} are in the files again.", other.id)
            }
        };
    }
    if let Some(held) = turn.origin.continues.filter(|_| !turn.origin.is_repair) {
        let _ = writeln!(text, "Turn {held} is not applied yet, and you go on from it.");
        if let Some(failure) =
            earlier.iter().find(|other| other.id == held).and_then(|held| quotable_check(held, &turn.origin.policy))
        {
            let _ = write!(text, "It is held because its check failed: {failure}");
        }
        if !turn.proposal.carried.is_empty() {
            let paths = listed(turn.proposal.carried.iter().map(|shift| &shift.path));
            let _ = writeln!(
                text,
                "Its changes to {paths} conflict with the person's. Those files show the person's version, and count \
                 as resolved once you have written them."
            );
        }
    }
    if let Some(last) = earlier.first() {
        text += &decision_about(last, &turn.origin.policy);
    }
    if let Some(Contacts { reached, refused }) = earlier.first().map(|last| &last.contacts) {
        let hosts: Vec<_> = refused.difference(reached).take(PATHS).map(ToString::to_string).collect();
        if !hosts.is_empty() {
            let hosts = hosts.join(", ");
            let _ = writeln!(
                text,
                "The last turn was not allowed to reach {hosts}. The person can run `neuron-store allow HOST:PORT`."
            );
        }
    }
    let dropped: Vec<_> = dropped_before(turn).collect();
    if !dropped.is_empty() {
        let paths = listed(dropped.into_iter());
        let _ = writeln!(
            text,
            "What earlier turns wrote to {paths} has been dropped. Those paths show the person's files."
        );
    }
    if let Some(dirs) = dropped_outside(turn) {
        let _ = writeln!(text, "What earlier turns wrote in {dirs} has been dropped. The person's files show there.");
    }
    if let Some(last) = earlier.first().filter(|last| !last.proposal.unsaved.is_empty()) {
        let (id, paths) = (last.id, listed(last.proposal.unsaved.iter()));
        let _ = writeln!(
            text,
            "Turn {id}'s changes to {paths} went into the person's unsaved text. The files show them once that is saved; \
             do not make them again."
        );
    }
    let is_set_aside = |kept: &KeptRepository| !kept.work.commits.is_empty() && kept.work.state != GitState::Landed;
    if turn.origin.shown_git.is_empty() && earlier.first().is_some_and(|last| last.git.iter().any(is_set_aside)) {
        text += "The last turn's git commits were set aside for the person, and the repository is theirs again.\n";
    }
    text
}

/// A summary of the `kept` turns, which are newest first, for an agent that starts a new conversation. An
/// answer that may quote what `policy` hides is left out.
fn recap<'a>(policy: &Policy, kept: impl Iterator<Item = &'a Turn>) -> String {
    let (mut parts, mut room) = (Vec::new(), RECAP_ROOM);
    for turn in kept.filter(|turn| !turn.origin.is_repair) {
        let mut part = format!("## Turn {}\nAsked: {}\n", turn.id, cut(&turn.message, QUOTED));
        if let Some(conversation) = &turn.origin.conversation
            && !conversation.answer.is_empty()
            && hid_as_much(&turn.origin.policy, policy)
        {
            let _ = writeln!(part, "Answered: {}", conversation.answer);
        }
        if !turn.changes.is_empty() {
            let fate = absence(turn).map(|why| format!(" (it {why}, so these changes are not in the files)"));
            let _ = writeln!(part, "Changed: {}{}", files(turn), fate.unwrap_or_default());
        }
        let Some(left) = room.checked_sub(part.len()) else { break };
        room = left;
        parts.push(part);
    }
    if !parts.is_empty() {
        parts.push("These turns came before. They are over; do not repeat them.\n".into());
    }
    parts.reverse();
    parts.join("\n")
}

/// The thread's turns before `turn`, newest first.
fn turns_before(journal: Journal<'_>, turn: &Turn) -> Result<Vec<Turn>> {
    let is_earlier = |other: &Turn| other.thread == turn.thread && other.id < turn.id;
    let recent = journal.all::<Turn>().take(PROJECT_TURNS);
    recent.filter(|other| other.as_ref().map_or(true, is_earlier)).take(THREAD_TURNS).collect()
}

/// What to tell `agent` at the start of `turn`. The turn notes that it belongs to `conversation`.
pub fn brief(
    journal: Journal<'_>,
    turn: &mut Turn,
    agent: String,
    conversation: Option<String>,
) -> Result<BriefingDoc> {
    let earlier = turns_before(journal, turn)?;
    let is_on_branch = journal.is_on_branch(&turn.thread, turn.origin.branch)?;
    let last_in = |id: &str| earlier.iter().find(|other| conversation_id(other) == Some(id));
    // A conversation that has gone on in another branch knows of turns that this branch does not have.
    let resume = (earlier.iter().find(|other| is_on_branch(other) && other.origin.conversation.is_some()))
        .and_then(|last| last.origin.conversation.as_ref().filter(|own| own.agent == agent)?.id.clone())
        .filter(|id| {
            last_in(id).is_some_and(|last| is_on_branch(last) && hid_as_much(&last.origin.policy, &turn.origin.policy))
        });

    let own = turn.origin.conversation.take().unwrap_or_else(|| {
        let absent = earlier.iter().filter(|other| absence(other).is_some()).map(|other| other.id).collect();
        Conversation { agent, absent, ..Conversation::default() }
    });
    let last = conversation.as_deref().or(resume.as_deref()).and_then(last_in);
    let known = last.and_then(|last| last.origin.conversation.as_ref()).unwrap_or(&own);
    let briefing = BriefingDoc {
        news: news(turn, &earlier, &known.absent, &own.absent),
        recap: recap(&turn.origin.policy, earlier.iter().filter(|other| is_on_branch(other))),
        resume,
    };
    turn.origin.conversation = Some(Conversation { id: conversation, ..own });
    Ok(briefing)
}
