//! Decides what a collection gives up next to meet `max_size`.
//!
//! History cannot be made again and scratch can. So history goes only while it alone is over the budget, and scratch
//! makes up the rest.

use neuron_model::Time;

/// What is older than these goes, whatever the other rules of retention say.
#[derive(Clone, Copy)]
pub struct Cutoffs {
    pub history: Time,
    /// Compared with when a thread's latest turn began.
    pub scratch: Time,
}

/// What one round of a collection found.
#[derive(Default)]
pub struct Round {
    /// How many records expired.
    pub expired: u64,
    /// The room that nothing needs.
    pub dead_bytes: u64,
    /// The room that views take, with their small files in packs.
    pub scratch_bytes: u64,
    /// When each record was made that could still be given up.
    pub optional_records: Vec<Time>,
    /// When each thread was last used whose scratch could still be given up.
    pub optional_scratch: Vec<Time>,
}

/// The cutoff that gives up the oldest quarter of the `times` that `cutoff` still keeps.
fn past_oldest_quarter(mut times: Vec<Time>, cutoff: Time) -> Option<Time> {
    times.retain(|&time| time >= cutoff);
    times.sort();
    times.get(times.len() / 4).map(|time| Time(time.0 + 1))
}

impl Cutoffs {
    pub const NONE: Self = Self { history: Time(i64::MIN), scratch: Time(i64::MIN) };

    /// The cutoffs for another round, if the store is `excess` bytes over its budget and anything more may go.
    pub fn tightened(self, round: Round, excess: u64) -> Option<Self> {
        if excess > round.scratch_bytes
            && let Some(history) = past_oldest_quarter(round.optional_records, self.history)
        {
            Some(Self { history, ..self })
        } else if excess > 0 {
            past_oldest_quarter(round.optional_scratch, self.scratch).map(|scratch| Self { scratch, ..self })
        } else {
            None
        }
    }
}
