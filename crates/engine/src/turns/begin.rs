//! The start of a turn: on its own, on top of another, or for a message.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use neuron_journal::Durability;
use neuron_model::api::{Advice, ApiError, Begin, ErrorCode, WorkspaceDoc};
use neuron_model::lifecycle::{Event, Phase, QueueEvent, WaitEvent};
use neuron_model::{Bytes, Message, Origin, Result, ThreadName, Turn, TurnId};
use neuron_workspace::{Base, Processes};
use neuron_worktree::Scan;

use super::continuing::{repair_prompt, start_from};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{thread_busy, wrong_state};
use crate::projects::activity::Runner;
use crate::projects::locked::Locked;
use crate::providers::job::Task;

/// `processes` are stopped when the turn is the next one of the thread's own session.
pub fn begin(locked: &mut Locked<'_>, request: Begin, processes: Processes, context: &Context) -> Answer<WorkspaceDoc> {
    let (project, journal) = (locked.project, locked.journal);
    journal.refuse_if_partly_written()?;

    let job = request.ticket.as_deref().map(|ticket| project.providers.job_with_ticket(ticket)).transpose()?;
    let (message, on) = match job.as_ref().map(|job| job.task) {
        Some(Task::Answer(id)) => (Some(journal.require::<Message>(&id)?), None),
        Some(Task::Repair(id)) => (None, Some(id)),
        None => (None, request.on),
    };
    let mut earlier = on.map(|id| journal.find_unexpired::<Turn>(&id)).transpose()?;
    let is_repair = job.is_some() && earlier.is_some();
    let name = earlier.as_ref().map_or(request.thread, |earlier| earlier.thread.clone());
    let mut thread = journal.thread(&name)?;

    // The person may have cancelled the message, or decided about the turn, while the provider was starting.
    let is_still_wanted = match (&message, &earlier) {
        (Some(message), _) => thread.queue.on(QueueEvent::Taken, message.id),
        (None, Some(earlier)) if is_repair => earlier.phase == Phase::Held && earlier.attendance.wants_repair(),
        _ => true,
    };
    if !is_still_wanted {
        return Err(ApiError::new(ErrorCode::ThreadBusy, "that is no longer what the thread is to do next"));
    }
    if let Some(earlier) = &mut earlier {
        earlier.phase = earlier.phase.on(Event::Continue).ok_or_else(|| wrong_state(earlier, "held or a draft"))?.0;
    }
    refuse_unless_free(locked, &name, on, processes)?;
    let parent = match (request.parent, &earlier, &message) {
        (Some(id), ..) => Some(journal.find::<Turn>(&id)?.id),
        (None, Some(earlier), _) => earlier.origin.parent,
        (None, None, message) => message.as_ref().and_then(|message| message.parent),
    };

    if request.rescan {
        locked.files.scanner.invalidate();
    }
    let mut scan = locked.scan_changes(&context.progress)?.stable()?;
    let mut turn = new_turn(locked, name, &scan)?;
    let yields = is_repair || processes == Processes::Stopped;
    turn.origin = Origin { branch: thread.branch, parent, continues: on, is_repair, yields, ..Origin::default() };
    turn.message = request.message;
    let mut prompt = None;
    if let Some(message) = &message {
        turn.message.clone_from(&message.text);
        turn.origin.message = Some(message.id);
        turn.policy = message.policy;
        prompt = Some(message.text.clone());
    }
    if let Some(earlier) = &mut earlier {
        let start = start_from(journal, earlier, &mut turn, &scan)?;
        scan = start.scan;
        earlier.successor = Some(turn.id);
        if is_repair {
            earlier.attendance.on(WaitEvent::RepairBegan(start.conflicting_saves));
            turn.attendance = earlier.attendance.clone();
            turn.policy = earlier.policy;
            turn.message.clone_from(&earlier.message);
            turn.origin.message = earlier.origin.message;
            prompt = Some(repair_prompt(journal, earlier, &turn)?);
        }
    }

    let mut workspace = open_workspace(locked, &turn, &scan, &request.caches, &request.hidden)?;
    thread.latest = Some(turn.id);
    thread.undecided = false;
    thread.unwanted.clear();
    // A provider costs money and has effects outside the workspace, so it is never run twice for one message.
    journal.put(if job.is_some() { Durability::Synced } else { Durability::Lazy }, |edit| {
        edit.put_thread(&turn.thread, &thread);
        if let Some(earlier) = &earlier {
            edit.put_turn(earlier);
        }
        edit.put_turn(&turn);
        if let Some(message) = message {
            edit.put_message(&Message { turn: Some(turn.id), ..message });
        }
    })?;
    if let Some(job) = job {
        job.set_turn(Some(turn.id));
    }
    if request.leased {
        project.activity.turn_began(turn.id, &turn.thread, Runner::Client(context.client));
    } else {
        project.activity.turn_began(turn.id, &turn.thread, Runner::Anybody);
        workspace.turn.path = Some(workspace.view.clone());
    }
    Ok(WorkspaceDoc { prompt, ..workspace })
}

