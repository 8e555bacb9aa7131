//! Keeps the paths in git's environment variables usable in a turn. Git sets some of them for its hooks.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::Boundary;

pub const INDEX_VARIABLE: &str = "GIT_INDEX_FILE";
const INDEX_DIRECTORY: &str = "/run/neuron-store/git";
/// Where the turn's first process finds the index that it is to copy.
const ORIGINAL_INDEX: &str = "/run/neuron-store/git/original";
const COPIED_INDEX: &str = "/run/neuron-store/git/index";

/// Each of these variables names one file or directory.
const PATH_VARIABLES: [&str; 12] = [
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_DIR",
    "GIT_EXEC_PATH",
    "GIT_GRAFT_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_TEMPLATE_DIR",
    "GIT_WORK_TREE",
];
const LIST_VARIABLE: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES";

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The absolute paths that git in the turn must be able to read, apart from the index.
pub fn named_paths(boundary: &Boundary) -> Vec<PathBuf> {
    let listed = variable(LIST_VARIABLE).map(|list| env::split_paths(&list).collect::<Vec<_>>()).unwrap_or_default();
    PATH_VARIABLES.into_iter().filter_map(variable).chain(listed).map(|path| boundary.cwd.join(path)).collect()
}

/// Sets the variables whose paths are different in the turn.
pub fn redirect_variables(boundary: &Boundary, arguments: &mut Arguments) -> io::Result<()> {
    for name in PATH_VARIABLES {
        if let Some(path) = variable(name) {
            redirect_into_view(boundary, name, &boundary.cwd.join(path), arguments);
        }
    }
    let Some(index) = variable(INDEX_VARIABLE) else { return Ok(()) };
    let index = top_of_work_tree(&boundary.cwd).join(index);
    if is_repositorys_own(boundary, &index) {
        redirect_into_view(boundary, INDEX_VARIABLE, &index, arguments);
        return Ok(());
    }
    replace_index(&index, arguments).map_err(|error| unreadable_index(&index, &error))
}

/// When the view has a path of its own, a path in the project would lead git to the read-only original.
fn redirect_into_view(boundary: &Boundary, name: &str, path: &Path, arguments: &mut Arguments) {
    if boundary.separate_path
        && let Ok(real) = path.canonicalize()
    {
        let moved = real.strip_prefix(&boundary.project).map(|rest| boundary.workdir().join(rest));
        arguments.add("--setenv", [Path::new(name), moved.as_deref().unwrap_or(&real)]);
    }
}

/// The directory from which git resolves a relative path to the index.
fn top_of_work_tree(cwd: &Path) -> PathBuf {
    if let Some(named) = variable("GIT_WORK_TREE") {
        cwd.join(named)
    } else if variable("GIT_DIR").is_some() {
        cwd.to_owned()
    } else {
        cwd.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(cwd).to_owned()
    }
}

/// Whether `index` is the ordinary index of a repository that the turn already has copy-on-write.
fn is_repositorys_own(boundary: &Boundary, index: &Path) -> bool {
    let Ok(index) = index.canonicalize() else { return false };
    let mut in_view = boundary.borrowed.iter().map(|(host, _)| host).chain([&boundary.project]);
    index.ends_with("index") && index.with_file_name("HEAD").exists() && in_view.any(|dir| index.starts_with(dir))
}

/// Arranges for the turn to use a copy of the index. The view leaves out lock files, which `git commit` uses as the index for its
/// hooks, and an index in any other place may be hidden or read-only.
fn replace_index(index: &Path, arguments: &mut Arguments) -> io::Result<()> {
    match index.metadata() {
        Ok(found) if found.is_file() => arguments.add("--ro-bind", [&index.canonicalize()?, Path::new(ORIGINAL_INDEX)]),
        Ok(_) => return Err(io::Error::other("it is not a file")),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        // The commit is over, as it is when a hook has queued a message. The repository's own index holds the result.
        Err(_) if index.extension().is_some_and(|extension| extension == "lock") => {
            arguments.add("--unsetenv", [Path::new(INDEX_VARIABLE)]);
            return Ok(());
        }
        // Git takes a missing index for an empty one.
        Err(_) => arguments.add("--dir", [Path::new(INDEX_DIRECTORY)]),
    }
    arguments.add("--setenv", [Path::new(INDEX_VARIABLE), Path::new(COPIED_INDEX)]);
    Ok(())
}

/// Makes the copy that [`redirect_variables`] has arranged for, if any. The turn's first process calls this.
pub fn copy_index() -> io::Result<()> {
    if Path::new(ORIGINAL_INDEX).exists() { copy(ORIGINAL_INDEX.as_ref(), COPIED_INDEX.as_ref()) } else { Ok(()) }
}

fn copy(original: &Path, to: &Path) -> io::Result<()> {
    let copy = || {
        let (mut original, mut copy) = (File::open(original)?, File::create_new(to)?);
        io::copy(&mut original, &mut copy)?;
        // Git reads a file again if it is as new as the index. With a later time, it could overlook an edit.
        copy.set_modified(original.metadata()?.modified()?)
    };
    copy().map_err(|error| io::Error::new(error.kind(), format!("cannot copy the index in {INDEX_VARIABLE}: {error}")))
}

/// The index that a turn without mounts is to use, if its variable cannot simply follow the project. A copy is made at `place`.
pub fn index_without_mounts(boundary: &Boundary, place: &Path) -> io::Result<Option<PathBuf>> {
    let Some(mut index) = variable(INDEX_VARIABLE).map(|index| top_of_work_tree(&boundary.cwd).join(index)) else {
        return Ok(None);
    };
    if is_repositorys_own(boundary, &index) {
        return Ok(None);
    }
    if matches!(index.try_exists(), Ok(false)) && index.extension().is_some_and(|extension| extension == "lock") {
        // The commit is over, and the repository's own index holds the result.
        index.set_file_name("index");
    }
    match index.metadata() {
        Ok(found) if found.is_file() => copy(&index, place)?,
        Ok(_) => return Err(unreadable_index(&index, &io::Error::other("it is not a file"))),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(unreadable_index(&index, &error)),
        // Git takes a missing index for an empty one.
        Err(_) => {}
    }
    Ok(Some(place.to_owned()))
}

fn unreadable_index(index: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot read {}, which {INDEX_VARIABLE} names: {error}", index.display()))
}
