//! The start of a turn: on its own, on top of another, or for a message.

use std::time::SystemTime;

use neuron_model::api::{ApiError, Begin, ErrorCode, Workspace};
use neuron_model::lifecycle::{Event, Phase, Post, WaitEvent};
use neuron_model::{Message, Origin, Result, ThreadName, Turn, TurnId};
use neuron_worktree::{Progress, Scan};

use crate::Answer;
use crate::book::Durability;
use crate::dispatch::Call;
use crate::jobs::Work;
use crate::lease::{Held, Lease};
use crate::project::Locked;
use crate::service::Service;
use crate::turns::{thread_busy, wrong_state};

impl Service {
    pub fn begin(&self, request: Begin, call: &mut Call) -> Answer<Workspace> {
        let project = self.locate(&request.place, true)?;
        project.all_relative(&request.place, &request.include)?;
        let leased = request.leased;
        let workspace = self.lock(&project)?.begin(request, false, &call.progress)?;
        call.lease = leased.then(|| Lease { project: project.clone(), held: Held::Turn(workspace.turn.id) });
        Ok(workspace)
    }
}

impl Locked<'_> {
    /// `inhabited` is for the thread's own session, whose processes live on in the view.
    pub fn begin(&mut self, request: Begin, inhabited: bool, progress: &Progress) -> Answer<Workspace> {
        let project = self.project;
        self.refuse_if_torn()?;

        let job = request.ticket.as_deref().map(|ticket| project.desk.lock().job_with(ticket)).transpose()?;
        let (message, on) = match job.as_ref().map(|job| job.work) {
            Some(Work::Answer(id)) => (Some(self.named::<Message>(&id)?), None),
            Some(Work::Repair(id)) => (None, Some(id)),
            None => (None, request.on),
        };
        let mut earlier = on.map(|id| self.restorable::<Turn>(&id)).transpose()?;
        let name = earlier.as_ref().map_or(request.thread, |earlier| earlier.thread.clone());
        let is_repair = job.is_some() && earlier.is_some();
        let mut thread = self.thread(&name)?;
        let is_wanted = message.as_ref().is_none_or(|message| thread.queue.on(Post::Taken, message.id));
        if !is_wanted
            || earlier
                .as_ref()
                .is_some_and(|turn| is_repair && !(turn.phase == Phase::Held && turn.attendance.wants_repair()))
        {
            return Err(ApiError::new(ErrorCode::ThreadBusy, "that is no longer what the thread is to do next"));
        }
        if let Some(earlier) = &mut earlier {
            earlier.phase = earlier.phase.on(Event::Continue).ok_or_else(|| wrong_state(earlier, "held or a draft"))?.0;
        }
        self.refuse_unless_free(&name, on, inhabited)?;
        let inherited =
            earlier.as_ref().map(|earlier| earlier.origin.parent).or(message.as_ref().map(|message| message.parent));
        let parent = request.parent.map(|id| self.find::<Turn>(&id).map(|_| id)).transpose()?.or(inherited.flatten());

        if request.rescan {
            self.working.scanner.doubt_everything();
        }
        let mut scan = self.catch_up(progress)?.stable()?;
        let mut turn = Turn {
            message: message.as_ref().map_or(request.message, |message| message.text.clone()),
            origin: Origin {
                branch: thread.branch,
                message: message.as_ref().map(|message| message.id),
                parent,
                continues: on,
                is_repair,
                yields: is_repair || inhabited,
                ..Origin::default()
            },
            policy: message.as_ref().map(|message| message.policy).unwrap_or_default(),
            ..self.blank_turn(name, &scan)?
        };
        let mut prompt = message.as_ref().map(|message| message.text.clone());
        if let Some(earlier) = &mut earlier {
            let saves;
            (scan, saves) = self.carry_over(earlier, &mut turn, &scan)?;
            earlier.successor = Some(turn.id);
            if is_repair {
                earlier.attendance.on(WaitEvent::RepairBegan(saves));
                (turn.attendance, turn.policy) = (earlier.attendance.clone(), earlier.policy);
                (turn.message, turn.origin.message) = (earlier.message.clone(), earlier.origin.message);
                prompt = Some(self.repair_prompt(earlier, &turn)?);
            }
        }

        let mut workspace = self.open_workspace(&turn, &scan, &request.caches, &request.hidden)?;
        // A provider costs money and has effects outside the view, so it is never run twice for one message.
        self.write(if job.is_some() { Durability::Synced } else { Durability::Lazy }, |edit| {
            (thread.latest, thread.undecided, thread.unwanted) = (Some(turn.id), false, Vec::new());
            edit.put_thread(&turn.thread, &thread);
            earlier.iter().for_each(|earlier| edit.put_turn(earlier));
            edit.put_turn(&turn);
            message.into_iter().for_each(|message| edit.put_message(&Message { turn: Some(turn.id), ..message }));
            Ok(())
        })?;
        job.iter().for_each(|job| job.state.lock().turn = Some(turn.id));
        project.running.lock().insert(turn.id, request.leased);
        (workspace.turn.path, workspace.prompt) = ((!request.leased).then(|| workspace.view.clone()), prompt);
        Ok(workspace)
    }

    /// The project's next turn, running on `scan`.
    pub fn blank_turn(&self, thread: ThreadName, scan: &Scan) -> Result<Turn> {
        Ok(Turn {
            id: TurnId(self.last_number::<Turn>()? + 1),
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
            heads: scan.heads(&self.root),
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
    fn refuse_unless_free(&self, name: &ThreadName, on: Option<TurnId>, is_its_session: bool) -> Answer<()> {
        if let Some(turn) = self.blocker(name)?.filter(|turn| Some(turn.id) != on) {
            return Err(thread_busy(&turn));
        }
        if !is_its_session {
            self.project.refuse_if_occupied(name)?;
        }
        if self.mismatch(name)?.is_some() {
            let error = ApiError::new(
                ErrorCode::BranchMismatch,
                format!("the files do not match the branch that thread {name} is on"),
            );
            return Err(error.hint("run `neuron-store branch keep` or `neuron-store branch restore` in that thread"));
        }
        Ok(())
    }
}
