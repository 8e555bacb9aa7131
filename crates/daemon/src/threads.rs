//! Requests about threads and their messages.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use neuron_fusefs::View;
use neuron_model::api::{
    ApiError, Cancel, CancelCondition, Document, ErrorCode, ListThreads, MessageDoc, Place, Resume, SendMessage,
    Sender, ThreadDoc, ThreadsDoc,
};
use neuron_model::lifecycle::{Event, Next, Phase, Post, ThreadState};
use neuron_model::{Id, Message, MessageId, Result, ThreadName, Turn, TurnId};
use rustix::process::Signal;

use crate::book::{Book, Delivery, Durability, Thread};
use crate::desk::Caller;
use crate::jobs::Job;
use crate::project::{Locked, NO_PROJECT, Project};
use crate::service::Service;
use crate::turns::wrong_state;
use crate::{Answer, Settings};

/// A prompt may be one argument of a command, and a repair's holds the task and as much again.
const LONGEST_TEXT: usize = 64 << 10;
const LONGEST_DELIVERY_ID: usize = 255;
const MOST_QUEUED: usize = 1000;
/// How long a provider that is cancelled has to clean up.
const GRACE: Duration = Duration::from_secs(5);

fn usage(why: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::Usage, why)
}

pub fn check_text(text: &str) -> Answer<()> {
    match () {
        () if text.trim().is_empty() => Err(usage("the text is empty")),
        () if text.contains('\0') => Err(usage("the text has a NUL in it")),
        () if text.len() > LONGEST_TEXT => {
            Err(usage("the text is longer than 64 KiB").hint("put it in a file of the project, and name that"))
        }
        () => Ok(()),
    }
}

pub fn caller(sender: Sender, place: &Place) -> Answer<Caller> {
    let is_bad = |(name, value): &(&String, &neuron_model::Bytes)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains(&0)
    };
    match sender.environment.iter().find(is_bad) {
        Some((name, _)) => Err(usage(format!("{name:?} cannot be a variable of an environment"))),
        None => Ok(Arc::new((sender, place.cwd.clone()))),
    }
}

/// What a `cancel` request names. A message whose turn has begun stands for that turn.
enum Target {
    Message(Message),
    Turn(Box<Turn>),
}

impl Target {
    fn refuse_unless(&self, condition: CancelCondition) -> Answer<()> {
        let why = match (self, condition) {
            (Self::Message(_), CancelCondition::Queued) => return Ok(()),
            (Self::Turn(turn), CancelCondition::Running) if turn.phase.is_running() => return Ok(()),
            (Self::Message(message), CancelCondition::Running) => format!("{} is not running", message.id),
            (Self::Turn(turn), CancelCondition::Running) => format!("{} is no longer running", turn.id),
            (Self::Turn(turn), CancelCondition::Queued) => format!("the message has already started, as {}", turn.id),
        };
        Err(ApiError::new(ErrorCode::Stale, why).hint("nothing was cancelled"))
    }
}

impl Service {
    pub fn send(self: &Arc<Self>, request: SendMessage) -> Answer<MessageDoc> {
        let SendMessage { place, thread: name, text, sender, provider, delivery, policy, parent } = request;
        check_text(&text)?;
        if delivery.as_ref().is_some_and(|id| !(1..=LONGEST_DELIVERY_ID).contains(&id.len())) {
            return Err(usage("a delivery id has 1 to 255 bytes"));
        }
        let (caller, settings) = (caller(sender, &place)?, Settings::load(self.layout.settings.as_deref())?);
        let project = self.locate(&place, true)?;
        let locked = self.lock(&project)?;
        self.attend(&project)?;

        let first = delivery.as_deref().map(|id| locked.get::<Delivery>(id)).transpose()?.flatten();
        let (message, replayed) = match first.map(|Delivery(id)| locked.named::<Message>(&id)).transpose()? {
            Some(first) if first.thread == name && first.text == text => (first, true),
            Some(first) => {
                let error = ApiError::new(
                    ErrorCode::IdempotencyKeyConflict,
                    format!("that delivery id was used for another message, {}", first.id),
                );
                return Err(error.hint("use a new id for each message"));
            }
            None => {
                let provider = settings.provider(provider.or(locked.thread(&name)?.provider).as_deref())?.0.into();
                parent.map(|id| locked.find::<Turn>(&id)).transpose()?;
                let (id, sent) = (MessageId(locked.last_number::<Message>()? + 1), SystemTime::now().into());
                let message = Message {
                    id,
                    thread: name,
                    text,
                    provider,
                    policy,
                    parent,
                    delivery,
                    sent,
                    turn: None,
                    cancelled: false,
                };
                (locked.enqueue(&message).map(|()| message)?, false)
            }
        };
        let mut desk = project.desk.lock();
        desk.senders.entry(message.id).or_insert_with(|| caller.clone());
        desk.stand_in(&message.thread, caller);
        desk.has_queue = true;
        Ok(MessageDoc { replayed, ..message.into() })
    }

