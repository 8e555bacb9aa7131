//! Which changes a person should see before they land.

mod sensitive;

use std::collections::HashMap;

use neuron_model::{Change, ChangeKind, Content, Found, Leaf, ProjectFiles, Reason, ReasonCode, RelPath, Result};

use crate::review::sensitive::{is_sensitive, names_sensitive_dir};
use crate::text::lines::read_text;
use crate::trees::diff::Delta;

pub use self::sensitive::SENSITIVE;

/// The review reasons that a turn's own changes raise, sorted. A path that is already as the turn left it raises none.
pub fn review(
    content: &impl Content,
    project: &impl ProjectFiles,
    deltas: &[Delta],
    changes: &[Change],
    in_submodule: impl Fn(&RelPath) -> bool,
) -> Result<Vec<Reason>> {
    let mut structural = HashMap::new();
    for change in changes {
        if change.kind == ChangeKind::Delete {
            structural.insert(&change.path, Reason::at(ReasonCode::Delete, &change.path));
        } else if let Some(from) = &change.from {
            let renamed = Reason::at(ReasonCode::Rename, &change.path);
            structural.extend([(from, renamed.clone()), (&change.path, renamed)]);
        }
    }
    let mut reasons = Vec::new();
    for delta in deltas {
        let Delta { path, from, to } = delta;
        if project.look(path)? == *to {
            continue;
        }
        reasons.extend(structural.get(path).cloned());
        let mut raise = |code| reasons.push(Reason::at(code, path));
        match (from, to) {
            (Found::Leaf(Leaf::File { mode: old, .. }), Found::Leaf(Leaf::File { mode: new, .. }))
            | (Found::Leaf(Leaf::Dir { mode: old }), Found::Leaf(Leaf::Dir { mode: new }))
                if old != new =>
            {
                raise(ReasonCode::Mode);
            }
            // A turn cannot use set-id bits itself, and must not hand them out unseen.
            (Found::Absent, Found::Leaf(Leaf::File { mode, .. })) if mode & 0o6000 != 0 => raise(ReasonCode::Mode),
            (Found::Leaf(old), Found::Leaf(new)) if old.is_dir() != new.is_dir() => raise(ReasonCode::Delete),
            _ => {}
        }
        for side in [from, to] {
            match side {
                Found::Leaf(Leaf::Symlink { .. }) => raise(ReasonCode::Symlink),
                &Found::Leaf(Leaf::File { blob, size, .. }) => {
                    let text = read_text(content, blob, size).map_err(|fault| fault.in_file(path))?;
                    if let Err(codes) = text {
                        for code in codes {
                            raise(code);
                        }
                    }
                }
                _ => {}
            }
        }
        if project.has_other_links(path)? {
            raise(ReasonCode::Hardlink);
        }
        let is_link = matches!(to, Found::Leaf(Leaf::Symlink { .. }));
        // A directory matters through what it holds.
        if [from, to].iter().any(|side| matches!(side, Found::Leaf(leaf) if !leaf.is_dir())) {
            if is_sensitive(path) || (is_link && names_sensitive_dir(path)) {
                raise(ReasonCode::Sensitive);
            }
            if path.name() == b".gitmodules" || in_submodule(path) {
                raise(ReasonCode::Submodule);
            }
        }
    }
    reasons.sort();
    reasons.dedup();
    Ok(reasons)
}
