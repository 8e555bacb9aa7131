//! A project's history as records.

use std::fmt::Display;

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::lifecycle::Queue;
use neuron_model::{
    BranchId, Fault, Id, MessageId, OpId, Operation, Plan, PlanId, ProjectId, RelPath, Result, Snapshot, ThreadName,
    Turn, TurnId,
};
use neuron_store_db::{Batch, Record, Store, Table};
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::edit::Edit;
use crate::project::NO_PROJECT;

/// What waits for the person, kept apart so that finding it does not cost the length of the history.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agenda {
    pub pending: Vec<TurnId>,
    pub recovery: Vec<OpId>,
    pub rescued: Vec<OpId>,
    /// The threads that have messages waiting.
    pub queues: Vec<ThreadName>,
    /// The number of the latest event.
    pub events: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    /// The undo stack has this many cells.
    pub depth: u64,
    /// Cells below this can be undone, the others redone.
    pub cursor: u64,
    /// Grows with every operation on the thread.
    pub version: u64,
    /// Scratch that rejected turns wrote, to be dropped before the next turn.
    pub unwanted: Vec<RelPath>,
    /// Its newest turn, unless that was forgotten or began before this was recorded.
    pub latest: Option<TurnId>,
    /// That of its newest message.
    pub provider: Option<String>,
    pub queue: Queue,
    pub branch: BranchId,
    /// How many branches it has besides its first.
    pub forks: u64,
    /// It moved to a branch that the files did not match, and nobody has said which is to count.
    pub undecided: bool,
}

/// The message that a delivery id was first used for.
#[derive(Serialize, Deserialize)]
pub struct Delivery(pub MessageId);

/// A cell of an undo stack: the operation that last moved it. Undo and redo both take that operation back.
#[derive(Serialize, Deserialize)]
pub struct Cell(pub OpId);

/// What an idempotency key was first used for.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub plan: PlanId,
    pub operation: OpId,
}

macro_rules! records {
    ($($type:ty => $table:ident,)*) => {$(
        impl Record for $type {
            const TABLE: Table = Table::$table;
            type Key = str;
        }
    )*};
}

records! {
    Agenda => Agendas,
    Thread => Threads,
    Cell => Stacks,
    Claim => Keys,
    Delivery => Deliveries,
}

pub fn cell_key(thread: &ThreadName, index: u64) -> String {
    format!("{}\0{index:016x}", thread.as_str())
}

#[derive(Clone, Copy)]
pub struct Book<'a> {
    pub store: &'a Store,
    pub project: ProjectId,
}

