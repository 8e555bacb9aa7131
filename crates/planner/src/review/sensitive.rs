//! The files that tools run, or take commands from, without being asked.

use neuron_model::RelPath;

/// Files and directories, at any depth, that some tool runs without being asked. A `*` stands for any part of a name.
pub const SENSITIVE: &[&str] = &[
    ".agents/plugins",
    ".agents/skills",
    ".aider.conf.yml",
    ".cargo/config",
    ".cargo/config.toml",
    ".claude-plugin",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/plugins",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".codex",
    ".config/lefthook*",
    ".config/mise",
    ".config/mise*.toml",
    ".cursor/environment.json",
    ".cursor/hooks",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".devcontainer",
    ".devcontainer.json",
    ".dir-locals-2.el",
    ".dir-locals.el",
    ".envrc",
    ".envrc.*",
    ".exrc",
    ".gemini/.env",
    ".gemini/agents",
    ".gemini/commands",
    ".gemini/extensions",
    ".gemini/hooks",
    ".gemini/policies",
    ".gemini/sandbox*",
    ".gemini/settings.json",
    ".gemini/skills",
    ".githooks",
    ".github/hooks",
    ".helix/config.toml",
    ".helix/languages.toml",
    ".husky",
    ".huskyrc*",
    ".idea/startup.xml",
    ".idea/watcherTasks.xml",
    ".lazy.lua",
    ".lefthook*",
    ".lintstagedrc*",
    ".mcp.json",
    ".mise",
    ".mise*.toml",
    ".neuronignore",
    ".nvim.lua",
    ".nvimrc",
    ".opencode",
    ".pre-commit-config.yaml",
    ".pre-commit-config.yml",
    ".rtx*.toml",
    ".tool-versions",
    ".vimrc",
    ".vscode/launch.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".vscode/tasks.json",
    ".zed/debug.json",
    ".zed/settings.json",
    ".zed/tasks.json",
    "*.code-workspace",
    "husky.config.*",
    "lefthook-local.*",
    "lefthook.json*",
    "lefthook.toml",
    "lefthook.yaml",
    "lefthook.yml",
    "lint-staged.config.*",
    "mise.*.toml",
    "mise.toml",
    "mise/conf.d",
    "mise/config*.toml",
    "neuron-store/config.toml",
    "opencode.json",
    "opencode.jsonc",
    "prek.toml",
];

/// Whether `path` is a listed file, or lies in a listed directory.
pub fn is_sensitive(path: &RelPath) -> bool {
    let names: Vec<&[u8]> = path.components().collect();
    SENSITIVE.iter().any(|pattern| match pattern.split_once('/') {
        None => names.iter().any(|name| matches(pattern, name)),
        Some((dir, file)) => names.windows(2).any(|pair| matches(dir, pair[0]) && matches(file, pair[1])),
    })
}

/// Whether `path` has the name of a listed file's directory. A link of that name can stand in for the directory.
pub fn names_sensitive_dir(path: &RelPath) -> bool {
    SENSITIVE.iter().filter_map(|pattern| pattern.split_once('/')).any(|(dir, _)| matches(dir, path.name()))
}

/// Case is ignored, because some filesystems ignore it when the tool opens its file.
fn matches(pattern: &str, name: &[u8]) -> bool {
    let Some((start, end)) = pattern.split_once('*') else { return name.eq_ignore_ascii_case(pattern.as_bytes()) };
    name.len() >= start.len() + end.len()
        && name[..start.len()].eq_ignore_ascii_case(start.as_bytes())
        && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_exactly_these_names() {
        let listed = super::SENSITIVE.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let manual = include_str!("../../../../docs/commands.md").replace('\n', " ");
        assert!(manual.contains(&format!(": {listed}.")), "docs/commands.md should list {listed}");
    }
}
