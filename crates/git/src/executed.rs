//! The files that a repository's configuration makes git run, or read as further configuration.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_model::Result;
use neuron_paths::resolve_links;

use crate::config::{Config, expand};
use crate::repository::Repository;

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

impl Repository {
    /// The configuration files, the hooks and the programs that settings name, as absolute paths without symbolic links.
    /// A path need not exist. A directory stands for everything in it.
    pub fn runnable_paths(&self, workdir: &Path) -> Result<Vec<PathBuf>> {
        self.runnable_paths_avoiding(workdir, &[])
    }

    /// As [`Self::runnable_paths`], and looks for no hook, program or link in the directories of `as_written`. The
    /// daemon passes the mounts that it serves.
    pub fn runnable_paths_avoiding(&self, workdir: &Path, as_written: &[PathBuf]) -> Result<Vec<PathBuf>> {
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
            if !leads_into(&dir, as_written) {
                let hooks = fs::read_dir(&dir).into_iter().flatten().flatten();
                let links = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
                paths.extend(links.map(|hook| hook.path()));
            }
            paths.push(dir);
        }

        for (name, keys) in COMMANDS {
            for section in values.sections_by_name(name).into_iter().flatten() {
                for command in keys.iter().flat_map(|key| section.values(key)) {
                    paths.extend(files_named_in(&command, workdir, as_written));
                }
            }
        }
        Ok(paths.iter().map(|path| resolve_links(path, as_written)).collect())
    }
}

/// The words of a command line that name a file, or look like the path of one.
fn files_named_in(command: &[u8], workdir: &Path, as_written: &[PathBuf]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for word in command.split(|b| b.is_ascii_whitespace() || b"!\"';|&<>()".contains(b)) {
        let Some(path) = expand(gix_ref::bstr::BStr::new(word).into()).map(|path| workdir.join(path)) else { continue };
        let metadata = if leads_into(&path, as_written) { None } else { path.metadata().ok() };
        let is_file = metadata.as_ref().is_some_and(fs::Metadata::is_file);
        let is_dir = metadata.as_ref().is_some_and(fs::Metadata::is_dir);
        if is_file || (word.contains(&b'/') && !is_dir) {
            files.push(path);
        }
    }
    files
}

fn leads_into(path: &Path, dirs: &[PathBuf]) -> bool {
    let resolved = resolve_links(path, dirs);
    dirs.iter().any(|dir| resolved.starts_with(dir))
}

/// The released form of [`resolve_links`]. It looks up every name, so the daemon must not call it.
pub fn without_links(path: &Path) -> PathBuf {
    resolve_links(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &[])
}
