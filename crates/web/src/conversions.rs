//! Keeps the newest PDFs that were made from office documents.

use std::collections::VecDeque;

use axum::body::Bytes;
use neuron_model::BlobId;
use parking_lot::Mutex;

use crate::Answer;

/// How many PDFs are kept in memory.
const KEPT: usize = 4;

/// The newest PDFs, each with its document's hash. The lock is held during a conversion, so that one runs at a time.
#[derive(Default)]
pub struct Conversions(Mutex<VecDeque<(BlobId, Bytes)>>);

impl Conversions {
    pub fn get_or_make(&self, document: BlobId, convert: impl FnOnce() -> Answer<Bytes>) -> Answer<Bytes> {
        let mut kept = self.0.lock();
        if let Some((_, pdf)) = kept.iter().find(|(hash, _)| *hash == document) {
            return Ok(pdf.clone());
        }
        let pdf = convert()?;
        kept.push_front((document, pdf.clone()));
        kept.truncate(KEPT);
        Ok(pdf)
    }
}
