//! Which turn wrote each line of a file. The operations' receipts have every version that a turn made, and whatever changed
//! between two of them was the person's doing.

use std::collections::BTreeSet;

use neuron_journal::Journal;
use neuron_model::api::{ApiError, BlameDoc, BlamedLine, BlamedTurn, ErrorCode};
use neuron_model::{Action, Content, Found, Leaf, Operation, OperationState, RelPath, Result, Turn, TurnId, Verb};
use neuron_planner::{Blame, Delta, find_renames};
use neuron_store_db::Store;
use neuron_worktree::Root;

use crate::base::Answer;
use crate::base::errors::usage;

/// The largest version of a file that is compared line by line.
const LARGEST: u64 = 16 << 20;

/// One operation's change to the file.
struct Step {
    before: Option<Leaf>,
    after: Option<Leaf>,
    author: Author,
}

enum Author {
    Turn(TurnId),
    Person,
    /// The operation has brought back lines that somebody wrote before, as an undo does.
    Earlier,
}

fn author_of(operation: &Operation) -> Author {
    let history = &operation.history;
    match history.subject {
        Some(turn) if history.marks.iter().any(|mark| mark.applied) => Author::Turn(turn),
        _ if operation.verb == Verb::Save => Author::Person,
        _ => Author::Earlier,
    }
}

/// The action of the file that the operation renamed to `path`.
fn renamed_from(store: &Store, actions: &[Action], path: &RelPath) -> Result<Option<Action>> {
    let deltas: Vec<Delta> = actions.iter().cloned().map(Into::into).collect();
    let deleted: Vec<_> = deltas.iter().filter(|delta| delta.to == Found::Absent).map(|delta| &delta.path).collect();
    let from = find_renames(store, &deltas, &deleted)?.into_iter().find(|(_, to)| to == path);
    Ok(from.and_then(|(from, _)| actions.iter().find(|action| action.path == from).cloned()))
}

/// The changes that led to `now`, oldest first. They follow the file across renames.
fn steps_to(journal: Journal<'_>, root: &Root, mut path: RelPath, now: &Leaf) -> Result<Vec<Step>> {
    let (mut steps, mut oldest) = (Vec::new(), now.hash());
    for operation in journal.all::<Operation>() {
        let operation = operation?;
        if operation.state != OperationState::Committed || operation.expired {
            continue;
        }
        // What went into unsaved text counts too, since the person may have saved it.
        let actions = operation.history.sources(&operation.actions());
        // The person may have moved the file without changing it.
        let was_moved = |action: &&Action| {
            oldest.is_some() && action.new_leaf().and_then(Leaf::hash) == oldest && root.stamp(&action.path).is_none()
        };
        let Some(action) = actions.iter().find(|action| action.path == path).or_else(|| actions.iter().find(was_moved))
        else {
            continue;
        };
        path = action.path.clone();
        let mut before = action.old_leaf().cloned();
        if before.is_none()
            && let Some(source) = renamed_from(journal.store(), &actions, &path)?
        {
            before = source.old_leaf().cloned();
            path = source.path;
        }
        oldest = before.as_ref().and_then(Leaf::hash);
        steps.push(Step { before, after: action.new_leaf().cloned(), author: author_of(&operation) });
    }
    steps.reverse();
    Ok(steps)
}

fn text_of(store: &Store, leaf: Option<&Leaf>) -> Result<Vec<u8>> {
    match leaf {
        Some(&Leaf::File { blob, size: size @ ..=LARGEST, .. }) => store.read(blob, 0, size as usize),
        _ => Ok(Vec::new()),
    }
}

/// `now` is the stored content of the person's file.
pub fn blame(journal: Journal<'_>, root: &Root, path: RelPath, now: &Leaf) -> Answer<BlameDoc> {
    let store = journal.store();
    if matches!(now, Leaf::File { size, .. } if *size > LARGEST) {
        return Err(ApiError::new(ErrorCode::Limit, format!("{path} is over 16 MiB, so its lines are not compared")));
    }
    let text = text_of(store, Some(now))?;
    if text.contains(&0) {
        return Err(usage(format!("{path} is binary, so it has no lines")));
    }
    let mut blame = Blame::default();
    for Step { before, after, author } in steps_to(journal, root, path.clone(), now)? {
        blame.edited_by_person(text_of(store, before.as_ref())?);
        let after = text_of(store, after.as_ref())?;
        match author {
            Author::Turn(turn) => blame.written_by(turn, after),
            Author::Person => blame.edited_by_person(after),
            Author::Earlier => blame.restored(after),
        }
    }
    blame.edited_by_person(text);

    let line = |(at, (text, turn)): (usize, (&[u8], Option<TurnId>))| {
        let text = text.strip_suffix(b"\n").map_or(text, |bare| bare.strip_suffix(b"\r").unwrap_or(bare));
        BlamedLine { line: at + 1, turn, text: String::from_utf8_lossy(text).into_owned() }
    };
    let lines: Vec<_> = blame.lines().enumerate().map(line).collect();
    let mut turns = Vec::new();
    for id in lines.iter().filter_map(|line| line.turn).collect::<BTreeSet<_>>() {
        let Turn { thread, message, started, origin, .. } = journal.require(&id)?;
        let agent = origin.conversation.map(|conversation| conversation.agent);
        turns.push(BlamedTurn { id, thread, agent, message, started: started.to_text() });
    }
    Ok(BlameDoc { path, lines, turns })
}
