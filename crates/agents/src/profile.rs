//! Profiles: the shipped ones, the person's additions, and the command line that comes of them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use neuron_model::{HostRule, RelPath};
use serde::Deserialize;

use crate::state::{State, StatePath};
use crate::{SKILL, arguments};

const OWN_DIR: &str = "/run/neuron-store";
const FILES: &str = "/run/neuron-store/agent";
const OPENCODE_PLUGIN: &str = include_str!("../opencode-plugin.js");

/// How to run one agent in a turn. `docs/agents.md` describes the keys.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The commands that the profile is for, besides the one of its own name.
    programs: Vec<String>,
    /// Whether `arguments` make the agent call `hook start` and `hook stop`.
    hooks: Option<bool>,
    arguments: Vec<String>,
    /// The beginnings of shipped arguments that the person does not want.
    remove_arguments: Vec<String>,
    /// The beginnings of arguments that the agent refuses on a machine that has the file.
    remove_arguments_if: BTreeMap<PathBuf, Vec<String>>,
    /// Options with a `KEY=VALUE` that the agent takes from only one place in its command line.
    gathered_options: Vec<String>,
    pub send: Vec<String>,
    pub resume: Vec<String>,
    environment: BTreeMap<String, String>,
    environment_without_commits: BTreeMap<String, String>,
    pub keep_variables: Vec<String>,
    pub hosts: Vec<HostRule>,
    pub never_asked: Vec<HostRule>,
    pub not_asked_at_start: Vec<HostRule>,
    /// The files outside its state in which the agent has settings or keys.
    settings: Vec<StatePath>,
    files: BTreeMap<RelPath, String>,
    pub placeholders: Vec<RelPath>,
    trust: Option<Trust>,
    pub state: BTreeMap<String, State>,
    pub acp: Acp,
    without_mounts: WithoutMounts,
}

/// What differs in a turn that has no mounts.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WithoutMounts {
    /// Pieces of `arguments`, each with the text that takes its place.
    replace: BTreeMap<String, String>,
    /// Further variables.
    environment: BTreeMap<String, String>,
    /// For each key of `state`, the files that the run gets in the place of the person's.
    private_files: BTreeMap<String, BTreeMap<RelPath, String>>,
}

/// How to run the agent so that it speaks the Agent Client Protocol.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Acp {
    pub command: Vec<String>,
    environment: BTreeMap<String, String>,
    /// On a machine that has this file, the agent refuses an MCP server that it is given.
    no_mcp_server_if: Option<PathBuf>,
}

impl Acp {
    pub fn takes_mcp_server(&self) -> bool {
        !self.no_mcp_server_if.as_ref().is_some_and(|file| file.exists())
    }
}

/// The arguments that make an agent trust the project's directory. An agent that cannot save its settings cannot record
/// that it trusts a directory, and some then refuse to go on.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Trust {
    /// The project's own settings for the agent. If one exists, the arguments are left out, because only the person may
    /// trust it.
    unless: Vec<RelPath>,
    arguments: Vec<String>,
}

/// How to start an agent in a turn.
pub struct Launch {
    pub command: Vec<OsString>,
    pub environment: Vec<(String, OsString)>,
    pub files: Vec<(PathBuf, String)>,
}

/// The variables that the person has not set themselves.
fn unset_among(variables: &BTreeMap<String, String>) -> Vec<(String, OsString)> {
    let unset = variables.iter().filter(|(name, _)| std::env::var_os(name).is_none());
    unset.map(|(name, value)| (name.clone(), value.into())).collect()
}

impl Profile {
    pub fn has_hooks(&self) -> bool {
        self.hooks.unwrap_or(false)
    }

    /// The profile for the agent's ACP command. The protocol says when a prompt begins and ends, so all that would set up
    /// hooks is left out.
    pub fn for_acp(mut self) -> Self {
        self.state.values_mut().for_each(|state| state.files.clear());
        // An adapter is another program, and does not take the agent's own options.
        let is_adapter = self.acp.command.first().is_some_and(|program| !self.is_for(&program.into()));
        let (hooks, arguments, gathered_options, files) = Default::default();
        let (environment, trust) = (self.acp.environment.clone(), self.trust.take().filter(|_| !is_adapter));
        Self { hooks, arguments, gathered_options, files, environment, trust, ..self }
    }

