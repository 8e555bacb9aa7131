//! Prepares a run without mounts, and builds the command that starts its first process.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};

use super::access::{Access, Rules};
use super::run_directory::RunDirectory;
use super::stand_ins::{Change, Changes, StandIns, make_database_logs};
use super::variables::Moves;
use crate::error::SandboxError;
use crate::mounts::boundary::{Boundary, INIT_PATH};
use crate::mounts::extras::{Extras, PROGRAM_PATH, path_with};
use crate::mounts::git;
use crate::mounts::private::PrivateDirectories;
use crate::protocol::startup::{OFFLINE, ONLINE, RUN_VARIABLE, SUPERVISOR_ARGUMENT};

const DEVICES: [&str; 9] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

/// What a run without mounts needs besides its boundary.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub directory: &'a RunDirectory,
    /// Further paths that the turn must not read. The borrowed directories' stand-ins lack them, but their originals do not.
    pub left_out: &'a [PathBuf],
}

pub struct Prepared {
    stand_ins: StandIns,
    ruleset: OwnedFd,
    /// The first process's arguments that follow its descriptors, up to the command.
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    /// The project alone. A program that is named by a path in it is taken from the workspace.
    project: Moves,
    cwd: PathBuf,
}

/// What is known while a run is prepared.
struct Plan<'a> {
    boundary: &'a Boundary,
    extras: &'a Extras,
    run: &'a RunDirectory,
    /// Every path that the turn must not read.
    hidden: Vec<PathBuf>,
}

impl Prepared {
    pub fn new(boundary: &Boundary, extras: &Extras, options: Options<'_>) -> Result<Self, SandboxError> {
        let run = options.directory;
        run.clear()?;
        let hidden = boundary.hidden.iter().chain(options.left_out).cloned().collect();
        let plan = Plan { boundary, extras, run, hidden };
        let (stand_ins, moves) = plan.make_files()?;
        let rules = plan.rules(&stand_ins)?;
        let mut granted = rules.ruleset(boundary.no_net)?;
        // A program may open its standard streams again, as `/dev/stdout`.
        for stream in [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()] {
            let is_file =
                fstat(stream).is_ok_and(|found| FileType::from_raw_mode(found.st_mode) == FileType::RegularFile);
            let is_written = fcntl_getfl(stream).is_ok_and(|flags| flags.intersects(OFlags::WRONLY | OFlags::RDWR));
            if is_file {
                // A file in memory takes no rule, and needs none.
                let _ = granted.add(stream, if is_written { Access::Write } else { Access::Read });
            }
        }
        let mut arguments = vec![run.path().into(), if boundary.no_net { OFFLINE } else { ONLINE }.into()];
        arguments.extend(
            rules.writable().filter(|path| !path.starts_with("/dev") || path.starts_with("/dev/shm")).map(Into::into),
        );
        arguments.push("--".into());
        let project = Moves(vec![(boundary.project.clone(), boundary.view.clone())]);
        let cwd = project.of_path(&boundary.cwd).unwrap_or_else(|| boundary.view.clone());
        let mut environment = plan.environment(&moves, &project)?;
        environment.push(("PWD".into(), cwd.clone().into()));
        Ok(Self { stand_ins, ruleset: granted.into_descriptor()?, arguments, environment, project, cwd })
    }

    /// `descriptors` names those that the first process inherits. The one that this returns must stay open until the process
    /// has started.
    pub fn command(&self, descriptors: &str, words: &[OsString]) -> io::Result<(Command, Vec<OwnedFd>)> {
        // A plain duplicate stays open across `exec`.
        let ruleset = rustix::io::dup(&self.ruleset)?;
        let mut command = Command::new(env::current_exe()?);
        // Servers outside know a turn's processes by this name of their ancestor's.
        command.arg0(INIT_PATH).arg(SUPERVISOR_ARGUMENT).arg(format!("{descriptors},{}", ruleset.as_raw_fd()));
        command.args(&self.arguments).current_dir(&self.cwd).envs(self.environment.iter().cloned());
        command.args(
            words.iter().map(|word| self.project.of_path(word.as_ref()).map_or_else(|| word.clone(), Into::into)),
        );
        Ok((command, vec![ruleset]))
    }

    /// Call this once the run's last process has ended. Returns the names of the files that the run made, and that are lost.
    pub fn finish(self) -> Vec<OsString> {
        self.stand_ins.write_back()
    }
}

