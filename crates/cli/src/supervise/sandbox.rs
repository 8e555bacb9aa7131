//! Builds the sandbox around a workspace that the daemon has prepared, and runs a command in it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_agents::{Guard, Launch, Profile};
use neuron_daemon::Settings;
use neuron_model::api::{ApiError, ErrorCode, WorkspaceDoc};
use neuron_model::{Attempt, Bytes, NetworkAccess, Policy, RelPath, TimeLimit, WorkspaceKind, printable};
use neuron_sandbox::{
    Boundary, Cgroup, Ending, Endpoint, Extras, Job, Limits, SandboxError, Signals, Stdout, check_allowed,
};
use parking_lot::Mutex;

use super::cancelling::Deadline;
use super::mechanism::Enforcement;
use super::network::{Network, PortNotices, Terminal};
use super::outside::{existing, hidden};
use super::secrets::{Variables, paths_to_cover, redacted_files};
use crate::args::Confinement;
use crate::context::Context;
use crate::{Answer, render};

/// The variable that tells a command which of several tries it is.
const ATTEMPT_VARIABLE: &str = "NEURON_STORE_ATTEMPT";

fn sandbox_error(error: SandboxError) -> ApiError {
    let with_code = |code| ApiError::new(code, error.to_string());
    match error {
        SandboxError::Allow { .. } => with_code(ErrorCode::Usage),
        SandboxError::Limit { .. } => with_code(ErrorCode::Limit)
            .hint("leave the limit out, or start neuron-store with `systemd-run --user --scope`, which delegates one"),
        SandboxError::Redirected(_) => with_code(ErrorCode::InvalidState).hint("`neuron-store scratch clear` drops it"),
        SandboxError::Unenforceable { .. } => with_code(ErrorCode::Settings),
        SandboxError::NoBubblewrap | SandboxError::Setup(_) => with_code(ErrorCode::NoSandbox),
    }
}

/// A sandbox that is ready for its command.
pub struct Sandbox {
    boundary: Boundary,
    enforcement: Enforcement,
    stdout_to_stderr: bool,
    /// The name and profile of the agent that the command is, if it is one.
    pub agent: Option<(String, Profile)>,
    /// Keeps the agent's settings read-only inside its writable state.
    pub guard: Guard,
    pub policy: Policy,
    pub deadline: Arc<Deadline>,
    cgroup: Option<Cgroup>,
    attempt: Option<Attempt>,
    /// The settings that git gets in the turn, each as a key and a value.
    git_settings: Vec<(&'static str, &'static str)>,
    /// `None` in a sandbox that belongs to no turn.
    network: Option<Network>,
    variables: Variables,
    /// The files that the command sees with another text, such as the person's settings files without their tokens.
    replaced_files: Vec<(PathBuf, String)>,
}

/// The directories that a sandbox is built around.
pub(super) struct Directories {
    pub project: PathBuf,
    pub view: PathBuf,
    /// Each borrowed directory outside the project, with the copy-on-write directory that is mounted over it.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// The directories to hide: the daemon's own, and a bound editor's.
    pub private: Vec<PathBuf>,
    /// Where a run without mounts may keep its files. `None` if `view` is a FUSE view, which is always mounted in place.
    pub runs: Option<PathBuf>,
}

/// The agent that `--agent` named, or else the one whose program the command runs.
fn choose_agent(settings: &Settings, name: Option<&str>, command: &[OsString]) -> Answer<Option<(String, Profile)>> {
    match name {
        None => Ok(command.first().and_then(|program| settings.agents.for_program(program))),
        Some("none") => Ok(None),
        Some(name) => settings.agents.named(name).map(|profile| Some((name.into(), profile))).ok_or_else(|| {
            let known: Vec<_> = settings.agents.names().map(|(name, _)| name).collect();
            ApiError::new(ErrorCode::Usage, format!("there is no profile for an agent {name:?}"))
                .hint(format!("choose none, or one of {}", known.join(", ")))
        }),
    }
}