    /// Adds the person's settings to a shipped profile. Lists and tables grow, and commands are replaced.
    fn extend(&mut self, more: Self) {
        self.programs.extend(more.programs);
        self.arguments = arguments::without(&self.arguments, &more.remove_arguments);
        if let Some(trust) = &mut self.trust {
            trust.arguments = arguments::without(&trust.arguments, &more.remove_arguments);
        }
        self.arguments.extend(more.arguments);
        self.remove_arguments_if.extend(more.remove_arguments_if);
        self.gathered_options.extend(more.gathered_options);
        self.environment.extend(more.environment);
        self.environment_without_commits.extend(more.environment_without_commits);
        self.keep_variables.extend(more.keep_variables);
        self.hosts.extend(more.hosts);
        self.never_asked.extend(more.never_asked);
        self.not_asked_at_start.extend(more.not_asked_at_start);
        self.settings.extend(more.settings);
        self.files.extend(more.files);
        self.placeholders.extend(more.placeholders);
        if !more.acp.command.is_empty() {
            self.acp.command = more.acp.command;
        }
        self.acp.environment.extend(more.acp.environment);
        self.acp.no_mcp_server_if = more.acp.no_mcp_server_if.or(self.acp.no_mcp_server_if.take());
        self.without_mounts.replace.extend(more.without_mounts.replace);
        self.without_mounts.environment.extend(more.without_mounts.environment);
        for (key, files) in more.without_mounts.private_files {
            self.without_mounts.private_files.entry(key).or_default().extend(files);
        }
        self.hooks = more.hooks.or(self.hooks);
        self.trust = more.trust.or(self.trust.take());
        // A way to resume belongs with the way to send that it was written for.
        if !more.send.is_empty() {
            self.send = more.send;
            self.resume = more.resume;
        } else if !more.resume.is_empty() {
            self.resume = more.resume;
        }
        for (name, more) in more.state {
            let state = self.state.entry(name).or_default();
            state.path = more.path.or(state.path.take());
            state.writable.extend(more.writable);
            state.read_only.extend(more.read_only);
            state.never_made.extend(more.never_made);
            state.hidden.extend(more.hidden);
            state.files.extend(more.files);
        }
    }

    /// The command line, environment and files with which `command` is run in a turn. `cwd` is in `project`, and
    /// `shown` is where the turn sees it. `settings` is the text of the agent's own settings.
    pub fn launch(&self, command: &[OsString], project: &Path, (cwd, shown): (&Path, &Path), settings: &str) -> Launch {
        let quoted = |dir: &Path| serde_json::Value::from(dir.to_string_lossy()).to_string();
        let dirs = || cwd.ancestors().take_while(|dir| dir.starts_with(project));
        let is_decided = dirs().any(|dir| settings.contains(&quoted(dir)));
        let has_own = |name: &RelPath| dirs().any(|dir| dir.join(name.as_path()).symlink_metadata().is_ok());
        let trust = self.trust.iter().filter(|trust| !is_decided && !trust.unless.iter().any(has_own));
        let trust = trust.flat_map(|trust| &trust.arguments).map(|word| word.replace("{directory}", &quoted(shown)));

        // Behind a launcher such as `npx codex`, the added arguments follow the agent's own name.
        let at = command.iter().position(|word| self.is_for(word)).map_or(command.len().min(1), |at| at + 1);
        let refused = self.remove_arguments_if.iter().filter(|(file, _)| file.exists());
        let refused: Vec<_> = refused.flat_map(|(_, beginnings)| beginnings).cloned().collect();
        let added = arguments::without(&self.arguments, &refused).into_iter().chain(trust).map(OsString::from);
        let given = arguments::gathered(&command[at..], &self.gathered_options);
        let file =
            |(name, text): (&RelPath, &String)| (Path::new(FILES).join(name.as_path()), with_shipped_texts(text));
        Launch {
            command: command[..at].iter().cloned().chain(added).chain(given).collect(),
            environment: unset_among(&self.environment),
            files: self.files.iter().map(file).collect(),
        }
    }