impl Book<'_> {
    pub fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>> {
        self.store.get(self.project, key)
    }

    /// A record that a person asked for by its id.
    pub fn find<R: Record<Key: Display>>(&self, id: &R::Key) -> Answer<R> {
        self.get(id)?.ok_or_else(|| not_found(id))
    }

    /// As [`Self::find`], for whoever is going to use its content.
    pub fn restorable<R: Perishable>(&self, id: &R::Key) -> Answer<R> {
        Some(self.find::<R>(id)?).filter(|record| !record.is_expired()).ok_or_else(|| expired(id))
    }

    /// A record that another one names.
    pub fn named<R: Record<Key: Display>>(&self, id: &R::Key) -> Result<R> {
        self.get(id)?.ok_or_else(|| Fault::BadRecord(format!("{} is missing", id.to_string().escape_debug())))
    }

    /// Newest first.
    pub fn all<R: Record>(&self) -> impl Iterator<Item = Result<R>> + use<'_, R> {
        self.store.newest(self.project)
    }

    /// The number in the newest id of a kind; 0 if there is none.
    pub fn last_number<R: Record>(&self) -> Result<u64> {
        let key = self.store.last_key::<R>(self.project)?;
        Ok(key.and_then(|key| key.try_into().ok()).map_or(0, u64::from_be_bytes))
    }

    pub fn agenda(&self) -> Result<Agenda> {
        self.get("").map(Option::unwrap_or_default)
    }

    pub fn thread(&self, name: &ThreadName) -> Result<Thread> {
        self.get(name.as_str()).map(Option::unwrap_or_default)
    }

    /// Oldest first.
    pub fn pending(&self) -> Result<Vec<Turn>> {
        self.agenda()?.pending.iter().map(|id| self.named(id)).collect()
    }

    /// The turn that keeps `thread` from starting another.
    pub fn blocker(&self, thread: &ThreadName) -> Result<Option<Turn>> {
        Ok(self.pending()?.into_iter().find(|turn| turn.thread == *thread && turn.phase.blocks_thread()))
    }

    pub fn newest_turn(&self, name: &ThreadName) -> Result<Option<Turn>> {
        let noted = self.thread(name)?.latest.map(|id| self.get::<Turn>(&id)).transpose()?.flatten();
        noted
            .map(Ok)
            .into_iter()
            .chain(self.all::<Turn>())
            .find(|turn| !turn.as_ref().is_ok_and(|turn| turn.thread != *name))
            .transpose()
    }

    /// By its hash, or enough of the start of it.
    pub fn plan(&self, text: &str) -> Answer<Plan> {
        let Ok(Id::Plan(prefix)) = text.parse() else { return Err(not_found(text.escape_debug())) };
        let mut plans = self.store.descending::<Plan>(self.project, &prefix);
        match (plans.next(), plans.next()) {
            (Some(only), None) => Ok(only?.1),
            (None, _) => Err(not_found(text)),
            _ => Err(ApiError::new(ErrorCode::Usage, format!("more than one plan starts with {text}"))),
        }
    }

    pub fn refuse_if_torn(&self) -> Answer<()> {
        let Some(id) = self.agenda()?.recovery.pop() else { return Ok(()) };
        let error = ApiError::new(
            ErrorCode::RecoveryRequired,
            format!("{id} was interrupted, and the project is partly written"),
        );
        Err(error.hint(format!("run `neuron-store finish {id}` or `neuron-store rollback {id}`")))
    }

    /// Adds changes to `batch`, keeping the agenda in step with them.
    pub fn edit(&self, batch: &mut Batch, change: impl FnOnce(&mut Edit<'_>) -> Result<()>) -> Result<()> {
        if self.project == NO_PROJECT {
            return Err(Fault::BadRecord("a record was to be written for a directory that is no project".into()));
        }
        let before = self.agenda()?;
        let mut edit = Edit { book: *self, batch, agenda: before.clone() };
        change(&mut edit)?;
        if edit.agenda != before {
            edit.batch.put(self.project, "", &edit.agenda);
        }
        Ok(())
    }

    /// As [`Self::edit`], in a batch of its own.
    pub fn write(&self, durability: Durability, change: impl FnOnce(&mut Edit<'_>) -> Result<()>) -> Result<()> {
        let mut batch = Batch::default();
        self.edit(&mut batch, change)?;
        match durability {
            Durability::Synced => self.store.commit(batch),
            Durability::Lazy => self.store.commit_lazily(batch),
        }
    }

    pub fn save(&self, durability: Durability, turn: &Turn) -> Result<()> {
        self.write(durability, |edit| {
            edit.put_turn(turn);
            Ok(())
        })
    }
}

#[derive(Clone, Copy)]
pub enum Durability {
    Synced,
    /// For what nobody has been promised, or what a synced write is about to follow.
    Lazy,
}

pub fn expired(id: impl Display) -> ApiError {
    ApiError::new(ErrorCode::Expired, format!("the content of {id} has expired"))
        .hint("`neuron-store pin` keeps a turn or snapshot for good")
}

/// A record that outlasts its content.
pub trait Perishable: Record<Key: Display> {
    fn is_expired(&self) -> bool;
}

macro_rules! perishable {
    ($($type:ty),*) => {$(
        impl Perishable for $type {
            fn is_expired(&self) -> bool {
                self.expired
            }
        }
    )*};
}

perishable!(Turn, Operation, Snapshot, Plan);

fn not_found(id: impl Display) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("this project has no {id}"))
        .hint("`neuron-store log` lists what there is")
}
