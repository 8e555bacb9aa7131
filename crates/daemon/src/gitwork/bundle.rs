//! Exports a turn's commits as a git bundle.

use std::path::Path;

use neuron_model::api::{ApiError, Bundle, ErrorCode};
use neuron_model::{At, Turn};

use super::kept::describe;
use super::replica::Replica;
use crate::Answer;
use crate::dispatch::Call;
use crate::service::Service;

impl Service {
    pub fn bundle(&self, Bundle { place, turn, repository }: Bundle, call: &Call) -> Answer<()> {
        let (project, book) = self.read(&place)?;
        let wanted = repository.map(|typed| project.relative(&place, &typed)).transpose()?;
        let mut kept = book.restorable::<Turn>(&turn)?.git;
        kept.retain(|kept| wanted.as_ref().is_none_or(|dir| *dir == kept.work.repository));
        for kept in kept.iter_mut().filter(|kept| kept.undescribed_since.is_some()) {
            let replica = Replica::new(book.store, kept.metadata, kept.objects.as_ref(), &call.progress.cancellation)?;
            let dir = project.path.join(kept.work.repository.as_path());
            describe(book.store, &replica, kept)?.at("list the turn's commits in", dir)?;
        }
        kept.retain(|kept| !kept.work.commits.is_empty());
        let chosen = match &kept[..] {
            [] => return Err(ApiError::new(ErrorCode::NotFound, format!("{turn} made no git commits there"))),
            [only] => only,
            several => several.iter().find(|kept| kept.work.repository.is_root()).ok_or_else(|| {
                let error = ApiError::new(ErrorCode::Usage, format!("{turn} made commits in several repositories"));
                error
                    .hint("choose one with --repository")
                    .paths(several.iter().map(|kept| kept.work.repository.clone()).collect())
            })?,
        };
        let replica = Replica::new(book.store, chosen.metadata, chosen.objects.as_ref(), &call.progress.cancellation)?;
        let mut bundle = replica.bundle(&chosen.work.refs, &chosen.known, Path::new("turn.bundle"))?;
        call.stream(|out| std::io::copy(&mut bundle, out).map(drop))
    }
}
