//! The person's `config.toml`. Every key is optional.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use neuron_agents::Profiles;
use neuron_model::api::{Advice, ApiError, ErrorCode, Retention};
use neuron_model::{Bytes, Policy, PolicyRequest, WorkspaceChoice};
use neuron_worktree::Limits;
use serde::Deserialize;

use super::Answer;
pub use super::paths::HostPath;
use super::policies::{Choices, PolicyTable};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The policy of every project that names none.
    policy: Option<String>,
    /// The workspace of every policy that names none.
    pub workspace: WorkspaceChoice,
    policies: BTreeMap<String, PolicyTable>,
    projects: BTreeMap<HostPath, PolicyTable>,
    pub retention: RetentionSettings,
    pub watch: WatchSettings,
    pub sandbox: SandboxSettings,
    pub limits: LimitSettings,
    pub providers: BTreeMap<String, Provider>,
    pub agents: Profiles,
    pub send: SendSettings,
    pub merge: MergeSettings,
    pub api: ApiSettings,
    pub log: LogSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub command: Template,
    #[serde(default)]
    pub allow: Vec<HostPath>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SendSettings {
    provider: Option<String>,
    /// The most providers and checks that the daemon runs at once, over all projects.
    pub(crate) max_running: NonZeroUsize,
}

impl Default for SendSettings {
    fn default() -> Self {
        Self { provider: None, max_running: const { NonZeroUsize::new(16).unwrap() } }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MergeSettings {
    pub tool: Option<Template>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiSettings {
    patience_seconds: u32,
}

impl Default for ApiSettings {
    fn default() -> Self {
        Self { patience_seconds: 30 }
    }
}

impl ApiSettings {
    /// How long a client may stall in the middle of a message.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.patience_seconds.into())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    level: LogLevel,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum LogLevel {
    Error,
    #[default]
    Warn,
    Info,
    Debug,
    Trace,
}

impl LogSettings {
    pub fn level(&self) -> tracing::Level {
        match self.level {
            LogLevel::Error => tracing::Level::ERROR,
            LogLevel::Warn => tracing::Level::WARN,
            LogLevel::Info => tracing::Level::INFO,
            LogLevel::Debug => tracing::Level::DEBUG,
            LogLevel::Trace => tracing::Level::TRACE,
        }
    }
}

/// A program and its arguments, some of which are placeholders such as `{prompt}`.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Template(pub Vec<String>);

impl TryFrom<Vec<String>> for Template {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        match &words[..] {
            [] => Err("a command needs at least a program"),
            [program, ..] if program.is_empty() || program.starts_with('{') => Err("a command starts with a program"),
            // Inside `sh -c`, the prompt would be run.
            _ if words.iter().any(|word| word.contains("{prompt}") && word != "{prompt}") => {
                Err("{prompt} must be a whole argument; with sh -c, pass it after the script and use \"$1\"")
            }
            _ => Ok(Self(words)),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RetentionSettings {
    keep_days: u64,
    keep_last: u64,
    scratch_days: u64,
    max_size: Option<ByteSize>,
    /// How long the daemon must have had no client before it collects by itself.
    idle_seconds: u32,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WatchSettings {
    quiet_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub allow: Vec<HostPath>,
    pub caches: Vec<HostPath>,
    pub hide: Vec<HostPath>,
    pub no_net: bool,
    pub separate_path: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    files: Option<u64>,
    new_size: Option<ByteSize>,
}

impl LimitSettings {
    pub(crate) fn rules(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            files: self.files.unwrap_or(usual.files),
            new_bytes: self.new_size.map_or(usual.new_bytes, |size| size.as_u64()),
        }
    }
}

impl Default for RetentionSettings {
    fn default() -> Self {
        Self { keep_days: 30, keep_last: 100, scratch_days: 14, max_size: None, idle_seconds: 60 }
    }
}

impl Default for WatchSettings {
    fn default() -> Self {
        Self { quiet_seconds: 300 }
    }
}

impl RetentionSettings {
    pub fn rules(&self) -> Retention {
        let Self { keep_days, keep_last, scratch_days, max_size, .. } = *self;
        Retention { keep_days, keep_last, scratch_days, max_size: max_size.map(|size| size.as_u64()) }
    }

    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.idle_seconds.into())
    }
}

impl WatchSettings {
    pub(crate) fn quiet(&self) -> Duration {
        Duration::from_secs(self.quiet_seconds.into())
    }
}

impl Settings {
    /// The policy that a turn gets in the project whose directory passes `is_project`.
    pub(crate) fn policy(&self, request: &PolicyRequest, is_project: impl Fn(&Path) -> bool) -> Answer<Policy> {
        let project = self.projects.iter().find(|(path, _)| is_project(&path.0)).map(|(_, table)| table);
        Choices { policies: &self.policies, usual: self.policy.as_deref(), workspace: self.workspace, project }
            .resolve(request)
    }

    /// The name of the provider to use, and its settings unless it is an agent's profile. Without a `name`, it is the one
    /// that `[send]` names, else the one called `default`, else the only one.
    pub(crate) fn provider<'a>(&'a self, name: Option<&'a str>) -> Answer<(&'a str, Option<&'a Provider>)> {
        let name = name.or(self.send.provider.as_deref());
        let only = self.providers.iter().next().filter(|_| name.is_none() && self.providers.len() == 1);
        if let Some((name, provider)) = self.providers.get_key_value(name.unwrap_or("default")).or(only) {
            return Ok((name, Some(provider)));
        }
        let known = self.known_providers();
        name.filter(|name| known.iter().any(|agent| agent == name)).map(|name| (name, None)).ok_or_else(|| {
            let message =
                name.map_or("no provider is chosen".into(), |name| format!("the settings have no provider {name:?}"));
            ApiError::new(ErrorCode::Settings, message).advise(Advice::ChooseProvider(known))
        })
    }

    fn known_providers(&self) -> Vec<String> {
        let agents =
            self.agents.names().filter(|(name, takes_prompts)| *takes_prompts && !self.providers.contains_key(name));
        self.providers.keys().cloned().chain(agents.map(|(name, _)| name)).collect()
    }

    /// What a message can be sent to, with the default first.
    pub fn provider_names(&self) -> Vec<String> {
        let (mut names, usual) = (self.known_providers(), self.provider(None).map(|(name, _)| name).ok());
        names.sort_by_key(|name| Some(name.as_str()) != usual);
        names
    }

    /// The defaults if there is no such file. One that cannot be read is an error, not an empty file.
    pub fn load(path: Option<&Path>) -> Answer<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let refuse = |place: String, why: &str| {
            let error = ApiError::new(ErrorCode::Settings, format!("{}{place}: {}", Bytes::from(path), why.trim()));
            error.advise(Advice::MendSettings)
        };
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(Self::default()),
            read => read.map_err(|error| refuse(String::new(), &error.to_string()))?,
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let place = |offset: usize| {
            let line = bytes[..offset.min(bytes.len())].iter().filter(|&&b| b == b'\n').count();
            let text = bytes.split(|&b| b == b'\n').nth(line).unwrap_or_default().trim_ascii();
            format!(", line {} (`{:.80}`)", line + 1, Bytes::from(text))
        };
        let text = str::from_utf8(bytes)
            .map_err(|error| refuse(place(error.valid_up_to()), "the file must be saved as UTF-8"))?;
        toml::from_str(text)
            .map_err(|error| refuse(error.span().map(|span| place(span.start)).unwrap_or_default(), error.message()))
    }
}