/// The variables that add `settings` to those which git's own variables already give it.
fn git_variables(settings: &[(&str, &str)]) -> Vec<(String, OsString)> {
    let given: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let mut variables = Vec::new();
    for ((key, value), number) in settings.iter().zip(given..=usize::MAX) {
        variables.extend([
            (format!("GIT_CONFIG_KEY_{number}"), key.into()),
            (format!("GIT_CONFIG_VALUE_{number}"), value.into()),
        ]);
    }
    if !settings.is_empty() {
        variables.push(("GIT_CONFIG_COUNT".into(), given.saturating_add(settings.len()).to_string().into()));
    }
    variables
}

impl Sandbox {
    pub fn new(
        context: &Context,
        workspace: &WorkspaceDoc,
        confinement: &Confinement,
        command: &[OsString],
    ) -> Answer<Self> {
        let path = |bytes: &Bytes| bytes.as_path().to_owned();
        let is_copy = workspace.turn.workspace == WorkspaceKind::Copy;
        let directories = Directories {
            runs: is_copy.then(|| context.layout.store.join("runs")),
            project: path(&workspace.project),
            view: path(&workspace.view),
            borrowed: workspace.borrowed.iter().map(|(host, stand_in)| (path(host), path(stand_in))).collect(),
            private: workspace.private.iter().map(path).collect(),
        };
        let (policy, attempt) = (workspace.policy.clone(), workspace.turn.attempt);
        let cgroup = Cgroup::new(policy.memory_limit, policy.process_limit).map_err(sandbox_error)?;
        let mut git_settings = Vec::new();
        if policy.commits {
            // Repacking in a turn would copy the whole history into the store, and none of that would land.
            git_settings.extend([("gc.auto", "0"), ("maintenance.auto", "false")]);
        }
        if is_copy {
            // A copy has other inode numbers and ctimes than the index knows, so git would read every file.
            git_settings.extend([("core.checkStat", "minimal"), ("core.trustCtime", "false")]);
        }
        if workspace.signs_outside {
            git_settings.push(("commit.gpgSign", "false"));
        }
        let mut sandbox =
            Self { policy, cgroup, attempt, git_settings, ..Self::around(context, directories, confinement, command)? };
        if is_copy {
            sandbox.enforcement.describe_copy(workspace, &sandbox.boundary);
        }
        sandbox.enforcement.check(&sandbox.policy).map_err(sandbox_error)?;
        sandbox.keep_secrets(context, workspace, command);
        sandbox.start_clock();
        Ok(sandbox)
    }

    /// Hides what the policy hides, and gives the command the policy's network.
    fn keep_secrets(&mut self, context: &Context, workspace: &WorkspaceDoc, command: &[OsString]) {
        let has_mounts = self.has_mounts();
        let (boundary, home) = (&mut self.boundary, context.home.as_deref());
        boundary.hidden.extend(paths_to_cover(workspace, boundary));
        // The project itself has the hidden files, so its own path shows the view too.
        if has_mounts && boundary.separate_path && self.policy.hide.iter().any(|entry| !entry.starts_with('/')) {
            boundary.borrowed.push((boundary.project.clone(), boundary.view.clone()));
        }
        self.replaced_files = redacted_files(workspace, home);
        let profile = self.agent.as_ref().map(|(_, profile)| profile);
        let further = profile.map(|profile| profile.further_settings(home, &boundary.project, command));
        let agent_settings = self.guard.persons_settings.clone() + &further.unwrap_or_default();
        self.variables = Variables::without_keys(&self.policy, profile, &agent_settings);

        let access = if boundary.no_net { NetworkAccess::None } else { self.policy.network };
        boundary.no_net = access != NetworkAccess::Open;
        self.network = Some(Network::new(context, workspace, access, profile, &agent_settings));
    }

    /// From now on, whatever the agent tries to reach may be for the person's sake.
    pub fn note_prompt(&self) {
        if let Some(network) = &self.network {
            network.not_asked_yet.lock().clear();
        }
    }

