//! The review reasons that a policy lets pass.

use std::collections::VecDeque;

use neuron_journal::delta_at;
use neuron_model::{Content, Entry, Found, Leaf, Reason, ReasonCode, RelPath, Result, TreeId, Turn};
use neuron_planner::Delta;
use neuron_store_db::Store;
use neuron_worktree::is_metadata_name;

use crate::projects::locked::Locked;

/// The kernel's own limit on the links in one path.
const MOST_LINKS: usize = 40;

/// Takes out of `reasons` those that the turn's policy passes, and adds `many_deletes`. Set-id bits, and a link that leads
/// out of the project, never pass.
pub fn apply_policy(locked: &Locked<'_>, turn: &Turn, deltas: &[Delta], reasons: &mut Vec<Reason>) -> Result<()> {
    let policy = &turn.origin.policy;
    let delta_of = |reason: &Reason| reason.path.as_ref().and_then(|path| delta_at(deltas, path));
    let deletes_file = |reason: &&Reason| {
        reason.code == ReasonCode::Delete && delta_of(reason).is_some_and(|delta| !delta.from.is_dir())
    };
    let deleted = reasons.iter().filter(deletes_file).count() as u64;
    if policy.passes(ReasonCode::Delete) && policy.max_deletes.is_some_and(|most| deleted > most) {
        reasons.push(Reason::general(ReasonCode::ManyDeletes));
    }
    for reason in std::mem::take(reasons) {
        let holds = !policy.passes(reason.code)
            || match (reason.code, delta_of(&reason)) {
                (ReasonCode::Mode, Some(delta)) => adds_set_id_bits(delta),
                (ReasonCode::Symlink, Some(Delta { path, to: Found::Leaf(Leaf::Symlink { target }), .. })) => {
                    leads_out(locked.store(), turn.result, locked.root.path(), path, target)?
                }
                _ => false,
            };
        if holds {
            reasons.push(reason);
        }
    }
    Ok(())
}

fn adds_set_id_bits(delta: &Delta) -> bool {
    let bits = |side: &Found| if let Found::Leaf(leaf) = side { leaf.mode() & 0o6000 } else { 0 };
    bits(&delta.to) & !bits(&delta.from) != 0
}

/// Whether the link at `path` in `manifest` leads out of the project at `root`, or into version-control metadata. A link
/// counts as leading out if that cannot be told.
fn leads_out(store: &Store, manifest: TreeId, root: &std::path::Path, path: &RelPath, target: &[u8]) -> Result<bool> {
    let (mut at, mut ahead, mut target) = (path.parent(), VecDeque::<Vec<u8>>::new(), target.to_vec());
    for _ in 0..MOST_LINKS {
        if target.starts_with(b"/") {
            let absolute = neuron_model::Bytes::from(target);
            let Ok(inside) = absolute.as_path().strip_prefix(root) else { return Ok(true) };
            target = inside.as_os_str().as_encoded_bytes().to_vec();
            at = RelPath::root();
        }
        for name in target.rsplit(|&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b".")) {
            ahead.push_front(name.to_vec());
        }
        target = loop {
            let Some(name) = ahead.pop_front() else { return Ok(false) };
            if (name == b".." && at.is_root()) || is_metadata_name(&name) {
                return Ok(true);
            } else if name == b".." {
                at = at.parent();
                continue;
            }
            match store.entry(manifest, &at.join(&name))? {
                Some(Entry::Symlink { target }) => break target.to_vec(),
                Some(Entry::Dir { .. }) => at = at.join(&name),
                // Nothing is known of what lies here, so a later `..` could lead anywhere.
                _ => return Ok(ahead.iter().any(|name| name == b".." || is_metadata_name(name))),
            }
        };
    }
    Ok(true)
}