impl Plan<'_> {
    fn stand_in_of(&self, host: &Path) -> Option<&PathBuf> {
        self.boundary.borrowed.iter().find(|(own, _)| own == host).map(|(_, stand_in)| stand_in)
    }

    /// Whether an allowed directory holds something that the turn must not write.
    fn is_guarded(&self, dir: &Path) -> bool {
        self.extras.read_only.iter().chain(&self.hidden).any(|path| path.starts_with(dir))
    }

    fn changes(&self) -> Changes {
        let Boundary { borrowed, allowed, project, view, .. } = self.boundary;
        let mut changes = Changes::new();
        changes.extend(borrowed.iter().map(|(host, stand_in)| (host.clone(), Change::Writable(stand_in.clone()))));
        changes.extend(allowed.iter().map(|path| (path.clone(), Change::Writable(path.clone()))));
        changes.extend(self.extras.read_only.iter().map(|path| (path.clone(), Change::ReadOnly)));
        changes.extend(self.hidden.iter().map(|path| (path.clone(), Change::Absent)));
        changes.extend(self.extras.files.iter().map(|(path, text)| (path.clone(), Change::Text(text.clone()))));
        changes.retain(|path, _| !path.starts_with(project));
        changes.insert(project.clone(), Change::Writable(view.clone()));
        changes
    }

    /// Fills the run's directory. Returns the stand-ins that it has, and where the person's directories are found.
    fn make_files(&self) -> io::Result<(StandIns, Moves)> {
        let (Boundary { project, view, home, borrowed, allowed, .. }, run) = (self.boundary, self.run.path());
        let program = self.run.locate(PROGRAM_PATH.as_ref());
        for dir in [program.parent().unwrap_or(run), &run.join("runtime")] {
            fs::create_dir(dir)?;
        }
        symlink(env::current_exe()?, &program)?;
        let tmp = Path::new("/tmp").canonicalize().unwrap_or_default();
        match self.stand_in_of(&tmp) {
            Some(stand_in) => symlink(stand_in, run.join("tmp"))?,
            None => fs::create_dir(run.join("tmp"))?,
        }

        let mut tops: Vec<&PathBuf> = home.iter().filter(|home| home.parent().is_some()).collect();
        for dir in allowed.iter().filter(|dir| self.is_guarded(dir)) {
            make_database_logs(dir);
            tops.push(dir);
        }
        tops.extend(borrowed.iter().map(|(host, _)| host).filter(|host| **host != tmp));
        for (path, text) in &self.extras.files {
            let own = self.run.locate(path);
            if own.starts_with(run) || own.starts_with(view) {
                fs::create_dir_all(own.parent().unwrap_or(run))?;
                // A new file, since the old one may be read-only or have other names.
                let _ = fs::remove_file(&own);
                io::Write::write_all(&mut File::create_new(&own)?, text.as_bytes())?;
            } else {
                tops.push(path);
            }
        }

        let (changes, mut stand_ins) = (self.changes(), StandIns::default());
        let mut moves = Moves(vec![(project.clone(), view.clone())]);
        for (number, top) in tops.into_iter().enumerate() {
            if !moves.0.iter().any(|(moved, _)| top.starts_with(moved)) {
                let own = run.join(if home.as_ref() == Some(top) { "home".into() } else { number.to_string() });
                stand_ins.make(&changes, top, &own)?;
                moves.0.push((top.clone(), own));
            }
        }
        Ok((stand_ins, moves))
    }

    fn rules(&self, stand_ins: &StandIns) -> io::Result<Rules> {
        let (boundary, run, mut rules) = (self.boundary, self.run.path(), Rules::default());
        rules.set("/", Access::Read);
        rules.set("/dev", Access::None);
        for device in DEVICES {
            rules.set(Path::new("/dev").join(device), Access::Write);
        }
        let private = PrivateDirectories::of(boundary);
        for dir in private.in_home.iter().chain(&private.elsewhere) {
            rules.set(dir, Access::None);
        }
        // A stand-in may have links to the person's own files.
        let readable = boundary.home.iter().chain(boundary.borrowed.iter().map(|(host, _)| host)).cloned();
        for path in readable.chain(private.shown(&git::named_paths(boundary))) {
            rules.set(path, Access::Read);
        }
        for path in &boundary.allowed {
            rules.set(path, Access::Write);
        }
        for path in &self.extras.read_only {
            rules.set(path, Access::Read);
        }
        for path in self.hidden.iter().chain([&boundary.project]) {
            rules.hide(path);
        }
        let program = env::current_exe()?;
        if rules.access_to(&program) == Access::None {
            rules.set(program, Access::Read);
        }
        rules.set(run, Access::Read);
        let own = [run.join("tmp"), run.join("runtime"), boundary.view.clone()];
        let borrowed = boundary.borrowed.iter().map(|(_, stand_in)| stand_in.as_path());
        for dir in own.iter().map(PathBuf::as_path).chain(borrowed).chain(stand_ins.writable()) {
            rules.set(dir, Access::Write);
        }
        Ok(rules)
    }

    /// The variables that differ from this process's.
    fn environment(&self, moves: &Moves, project: &Moves) -> io::Result<Vec<(OsString, OsString)>> {
        let run = self.run.path();
        let moved = |(name, value): (OsString, OsString)| Some((name, moves.of_value(&value)?));
        let mut variables: Vec<_> = env::vars_os().filter_map(moved).collect();
        // Programs are started by their real paths, from which they find their own files.
        let path = path_with(&self.run.locate(PROGRAM_PATH.as_ref()));
        variables.push(("PATH".into(), project.of_value(&path).unwrap_or(path)));
        let mut set = |name: &str, path: PathBuf| variables.push((name.into(), path.into()));
        set(RUN_VARIABLE, run.to_owned());
        set("TMPDIR", run.join("tmp"));
        set("XDG_RUNTIME_DIR", run.join("runtime"));
        if let Some(home) = self.boundary.home.as_ref().and_then(|home| moves.of_path(home)) {
            set("HOME", home);
        }
        if let Some(index) = git::index_without_mounts(self.boundary, &run.join("runtime/index"))? {
            set(git::INDEX_VARIABLE, index);
        }
        Ok(variables)
    }
}