    /// Shows the command each of these files of the project read-only, and with this text.
    pub fn replace_files(&mut self, texts: impl IntoIterator<Item = (RelPath, String)>) -> Answer<()> {
        for (path, text) in texts {
            // Bubblewrap would follow a link to make the mount point, even out of the view.
            let mut parts = path.as_path().ancestors().filter(|part| !part.as_os_str().is_empty());
            if path.is_root() || parts.any(|part| self.boundary.view.join(part).is_symlink()) {
                return Err(ApiError::new(
                    ErrorCode::Usage,
                    format!("{path} is not the path of a file, without links"),
                ));
            }
            self.replaced_files.push((self.top().join(path.as_path()), text));
        }
        Ok(())
    }

    /// Takes back the paths that the settings let turns write.
    pub(super) fn forbid_other_writes(&mut self) {
        self.boundary.allowed.clear();
    }

    pub fn announce_ports(&mut self, which: PortNotices) {
        if let Some(network) = &mut self.network {
            network.port_notices = which;
        }
    }

    pub(super) fn around(
        context: &Context,
        Directories { project, view, borrowed, private, runs }: Directories,
        confinement: &Confinement,
        command: &[OsString],
    ) -> Answer<Self> {
        let settings = context.settings()?;
        // A turn that could write the settings could widen the next turn's boundary.
        let settings_dir = context.layout.settings.as_deref().and_then(Path::parent);
        let protected: Vec<&Path> =
            private.iter().chain([&project]).map(PathBuf::as_path).chain(settings_dir).collect();
        let wanted = confinement.allow.iter().cloned().chain(existing(&settings.sandbox.allow));
        let allowed = wanted.map(|path| check_allowed(&path, &protected)).collect::<Result<Vec<_>, _>>();
        let allowed = allowed.map_err(sandbox_error)?;

        let enforcement = runs.map(|runs| Enforcement::for_directory(&view, &runs)).transpose();
        let enforcement = enforcement.map_err(sandbox_error)?.unwrap_or_default();

        let agent = choose_agent(&settings, confinement.agent.as_deref(), command)?;
        let fit = |(name, profile): (String, Profile)| {
            Ok((name, enforcement.fit(if confinement.speaks_acp { profile.for_acp() } else { profile })?))
        };
        let agent = agent.map(fit).transpose().map_err(sandbox_error)?;
        let mut guard = Guard::default();
        for state in agent.iter().flat_map(|(_, profile)| profile.state.values()) {
            let Some(dir) = state.path.as_ref().and_then(|path| path.resolve(context.home.as_deref())) else {
                continue;
            };
            let nearest = dir.ancestors().find_map(|dir| dir.canonicalize().ok()).unwrap_or_default();
            // State needs no guard if it is in the project, or the person has asked for all of it to be writable.
            if !allowed.iter().chain([&project]).any(|other| nearest.starts_with(other)) {
                Guard::make(&dir)?;
                let refuse =
                    |error| sandbox_error(error).hint("that is the agent's state; --agent none leaves it read-only");
                guard.add(&check_allowed(&dir, &protected).map_err(refuse)?, state)?;
            }
        }
        let boundary = Boundary {
            project,
            view,
            borrowed,
            hidden: [private, hidden(context, &settings), guard.hidden.clone()].concat(),
            allowed: [guard.writable.clone(), allowed].concat(),
            home: context.home.clone(),
            cwd: context.cwd.clone(),
            separate_path: confinement.separate_path || settings.sandbox.separate_path,
            no_net: confinement.no_net || settings.sandbox.no_net,
        };
        let (policy, deadline) = (Policy::default(), Deadline::new().map_err(|error| sandbox_error(error.into()))?);
        let stdout_to_stderr = context.out.json;
        Ok(Self {
            boundary,
            enforcement,
            stdout_to_stderr,
            agent,
            guard,
            policy,
            deadline: Arc::new(deadline),
            cgroup: None,
            attempt: None,
            git_settings: Vec::new(),
            network: None,
            variables: Variables::default(),
            replaced_files: Vec::new(),
        })
    }

    /// Gives the command the policy's time limit, from now.
    pub fn start_clock(&self) {
        self.deadline.set(self.policy.time_limit.as_ref().map(TimeLimit::duration));
    }

