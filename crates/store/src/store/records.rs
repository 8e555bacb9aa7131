//! Reads typed records from the index.

use neuron_model::{ProjectId, Result};
use rocksdb::IteratorMode;

use super::Store;
use crate::index::database::index_fault;
use crate::index::records::{OWN_KEY, Record, decode, full_key, within};

impl Store {
    pub fn get<R: Record>(&self, project: ProjectId, key: &R::Key) -> Result<Option<R>> {
        let value = self.db.get_pinned(full_key(R::TABLE, project, key)).map_err(index_fault)?;
        value.map(|bytes| decode(&bytes)).transpose()
    }

    /// The records whose keys start with `prefix`, greatest key first, each with its key.
    pub fn descending<R: Record>(
        &self,
        project: ProjectId,
        prefix: &[u8],
    ) -> impl Iterator<Item = Result<(Vec<u8>, R)>> + use<'_, R> {
        self.db.iterator_opt(IteratorMode::End, within(R::TABLE, project, prefix)).map(|item| {
            let (key, value) = item.map_err(index_fault)?;
            Ok((key[OWN_KEY..].to_vec(), decode(&value)?))
        })
    }

    /// The greatest key of a project's records of one kind.
    pub fn last_key<R: Record>(&self, project: ProjectId) -> Result<Option<Vec<u8>>> {
        let mut cursor = self.db.raw_iterator_opt(within(R::TABLE, project, b""));
        cursor.seek_to_last();
        cursor.status().map_err(index_fault)?;
        Ok(cursor.key().map(|key| key[OWN_KEY..].to_vec()))
    }

    /// All of a project's records of one kind, newest first.
    pub fn newest<R: Record>(&self, project: ProjectId) -> impl Iterator<Item = Result<R>> + use<'_, R> {
        self.descending(project, b"").map(|item| item.map(|(_, record)| record))
    }
}