    pub fn list_threads(&self, ListThreads { place }: ListThreads) -> Answer<ThreadsDoc> {
        let project = self.locate(&place, false)?;
        // Under the lock, so that a thread between two steps is not taken for idle.
        Ok(self.lock(&project)?.describe_threads(&project)?)
    }

    pub fn resume(self: &Arc<Self>, Resume { place, thread, sender }: Resume) -> Answer<ThreadsDoc> {
        let (caller, project) = (caller(sender, &place)?, self.locate(&place, false)?);
        let locked = self.lock(&project)?;
        if project.id != NO_PROJECT {
            self.attend(&project)?;
        }
        for waiting in locked.describe_threads(&project)?.threads {
            if waiting.state != ThreadState::Idle && thread.as_ref().is_none_or(|name| *name == waiting.name) {
                project.desk.lock().stand_in(&waiting.name, caller.clone());
            }
        }
        Ok(locked.describe_threads(&project)?)
    }

    pub fn cancel(&self, Cancel { place, thread, id, only_if }: Cancel) -> Answer<Document> {
        let project = self.locate(&place, false)?;
        let id = id.map(|id| id.parse()).transpose()?;
        // A condition can be checked only under the lock, which a capture holds.
        let capturing = if only_if.is_none() { self.cancel_capture(&place, &thread, id.as_ref())? } else { None };
        let id = capturing.map(Id::Turn).or(id);
        let mut locked = self.lock(&project)?;
        let target = locked.cancel_target(&thread, id)?;
        if let Some(condition) = only_if {
            target.refuse_unless(condition)?;
        }
        let id = match target {
            Target::Message(message) => return Ok(Document::Message(locked.dequeue(message)?.into())),
            Target::Turn(turn) => turn.id,
        };
        let mut turn = locked.last_of_chain(id)?;

        let job = project.desk.lock().job_of(turn.id).filter(|_| turn.phase.is_running());
        if let Some(job) = job {
            job.cancel(Signal::TERM);
            drop(locked);
            self.outlast(&project, &turn.thread, &job)?;
            locked = self.lock(&project)?;
            // A repair that is cut off gives the turn that it continues back, and that was meant too.
            let earlier = turn.origin.continues.map(|id| locked.named::<Turn>(&id)).transpose()?;
            turn = earlier.filter(|earlier| earlier.phase == Phase::Held).map_or_else(|| locked.find(&turn.id), Ok)?;
        }
        match turn.phase {
            Phase::Held => drop(locked.drive(&mut turn, Event::Cancel, &[])?),
            Phase::Draft | Phase::NoChange => {}
            Phase::Running => {
                let error =
                    ApiError::new(ErrorCode::InvalidState, format!("{} was not started by the daemon", turn.id));
                return Err(error.hint("interrupt its `run`, or use `workspace discard`"));
            }
            _ => return Err(wrong_state(&turn, "running or held")),
        }
        Ok(Document::Turn(turn.into()))
    }

    /// Returns once a job that has been told to stop is gone.
    fn outlast(&self, project: &Project, thread: &ThreadName, job: &Arc<Job>) -> Answer<()> {
        let is_gone = || Ok(project.desk.lock().jobs.get(thread).is_none_or(|current| !Arc::ptr_eq(current, job)));
        while !self.bell.wait(GRACE, is_gone)? {
            job.cancel(Signal::KILL);
        }
        Ok(())
    }
}