    /// No time limit applies until [`Self::start_clock`].
    pub fn stop_clock(&self) {
        self.deadline.set(None);
    }

    pub fn has_mounts(&self) -> bool {
        self.enforcement.run_directory.is_none()
    }

    /// Where the command sees the project.
    pub fn top(&self) -> PathBuf {
        if self.has_mounts() { self.boundary.workdir() } else { &self.boundary.view }.to_owned()
    }

    /// Where the command finds this program.
    pub fn program(&self) -> PathBuf {
        let path = Path::new(neuron_sandbox::PROGRAM_PATH);
        self.enforcement.run_directory.as_ref().map_or_else(|| path.to_owned(), |run| run.locate(path))
    }

    /// The current directory, relative to the project.
    fn below_project(&self) -> &Path {
        self.boundary.cwd.strip_prefix(&self.boundary.project).unwrap_or(Path::new(""))
    }

    /// Where the command sees the current directory.
    pub fn shown_directory(&self) -> PathBuf {
        self.top().join(self.below_project()).components().collect()
    }

    /// Where the agent's own sandbox may leave mount points.
    pub fn placeholders(&self) -> Vec<RelPath> {
        let names = self.agent.iter().flat_map(|(_, profile)| &profile.placeholders);
        let here = |name: &RelPath| RelPath::new(self.below_project().join(name.as_path()).as_path()).ok();
        BTreeSet::from_iter(names.flat_map(|name| [Some(name.clone()), here(name)]).flatten()).into_iter().collect()
    }

    /// Runs `command` until it exits. With `serve`, the command gets an endpoint, which `serve` is called with.
    pub fn run(
        &self,
        command: &[OsString],
        signals: &Signals,
        serve: Option<&(dyn Fn(&Endpoint) + Sync)>,
    ) -> Answer<Ending> {
        let stdout = if self.stdout_to_stderr { Stdout::ToStderr } else { Stdout::Inherit };
        let (ending, remarks) = self.run_to(stdout, command, signals, serve)?;
        render::to_stderr(&remarks);
        Ok(ending)
    }

    /// As [`Self::run`], and returns what the person should be told of how the command ended.
    pub(super) fn run_to(
        &self,
        stdout: Stdout<'_>,
        command: &[OsString],
        signals: &Signals,
        serve: Option<&(dyn Fn(&Endpoint) + Sync)>,
    ) -> Answer<(Ending, String)> {
        let Boundary { project, cwd, hidden, .. } = &self.boundary;
        let shown = self.shown_directory();
        // Without an endpoint the agent's hooks would refuse every prompt, so its profile is not used.
        let profile = match &self.agent {
            Some((_, profile)) if serve.is_some() => profile.clone(),
            _ => Profile::default(),
        };
        let Launch { command, mut environment, mut files } =
            profile.launch(command, project, (cwd, &shown), &self.guard.settings);
        let is_shown = |path: &&PathBuf| !hidden.iter().any(|hidden| path.starts_with(hidden));
        if serve.is_some() {
            files.extend(self.guard.files.iter().cloned());
        }
        environment.extend(self.attempt.map(|attempt| (ATTEMPT_VARIABLE.into(), attempt.number.to_string().into())));
        environment.extend(git_variables(&self.git_settings));
        if !self.policy.commits {
            environment.extend(profile.environment_without_commits());
        }
        // The proxy's variables come last, since they replace the person's own.
        environment.extend(self.variables.replaced.iter().cloned());
        let run_directory = self.enforcement.run_directory.as_ref();
        environment.extend(self.network.iter().flat_map(|network| network.variables(run_directory)));
        files.extend(self.replaced_files.iter().cloned());
        files.extend(self.network.as_ref().filter(|_| run_directory.is_none()).and_then(Network::files));
        let extras =
            Extras { read_only: self.guard.read_only.iter().filter(is_shown).cloned().collect(), files, environment };
        let job = Job {
            boundary: &self.boundary,
            mechanism: self.enforcement.mechanism(),
            extras: &extras,
            command: &command,
            stdout,
            limits: Limits { timer: Some(&self.deadline.timer), cgroup: self.cgroup.as_ref() },
            dropped_variables: &self.variables.dropped,
            serve: None,
            relay: None,
        };
        let ending = self.run_job(job, signals, serve);
        for warning in self.guard.inspect() {
            render::to_stderr(&format!("neuron-store: {warning}\n"));
        }
        let mut ending = ending?;
        if self.deadline.is_cancelled() && ending.timed_out {
            (ending.timed_out, ending.status) = (false, 128 + rustix::process::Signal::TERM.as_raw());
        }
        let remarks = self.remarks(&command, &ending);
        Ok((ending, remarks))
    }

