//! Looks up a turn's conflicts, in order to show them.

use neuron_model::api::{ConflictDoc, FindProject, ListConflicts, Place, ReadConflict, TurnDoc};
use neuron_model::{ReasonCode, RelPath, TurnId};

use crate::Answer;
use crate::client::Client;
use crate::render::{Conflicts, Extent};

/// The place at the project's top, for which a path of a reply means the same in a request.
pub fn top(client: &mut Client, place: &Place) -> Answer<Place> {
    Ok(Place { cwd: client.call(FindProject { place: place.clone(), project: None })?.path, ..place.clone() })
}

/// `None` for a conflict that has no text to show, as with a directory or a huge file.
pub fn read_file(client: &mut Client, top: &Place, turn: TurnId, path: &RelPath) -> Option<ConflictDoc> {
    client.call(ReadConflict { place: top.clone(), turn, path: path.as_bytes().into() }).ok()
}

/// The turn's conflicts with the project as it is now, with the text of as many as `extent` shows.
pub fn read(client: &mut Client, place: &Place, turn: TurnId, extent: Extent) -> Answer<Conflicts> {
    let (list, top) = (client.call(ListConflicts { place: place.clone(), turn })?, top(client, place)?);
    let files = list.paths.iter().take(extent.files).filter_map(|path| read_file(client, &top, turn, path)).collect();
    Ok(Conflicts { turn: Some(turn), list, files, extent })
}

pub fn is_conflicted(turn: &TurnDoc) -> bool {
    turn.reasons.iter().any(|reason| reason.code == ReasonCode::Conflict && reason.path.is_some())
}

/// The conflicts for the summary of a turn that has just been merged. The summary names them in any case, so a failure to read
/// them is no error.
pub fn for_summary(client: &mut Client, place: &Place, turn: &TurnDoc) -> Conflicts {
    is_conflicted(turn).then(|| read(client, place, turn.id, Extent::SUMMARY).ok()).flatten().unwrap_or_default()
}