impl Locked<'_> {
    fn enqueue(&self, message: &Message) -> Answer<()> {
        let mut thread = self.thread(&message.thread)?;
        if thread.queue.waiting().len() >= MOST_QUEUED {
            let error = ApiError::new(
                ErrorCode::Limit,
                format!("thread {} has {MOST_QUEUED} messages waiting", message.thread),
            );
            return Err(error.hint("`neuron-store threads` says what it waits for"));
        }
        thread.queue.on(Post::Sent, message.id);
        thread.provider = Some(message.provider.clone());
        Ok(self.write(Durability::Synced, |edit| {
            message.delivery.iter().for_each(|id| edit.put(id.as_str(), &Delivery(message.id)));
            edit.put_thread(&message.thread, &thread);
            edit.put_message(message);
            Ok(())
        })?)
    }

    fn dequeue(&self, mut message: Message) -> Result<Message> {
        let mut thread = self.thread(&message.thread)?;
        if thread.queue.on(Post::Cancelled, message.id) {
            message.cancelled = true;
            self.write(Durability::Synced, |edit| {
                edit.put_thread(&message.thread, &thread);
                edit.put_message(&message);
                Ok(())
            })?;
        }
        Ok(message)
    }
}

impl Book<'_> {
    /// The turn or message with that id. Without an id, the thread's running or held turn, else its next message.
    fn cancel_target(&self, thread: &ThreadName, id: Option<Id>) -> Answer<Target> {
        let turn = match id {
            Some(Id::Turn(id)) => self.find(&id)?,
            Some(Id::Message(id)) => match self.find::<Message>(&id)? {
                Message { turn: Some(turn), .. } => self.find(&turn)?,
                message => return Ok(Target::Message(message)),
            },
            Some(_) => return Err(usage("only a turn or a message can be cancelled")),
            None => match (self.blocker(thread)?, self.thread(thread)?.queue.waiting().front()) {
                (Some(turn), _) => turn,
                (None, Some(id)) => return Ok(Target::Message(self.named(id)?)),
                (None, None) => {
                    return Err(ApiError::new(ErrorCode::NotFound, format!("thread {thread} has nothing to cancel")));
                }
            },
        };
        Ok(Target::Turn(Box::new(turn)))
    }

    /// The turn, or the last of those that continue it.
    fn last_of_chain(&self, id: TurnId) -> Answer<Turn> {
        let mut turn: Turn = self.find(&id)?;
        while let Some(next) = turn.successor {
            turn = self.named(&next)?;
        }
        Ok(turn)
    }

    fn describe_threads(&self, project: &Project) -> Result<ThreadsDoc> {
        let mut names = BTreeSet::from_iter(View::threads(self.store, self.project)?);
        for record in self.store.descending::<Thread>(self.project, b"") {
            names.extend(String::from_utf8(record?.0).ok().and_then(|name| ThreadName::try_from(name).ok()));
        }
        Ok(ThreadsDoc { threads: self.describe_each(project, names, &self.pending()?)? })
    }

    /// The threads that have work to do, and cannot until the person acts.
    pub fn stuck_threads(&self, project: &Project, pending: &[Turn]) -> Result<Vec<ThreadDoc>> {
        let to_repair = pending.iter().filter(|turn| turn.attendance.wants_repair()).map(|turn| turn.thread.clone());
        let mut threads =
            self.describe_each(project, self.agenda()?.queues.into_iter().chain(to_repair).collect(), pending)?;
        threads.retain(|thread| {
            matches!(thread.state, ThreadState::Stalled | ThreadState::NeedsSender | ThreadState::NeedsChoice)
        });
        Ok(threads)
    }

    fn describe_each(
        &self,
        project: &Project,
        names: BTreeSet<ThreadName>,
        pending: &[Turn],
    ) -> Result<Vec<ThreadDoc>> {
        let describe = |name: ThreadName| {
            let (thread, blocker) =
                (self.thread(&name)?, pending.iter().find(|turn| turn.thread == name && turn.phase.blocks_thread()));
            let state = match thread.queue.next(self.standing(project, &name, blocker)?) {
                Next::Wait(state) => state,
                Next::Run(_) | Next::Repair => ThreadState::Running,
            };
            let queued = thread.queue.waiting().iter().map(|id| self.named::<Message>(id).map(Into::into));
            let failure = project.desk.lock().stalled.get(&name).cloned();
            Ok(ThreadDoc {
                state,
                turn: blocker.map_or_else(|| self.newest_turn(&name), |turn| Ok(Some(turn.clone())))?.map(Into::into),
                queued: queued.collect::<Result<_>>()?,
                provider: thread.provider,
                branch: thread.branch,
                failure,
                name,
            })
        };
        names.into_iter().map(describe).collect()
    }
}