    /// Runs `job` with its endpoint and its relay.
    fn run_job(&self, job: Job<'_>, signals: &Signals, serve: Option<&(dyn Fn(&Endpoint) + Sync)>) -> Answer<Ending> {
        let asks_on_terminal = self.policy.ask
            && self.network.as_ref().is_some_and(Network::is_private)
            && matches!(job.stdout, Stdout::Inherit)
            && std::io::stdin().is_terminal();
        let endpoint = Mutex::new(None);
        let share_and_serve = |own: Endpoint| {
            let own = endpoint.lock().insert(Arc::new(own)).clone();
            match serve {
                Some(serve) => serve(&own),
                // The endpoint is only there to freeze the turn during a question.
                None => while own.accept().is_some() {},
            }
        };
        let job = Job { serve: (serve.is_some() || asks_on_terminal).then_some(&share_and_serve), ..job };
        match &self.network {
            Some(network) => {
                let terminal = asks_on_terminal.then_some(Terminal { signals, endpoint: &endpoint });
                network.with_relay(terminal, |relay| Job { relay, ..job }.run(signals).map_err(sandbox_error))
            }
            None => job.run(signals).map_err(sandbox_error),
        }
    }

    /// A line for each thing that the sandbox did to the command.
    fn remarks(&self, command: &[OsString], ending: &Ending) -> String {
        let mut text = String::new();
        if let (Some(error), [program, ..]) = (&ending.not_started, command) {
            text += &format!("neuron-store: cannot run {}: {error}\n", printable(program.as_encoded_bytes()));
            if command.len() == 1 && program.as_encoded_bytes().contains(&b' ') {
                text += "hint: a line for the shell needs one: neuron-store run -- sh -c '…'\n";
            }
        }
        if let Some(limit) = self.policy.time_limit.as_ref().filter(|_| ending.timed_out) {
            text += &format!("neuron-store: the command was ended at its time limit of {}\n", limit.as_str());
        }
        if self.deadline.is_cancelled() {
            text += "neuron-store: the turn was cancelled\n";
        }
        if self.cgroup.as_ref().is_some_and(Cgroup::has_run_out_of_memory) {
            text += "neuron-store: a process was killed at the memory limit\n";
        }
        if self.cgroup.as_ref().is_some_and(Cgroup::has_run_out_of_processes) {
            text += "neuron-store: a process could not be started because of the process limit\n";
        }
        if !ending.not_kept.is_empty() {
            let names: Vec<_> = ending.not_kept.iter().map(|name| printable(name.as_encoded_bytes())).collect();
            text +=
                &format!("neuron-store: written outside the project, and not kept: {}\n", render::several(&names, 10));
        }
        if !ending.left_running.is_empty() {
            let names: Vec<_> = ending.left_running.iter().map(|name| printable(name)).collect();
            text +=
                &format!("neuron-store: still running, and ended with the command: {}\n", render::several(&names, 10));
        }
        text
    }
}

/// Fails if no sandbox could be started from here. Call this before beginning a turn.
pub fn require_sandbox() -> Answer<()> {
    neuron_client::refuse_inside_turn()?;
    neuron_sandbox::check_landlock().or_else(|_| neuron_sandbox::find_bubblewrap().map(drop).map_err(sandbox_error))
}

/// Keeps signals such as Ctrl-C from ending this process until the result is dropped.
pub fn hold_signals() -> Answer<Signals> {
    Signals::hold().map_err(|error| sandbox_error(error.into()))
}
