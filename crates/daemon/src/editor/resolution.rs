//! Resolutions of conflicts with unsaved text. They hold that text, so they are kept apart from the turn, and only for
//! as long as it waits.

use neuron_model::api::{ApiError, Choice, ErrorCode};
use neuron_model::{BlobId, Bytes, RelPath, Result, TurnId};
use neuron_planner::{Favour, merge_text_favouring};
use neuron_store_db::{Record, Table};
use serde::{Deserialize, Serialize};

use super::sight::text_of;
use crate::Answer;
use crate::book::Book;
use crate::edit::Edit;
use crate::project::Locked;

/// Each file's resolved text, with the hash of the unsaved text that it is for.
#[derive(Default, Serialize, Deserialize)]
pub struct Resolutions(Vec<(RelPath, BlobId, Bytes)>);

impl Record for Resolutions {
    const TABLE: Table = Table::Resolutions;
    type Key = TurnId;
}

/// The person's side of a conflict, when that is in a buffer.
pub struct Unsaved {
    pub text: Vec<u8>,
    /// Stands for this text in this revision of the buffer, on this connection.
    pub seen: BlobId,
}

impl Unsaved {
    pub fn choose(&self, choice: Choice, base: &[u8], theirs: &[u8]) -> Bytes {
        let favouring = |favour| merge_text_favouring([base, &self.text, theirs], favour).into();
        match choice {
            Choice::Mine => favouring(Favour::Ours),
            Choice::Theirs => favouring(Favour::Theirs),
            Choice::Content(bytes) => bytes,
        }
    }
}

impl Book<'_> {
    /// The turn's resolution for unsaved text at `path`, whichever text it was made for.
    pub fn any_resolution(&self, turn: TurnId, path: &RelPath) -> Result<Option<Bytes>> {
        let Resolutions(all) = self.get(&turn)?.unwrap_or_default();
        Ok(all.into_iter().find(|(own, ..)| own == path).map(|(.., text)| text))
    }

    pub fn resolution(&self, turn: TurnId, path: &RelPath, shown: &[u8]) -> Result<Option<Vec<u8>>> {
        let Resolutions(all) = self.get(&turn)?.unwrap_or_default();
        Ok(all.iter().find(|(own, hash, _)| own == path && *hash == BlobId::of(shown)).map(|(.., text)| text.to_vec()))
    }
}

impl Locked<'_> {
    pub fn unsaved(&self, path: &RelPath) -> Answer<Option<Unsaved>> {
        let Some(buffer) = self.dirty(path)? else { return Ok(None) };
        let text = text_of(&buffer).ok_or_else(|| {
            ApiError::new(ErrorCode::InvalidState, format!("{path} has over 2 MiB of unsaved text"))
                .hint("save it first")
        })?;
        let identity = (std::process::id(), self.owner()?, &buffer.revision, BlobId::of(&text));
        Ok(Some(Unsaved { seen: BlobId::of(&serde_json::to_vec(&identity).unwrap_or_default()), text }))
    }
}

impl Edit<'_> {
    pub fn put_resolution(&mut self, turn: TurnId, path: &RelPath, unsaved: &Unsaved, resolved: Bytes) -> Result<()> {
        let Resolutions(mut all) = self.book.get(&turn)?.unwrap_or_default();
        all.retain(|(own, ..)| own != path);
        all.push((path.clone(), BlobId::of(&unsaved.text), resolved));
        self.put(&turn, &Resolutions(all));
        Ok(())
    }
}
