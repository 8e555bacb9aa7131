//! Tests the git that turns run, and the git with which the daemon looks for discarded work and lists commits.

use std::io::ErrorKind;
use std::path::Path;

use neuron_client::Connection;
use neuron_git::{Repository, check_program};

use super::finding::Finding;
use crate::context::Context;
use crate::requirements::install_command;

const CONSEQUENCE: &str = "turns in a git repository are held with git_failed";

pub fn diagnose(context: &Context) -> Finding {
    let found = context.cwd.ancestors().find_map(|dir| Some((dir, Repository::of_checkout(dir)?)));
    let repository = found.as_ref().map(|(_, repository)| repository);

    check_program(Path::new("git"), repository).map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            format!("git is not on PATH, and turns in a git repository need it: {}", install_command(&["git"]))
        }
        _ => format!("{error}; until that is mended, {CONSEQUENCE}"),
    })?;

    // The daemon has the PATH of whichever command started it.
    if let Some((_, daemon)) = Connection::find(&context.layout) {
        let restart = |trouble: String| format!("{trouble}, so {CONSEQUENCE}: neuron-store daemon stop");
        let program = daemon.git.ok_or_else(|| restart("the daemon finds no git".into()))?;
        check_program(program.as_path(), repository)
            .map_err(|error| restart(format!("the daemon runs {program}: {error}")))?;
    }
    if let Some((workdir, repository)) = &found {
        repository.read_excludes(workdir).map_err(|fault| format!("{fault}; no snapshot can be taken until then"))?;
    }
    Ok(())
}