/// The project's next turn, running on `scan`.
pub fn new_turn(locked: &Locked<'_>, thread: ThreadName, scan: &Scan) -> Result<Turn> {
    Ok(Turn {
        id: TurnId(locked.journal.last_number::<Turn>()? + 1),
        thread,
        phase: Phase::Running,
        message: String::new(),
        started: SystemTime::now().into(),
        exit_code: None,
        base: scan.listing.tree,
        result: scan.listing.tree,
        changes: Vec::new(),
        reasons: Vec::new(),
        scratch: Vec::new(),
        heads: scan.heads(locked.root),
        git: Vec::new(),
        operation: None,
        last_move: None,
        pinned: false,
        expired: false,
        origin: Origin::default(),
        proposal: Default::default(),
        attendance: Default::default(),
        policy: Default::default(),
        successor: None,
        warnings: Vec::new(),
    })
}

/// `on` is the one held turn that need not stand in the way.
fn refuse_unless_free(
    locked: &Locked<'_>,
    thread: &ThreadName,
    on: Option<TurnId>,
    processes: Processes,
) -> Answer<()> {
    if let Some(turn) = locked.journal.blocker(thread)?.filter(|turn| Some(turn.id) != on) {
        return Err(thread_busy(&turn));
    }
    if processes == Processes::None {
        locked.project.activity.refuse_if_occupied(thread)?;
    }
    if locked.journal.mismatch(thread)?.is_some() {
        let message = format!("the files do not match the branch that thread {thread} is on");
        return Err(ApiError::new(ErrorCode::BranchMismatch, message).advise(Advice::KeepOrRestoreFiles));
    }
    Ok(())
}

fn to_paths<'a>(list: impl IntoIterator<Item = &'a Bytes>) -> Vec<PathBuf> {
    list.into_iter().map(|path| path.as_path().to_owned()).collect()
}

/// Moves the workspace of the turn's thread to `scan`, and says where its files are. The caller then clears the
/// thread's list of unwanted scratch, which this drops.
pub fn open_workspace(
    locked: &mut Locked<'_>,
    turn: &Turn,
    scan: &Scan,
    caches: &[Bytes],
    hidden: &[Bytes],
) -> Answer<WorkspaceDoc> {
    let (root, activity) = (locked.project.path(), &locked.project.activity);
    activity.reset_capture_cancellation(&turn.thread);
    let processes = if activity.session_in(&turn.thread).is_some() { Processes::Stopped } else { Processes::None };
    let unwanted = locked.journal.thread(&turn.thread)?.unwanted;
    let of_editors = to_paths(&locked.journal.binding()?.private);
    let left_out = [locked.core.private_dirs(), to_paths(hidden), of_editors.clone()].concat();
    // A cache in the project is shown with the project, and one in a directory that is left out is not shown at all.
    let mut caches = to_paths(caches);
    caches.retain(|cache| !cache.starts_with(root) && !left_out.iter().any(|dir| cache.starts_with(dir)));

    let base = Base { root, scan, caches: &caches, left_out, unwanted: &unwanted };
    let directories = locked.files.workspaces.begin(&turn.thread, base, processes, |other| activity.is_using(other))?;
    let bytes = |path: &Path| Bytes::from(path);
    // Asked again, since beginning may have made a private directory.
    let private =
        locked.core.private_dirs().into_iter().chain(of_editors.into_iter().filter(|dir| !dir.starts_with(root)));
    let description = WorkspaceDoc {
        turn: turn.clone().into(),
        project: root.into(),
        view: bytes(&directories.project),
        borrowed: directories.outside.iter().map(|(real, shown)| (bytes(real), bytes(shown))).collect(),
        private: private.map(|dir| bytes(&dir)).collect(),
        unreadable: scan.listing.unreadable(),
        prompt: None,
    };
    locked.files.workspaces.set_description(&turn.thread, description.clone());
    Ok(description)
}
