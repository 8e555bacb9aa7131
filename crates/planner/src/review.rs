//! Which changes a person should see before they land.

use std::collections::HashMap;

use neuron_model::{Change, ChangeKind, Content, Found, Leaf, Present, Reason, ReasonCode, RelPath, Result};

use crate::Delta;
use crate::text::read_text;

/// Files and directories, at any depth, that some tool runs without being asked.
pub const SENSITIVE: &[&str] = &[
    ".aider.conf.yml",
    ".cargo/config",
    ".cargo/config.toml",
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".devcontainer",
    ".devcontainer.json",
    ".dir-locals.el",
    ".envrc",
    ".exrc",
    ".gemini/settings.json",
    ".githooks",
    ".husky",
    ".lazy.lua",
    ".mcp.json",
    ".mise.toml",
    ".neuronignore",
    ".nvim.lua",
    ".nvimrc",
    ".opencode",
    ".pre-commit-config.yaml",
    ".vscode/launch.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".vscode/tasks.json",
    ".zed/settings.json",
    ".zed/tasks.json",
    "lefthook.yml",
    "mise.toml",
    "neuron-store/config.toml",
    "opencode.json",
];

/// The review reasons that a turn's own changes raise, sorted. A path that is already as the turn left it raises none.
pub fn review(
    content: &impl Content,
    present: &impl Present,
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
        if present.look(path)? == *to {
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
                    text.err().into_iter().flatten().for_each(&mut raise);
                }
                _ => {}
            }
        }
        if present.has_other_links(path)? {
            raise(ReasonCode::Hardlink);
        }
        // A directory matters through what it holds.
        if [from, to].iter().any(|side| matches!(side, Found::Leaf(leaf) if !leaf.is_dir())) {
            if is_sensitive(path, matches!(to, Found::Leaf(Leaf::Symlink { .. }))) {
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

/// A link can stand in for a listed file's directory, so it is sensitive under that directory's name too.
fn is_sensitive(path: &RelPath, is_link: bool) -> bool {
    let names: Vec<&[u8]> = path.components().collect();
    SENSITIVE.iter().any(|pattern| match pattern.split_once('/') {
        None => names.contains(&pattern.as_bytes()),
        Some((dir, name)) => {
            names.windows(2).any(|pair| pair == [dir.as_bytes(), name.as_bytes()])
                || (is_link && path.name() == dir.as_bytes())
        }
    })
}
