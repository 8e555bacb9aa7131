//! Requests about a thread's branches. None of them writes the project.

use neuron_journal::{Durability, Journal};
use neuron_model::api::{Advice, BranchAction, BranchesDoc, ChangeBranch, ListBranches};
use neuron_model::{BranchId, Result, Switch, ThreadName, Turn, TurnId};

use crate::access::{read, with_lock_at};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, not_found, thread_busy};
use crate::base::reservations::Resource;
use crate::engine::Engine;
use crate::plans::resources::thread_of_turn;
use crate::requests::store::upkeep::erase_purged;
use crate::upkeep::purge_branch::purge_branch;

fn without_archived(journal: Journal<'_>, thread: ThreadName) -> Result<BranchesDoc> {
    let mut document = journal.describe_branches(thread)?;
    document.branches.retain(|branch| !branch.archived);
    Ok(document)
}

pub fn list(engine: &Engine, request: ListBranches, _: &Context) -> Answer<BranchesDoc> {
    let (_, journal) = read(&engine.core, &request.place)?;
    Ok(if request.archived {
        journal.describe_branches(request.thread)?
    } else {
        without_archived(journal, request.thread)?
    })
}

pub fn change(engine: &Engine, request: ChangeBranch, context: &Context) -> Answer<BranchesDoc> {
    let ChangeBranch { place, thread: mut name, change } = request;
    let purges = matches!(change, BranchAction::Purge { .. });
    let mut needs = vec![if purges { Resource::Project } else { Resource::Thread(name.clone()) }];
    if let BranchAction::Fork { turn: Some(turn) } = change {
        needs.extend(thread_of_turn(engine.core.journal(&*engine.core.find_project(&place)?), turn));
    }
    let branches = with_lock_at(&engine.core, &place, context, &needs, |locked| {
        let journal = locked.journal;
        journal.refuse_if_partly_written()?;
        let thread = journal.thread(&name)?;
        let from = thread.branch;
        match change {
            BranchAction::Archive { branch } => archive(journal, &name, branch)?,
            BranchAction::Purge { branch } => {
                // The latest scan keeps its content, and may be from when the branch's turns were in the files.
                locked.scan(&context.progress)?;
                purge_branch(journal, &name, branch)?;
            }
            BranchAction::Keep {} if thread.undecided => {
                switch(journal, &name, Switch { from, to: from, fork: None, aligned: true })?
            }
            BranchAction::Keep {} => {}
            BranchAction::Switch { branch } => {
                journal.find_branch(&name, branch)?;
                if branch != from {
                    switch(journal, &name, Switch { from, to: branch, fork: None, aligned: false })?;
                }
            }
            BranchAction::Fork { turn } => {
                let turn = match turn {
                    Some(id) => journal.find(&id)?,
                    None => newest_on_branch(journal, &name, from)?,
                };
                // A turn that is named may be of another thread.
                name = turn.thread.clone();
                switch(journal, &name, journal.fork(&turn, TurnId(turn.id.0 + 1))?)?;
            }
        }
        Ok(without_archived(journal, name)?)
    })?;
    if purges {
        erase_purged(engine)?;
    }
    Ok(branches)
}

fn newest_on_branch(journal: Journal<'_>, name: &ThreadName, branch: BranchId) -> Answer<Turn> {
    let newest = journal.matching(journal.is_on_branch(name, branch)?).next().transpose()?;
    newest.ok_or_else(|| not_found(format!("thread {name} has no turn to fork from")))
}

fn switch(journal: Journal<'_>, name: &ThreadName, switch: Switch) -> Answer<()> {
    if let Some(turn) = journal.blocker(name)? {
        return Err(thread_busy(&turn));
    }
    let mut thread = journal.thread(name)?;
    thread.version += 1;
    Ok(journal.write(Durability::Synced, |edit| {
        edit.switch_branch(name, &mut thread, switch)?;
        edit.put_thread(name, &thread);
        Ok(())
    })?)
}

fn archive(journal: Journal<'_>, name: &ThreadName, id: BranchId) -> Answer<()> {
    let branch = journal.find_branch(name, id)?;
    if id == journal.thread(name)?.branch {
        return Err(invalid_state(format!("thread {name} is on {id}")).advise(Advice::SwitchBranchFirst));
    }
    Ok(journal.put(Durability::Synced, |edit| edit.archive_branch(name, id, branch))?)
}
