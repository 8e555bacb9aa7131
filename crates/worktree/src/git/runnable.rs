//! The files that a repository's configuration makes git run, or read as further configuration.

use std::fs;
use std::path::{Component, Path, PathBuf};

use neuron_model::Result;

use super::Repository;
use super::config::{Config, expand};

/// The settings whose value is a command line, as a section and its keys. Any subsection counts.
const COMMANDS: [(&str, &[&str]); 8] = [
    ("core", &["fsmonitor", "editor", "pager", "sshCommand", "askPass"]),
    ("credential", &["helper"]),
    ("diff", &["external", "command", "textconv"]),
    ("filter", &["clean", "smudge", "process"]),
    ("gpg", &["program"]),
    ("hook", &["command"]),
    ("merge", &["driver"]),
    ("sequence", &["editor"]),
];

/// How many dangling symbolic links in a row are followed.
const MOST_LINKS: usize = 5;

impl Repository {
    /// The configuration files, the hooks and the programs that settings name, as absolute paths without symbolic links.
    /// A path need not exist. A directory stands for everything in it.
    pub fn runnable_paths(&self, workdir: &Path) -> Result<Vec<PathBuf>> {
        let Config { values, files: mut paths } = self.config()?;

        // An include whose condition is false now may apply after the next `git switch`.
        for name in ["include", "includeIf"] {
            for section in values.sections_by_name(name).into_iter().flatten() {
                let beside = section.meta().path.as_deref().and_then(Path::parent).unwrap_or(workdir);
                let included = section.values("path").into_iter().filter_map(|path| expand(path.into()));
                paths.extend(included.map(|path| beside.join(path)));
            }
        }

        let mut hook_dirs = vec![self.common_dir.join("hooks")];
        hook_dirs.extend(values.path("core.hooksPath").and_then(expand).map(|dir| workdir.join(dir)));
        for dir in hook_dirs {
            // A hook is often a link to a script in the project.
            let hooks = fs::read_dir(&dir).into_iter().flatten().flatten();
            paths.extend(
                hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink())).map(|hook| hook.path()),
            );
            paths.push(dir);
        }

        for (name, keys) in COMMANDS {
            for section in values.sections_by_name(name).into_iter().flatten() {
                for command in keys.iter().flat_map(|key| section.values(key)) {
                    paths.extend(files_named_in(&command, workdir));
                }
            }
        }
        Ok(paths.iter().map(|path| without_links(path)).collect())
    }
}

/// The words of a command line that name a file, or look like the path of one.
fn files_named_in(command: &[u8], workdir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for word in command.split(|b| b.is_ascii_whitespace() || b"!\"';|&<>()".contains(b)) {
        let Some(path) = expand(gix_ref::bstr::BStr::new(word).into()).map(|path| workdir.join(path)) else { continue };
        if path.is_file() || (word.contains(&b'/') && !path.is_dir()) {
            files.push(path);
        }
    }
    files
}

/// Where `path` leads. Unlike `canonicalize`, this also works when the last components do not exist.
pub fn without_links(path: &Path) -> PathBuf {
    follow_links(path, MOST_LINKS)
}

fn follow_links(path: &Path, links_left: usize) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else { return path.to_owned() };
    let mut parent = follow_links(parent, links_left);
    if last == Component::ParentDir {
        parent.pop();
        return parent;
    }
    match fs::read_link(parent.join(last)) {
        Ok(target) if links_left > 0 => follow_links(&parent.join(target), links_left - 1),
        _ => parent.join(last),
    }
}
