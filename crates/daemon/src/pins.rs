//! Keeping a turn or a snapshot whatever the rules of retention say.

use neuron_model::api::{ApiError, Document, ErrorCode, Pin};
use neuron_model::{Id, Snapshot, Turn};

use crate::Answer;
use crate::book::{Durability, expired};
use crate::service::Service;

impl Service {
    pub fn pin(&self, Pin { place, id, pinned }: Pin) -> Answer<Document> {
        self.with_lock(&place, |locked| match id.parse()? {
            Id::Turn(id) => match (Turn { pinned, ..locked.find(&id)? }) {
                turn if turn.expired && pinned => Err(expired(id)),
                turn => Ok(locked.save(Durability::Synced, &turn).map(|()| Document::Turn(turn.into()))?),
            },
            Id::Snapshot(id) => match (Snapshot { pinned, ..locked.find(&id)? }) {
                snapshot if snapshot.expired && pinned => Err(expired(id)),
                snapshot => {
                    locked.write(Durability::Synced, |edit| {
                        edit.put(&id, &snapshot);
                        Ok(())
                    })?;
                    Ok(Document::Snapshot(snapshot.into()))
                }
            },
            _ => Err(ApiError::new(ErrorCode::Usage, "only a turn or a snapshot can be pinned")),
        })
    }
}
