//! Searches the likely places outside the store for a secret: the project, its git objects, agents' state and shell histories.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use neuron_agents::Profiles;
use neuron_git::Git;
use neuron_model::{Bytes, Cancellation};
use neuron_planner::Secret;
use walkdir::{DirEntry, WalkDir};

use crate::context::Context;
use crate::render::{GitObjects, Remains};

/// Below the home directory.
const SHELL_HISTORIES: [&str; 4] = [".bash_history", ".zsh_history", ".histfile", ".local/share/fish/fish_history"];

struct Search<'a> {
    secret: &'a Secret,
    project: &'a Path,
    /// The directories of objects that have been searched. Linked worktrees share one.
    repositories: BTreeSet<PathBuf>,
    found: Remains,
}

pub fn find(context: &Context, agents: &Profiles, project: &Path, secret: &Secret) -> Remains {
    let home = context.home.as_deref();
    let mut places: BTreeSet<_> = agents.all().values().flat_map(|profile| profile.private_paths(home)).collect();
    places.extend(home.into_iter().flat_map(|home| SHELL_HISTORIES.map(|name| home.join(name))));
    places.retain(|place| !place.starts_with(project));

    let mut search = Search { secret, project, repositories: BTreeSet::new(), found: Remains::default() };
    let private = context.layout.private();
    // Git compresses its objects, so git itself reads them.
    let is_searched =
        |entry: &DirEntry| !entry.path().ends_with(".git/objects") && !private.contains(&entry.path().into());
    for place in [project.to_owned()].into_iter().chain(places) {
        for entry in WalkDir::new(&place).sort_by_file_name().into_iter().filter_entry(is_searched) {
            match entry {
                Ok(entry) => search.look_at(&entry),
                Err(error) if error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound) => {}
                Err(error) => search.found.unreadable.push(search.name(error.path().unwrap_or(&place))),
            }
        }
    }
    search.found
}

impl Search<'_> {
    fn name(&self, path: &Path) -> Bytes {
        path.strip_prefix(self.project).unwrap_or(path).into()
    }

    fn look_at(&mut self, entry: &DirEntry) {
        let (path, secret) = (entry.path(), self.secret);
        if entry.file_name() == ".git"
            && let Some(git) = path.parent().and_then(|dir| Git::at(dir, &Cancellation::default()))
            && self.repositories.insert(git.repository.common_dir.clone())
        {
            match git.objects_where(&|content| secret.is_in_stream(content)) {
                Ok(objects) if objects.is_empty() => {}
                Ok(objects) => self.found.git.push(GitObjects { repository: self.name(path), objects }),
                Err(_) => self.found.unreadable.push(self.name(&path.join("objects"))),
            }
        }
        if entry.file_type().is_file() {
            match File::open(path).and_then(|file| secret.is_in_stream(file)) {
                Ok(false) => {}
                Ok(true) => self.found.files.push(self.name(path)),
                Err(_) => self.found.unreadable.push(self.name(path)),
            }
        }
    }
}
