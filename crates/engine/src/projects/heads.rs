//! Where HEAD is in the project's repositories, for the holder of the project's lock.
//!
//! Only the git program can read the reftable format, and it must not run under the lock. So a question that needs it is
//! noted here. Whoever asked it has git answer with the lock released, and then begins again.

use std::io;

use neuron_git::{Position, Repository};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Heads(Mutex<State>);

#[derive(Default)]
struct State {
    unasked: Vec<Repository>,
    answers: Vec<(Repository, Result<Position, String>)>,
}

impl Heads {
    /// This fails if git has to be asked first, and [`Self::is_complete`] then says no.
    pub fn position(&self, repository: &Repository) -> io::Result<Position> {
        if let Some(position) = repository.position_without_git()? {
            return Ok(position);
        }
        let mut state = self.0.lock();
        // If a ref has moved since git answered, it could as well have moved a moment later.
        if let Some((_, answer)) = state.answers.iter().find(|(asked, _)| asked == repository) {
            return answer.clone().map_err(io::Error::other);
        }
        if !state.unasked.contains(repository) {
            state.unasked.push(repository.clone());
        }
        Err(io::Error::other("git has not been asked where HEAD is"))
    }

    /// Whether every question so far has had an answer.
    pub fn is_complete(&self) -> bool {
        self.0.lock().unasked.is_empty()
    }

    /// Runs git for the questions that have had no answer. The caller does not hold the project's lock.
    pub fn ask_git(&mut self) {
        let State { unasked, answers } = self.0.get_mut();
        for repository in unasked.drain(..) {
            let answer = repository.position().map_err(|error| error.to_string());
            answers.push((repository, answer));
        }
    }
}