    /// The profile for a turn that has no mounts, and finds at `own_dir` what others have in `/run/neuron-store`.
    pub fn without_mounts(mut self, own_dir: &str) -> Self {
        for (from, to) in &self.without_mounts.replace {
            self.arguments.iter_mut().for_each(|argument| *argument = argument.replace(from, to));
        }
        self.environment.extend(self.without_mounts.environment.clone());
        for (key, state) in &mut self.state {
            state.private_files = self.without_mounts.private_files.remove(key).unwrap_or_default();
        }
        self.files.values_mut().for_each(|text| *text = with_shipped_texts(text));
        let of_states = self.state.values_mut().flat_map(|state| state.files.values_mut());
        let texts = self.environment.values_mut().chain(self.files.values_mut()).chain(of_states);
        for text in self.arguments.iter_mut().chain(texts) {
            *text = text.replace(OWN_DIR, own_dir);
        }
        self
    }

    /// The further variables for a turn whose commits do not land.
    pub fn environment_without_commits(&self) -> Vec<(String, OsString)> {
        unset_among(&self.environment_without_commits)
    }

    /// Where the agent keeps logins, keys and conversations. The paths have no links, and need not exist.
    pub fn private_paths(&self, home: Option<&Path>) -> Vec<PathBuf> {
        let paths = self.state.values().filter_map(|state| state.path.as_ref()).chain(&self.settings);
        paths.filter_map(|path| path.resolve(home)).map(|path| neuron_paths::resolve_links(&path, &[])).collect()
    }

    /// The text of the settings that the person gives the agent outside its state: in files that are not in `project`, and in
    /// the options of `command`.
    pub fn further_settings(&self, home: Option<&Path>, project: &Path, command: &[OsString]) -> String {
        let files = self.settings.iter().filter_map(|path| path.resolve(home)?.canonicalize().ok());
        let texts = files.filter(|file| !file.starts_with(project)).filter_map(|file| std::fs::read(file).ok());
        let options = command.windows(2).filter(|pair| self.gathered_options.iter().any(|option| pair[0] == **option));
        let all = texts.chain(options.map(|pair| pair[1].as_encoded_bytes().to_vec()));
        all.map(|text| format!("{}\n", String::from_utf8_lossy(&text))).collect()
    }

    fn is_for(&self, program: &OsString) -> bool {
        Path::new(program).file_name().is_some_and(|name| self.programs.iter().any(|own| **own == *name))
    }
}

fn with_shipped_texts(text: &str) -> String {
    text.replace("{skill}", SKILL).replace("{opencode-plugin}", OPENCODE_PLUGIN)
}

/// The person's own profiles, and their additions to the shipped ones.
#[derive(Default, Deserialize)]
pub struct Profiles(BTreeMap<String, Profile>);

impl Profiles {
    pub fn all(&self) -> BTreeMap<String, Profile> {
        let mut all: BTreeMap<String, Profile> =
            toml::from_str(include_str!("../profiles.toml")).expect("the shipped profiles are valid");
        for (name, more) in &self.0 {
            all.entry(name.clone()).or_default().extend(more.clone());
        }
        for (name, profile) in &mut all {
            profile.programs.push(name.clone());
        }
        all
    }

    pub fn named(&self, name: &str) -> Option<Profile> {
        self.all().remove(name)
    }

    /// The name and profile of the agent that `program` is, by its file name.
    pub fn for_program(&self, program: &OsString) -> Option<(String, Profile)> {
        self.all().into_iter().find(|(_, profile)| profile.is_for(program))
    }

    /// The name of the profile whose ACP command `program` is, by its file name.
    pub fn name_for_acp(&self, program: &OsString) -> Option<String> {
        let file_name = Path::new(program).file_name();
        let is_own = |own: &String| Path::new(own).file_name() == file_name;
        let found = self.all().into_iter().find(|(_, profile)| profile.acp.command.first().is_some_and(is_own));
        found.or_else(|| self.for_program(program)).map(|(name, _)| name)
    }

    /// Each profile's name, and whether its agent can be sent a message.
    pub fn names(&self) -> impl Iterator<Item = (String, bool)> + use<> {
        self.all()
            .into_iter()
            .map(|(name, profile)| (name, !profile.send.is_empty() || !profile.acp.command.is_empty()))
    }
}
