//! The settings' policies, and choosing the one that a turn gets.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use neuron_model::api::{Advice, ApiError, ErrorCode};
use neuron_model::{
    AfterInterruption, HomeAccess, HostRule, NetworkAccess, Policy, PolicyRequest, ReasonCode, SecretAccess, TimeLimit,
    TmpAccess, WorkspaceChoice,
};
use serde::Deserialize;

use super::Answer;
use super::paths::HostPath;

/// A table of `[policies]` or of `[projects]`. A key that is left out keeps its value.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyTable {
    /// In `[policies]`: the policy that this one changes.
    base: Option<String>,
    /// In `[projects]`: the project's policy.
    policy: Option<String>,
    pass: Option<Vec<Passable>>,
    max_deletes: Option<u64>,
    dependencies: Option<Vec<DirectoryName>>,
    include: Option<Vec<String>>,
    check: Option<CheckCommand>,
    commits: Option<bool>,
    relock: Option<bool>,
    home: Option<HomeAccess>,
    tmp: Option<TmpAccess>,
    secrets: Option<SecretAccess>,
    show: Option<Vec<HostPath>>,
    keep_variables: Option<Vec<String>>,
    hide: Option<Vec<HiddenEntry>>,
    network: Option<NetworkAccess>,
    hosts: Option<Vec<HostRule>>,
    ssh_agent: Option<bool>,
    interrupted: Option<AfterInterruption>,
    ask: Option<bool>,
    time_limit: Option<TimeLimit>,
    memory_limit: Option<ByteSize>,
    process_limit: Option<u64>,
    workspace: Option<WorkspaceChoice>,
}

#[derive(Deserialize)]
#[serde(try_from = "ReasonCode")]
struct Passable(ReasonCode);

impl TryFrom<ReasonCode> for Passable {
    type Error = &'static str;

    fn try_from(code: ReasonCode) -> Result<Self, Self::Error> {
        if code.blocks() || matches!(code, ReasonCode::Requested | ReasonCode::Unchecked) {
            Err("only a review reason that a turn's changes raise can pass")
        } else {
            Ok(Self(code))
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct DirectoryName(String);

impl TryFrom<String> for DirectoryName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim_end_matches('/');
        if neuron_model::RelPath::is_name(name.as_bytes()) {
            Ok(Self(name.into()))
        } else {
            Err("a dependency directory is given by its name alone, such as node_modules")
        }
    }
}

/// A pattern or an absolute path. A path below `~` has been made absolute.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct HiddenEntry(String);

impl TryFrom<String> for HiddenEntry {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.strip_prefix("~/") {
            _ if text.trim().is_empty() || text.contains('\n') || text.starts_with('#') => {
                Err("what is hidden is a path or a pattern of one line, in which a first # is written \\#")
            }
            Some(rest) if rest.contains(['*', '?']) => {
                Err("a path outside the project has no wildcards; hide its directory")
            }
            Some(rest) => {
                Ok(Self(std::env::home_dir().ok_or("there is no home directory")?.join(rest).to_string_lossy().into()))
            }
            None => Ok(Self(text)),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a check is a list of a program and its arguments, or a line for the shell")]
enum CheckCommand {
    Words(Vec<String>),
    ShellLine(String),
}

impl PolicyTable {
    fn apply_to(&self, policy: &mut Policy) {
        if let Some(pass) = &self.pass {
            policy.pass = pass.iter().map(|Passable(code)| *code).collect();
        }
        if let Some(names) = &self.dependencies {
            policy.dependencies = names.iter().map(|DirectoryName(name)| name.clone()).collect();
        }
        if let Some(patterns) = &self.include {
            policy.include.clone_from(patterns);
        }
        if let Some(paths) = &self.show {
            policy.show = paths.iter().map(|HostPath(path)| path.to_string_lossy().into()).collect();
        }
        if let Some(names) = &self.keep_variables {
            policy.keep_variables.clone_from(names);
        }
        if let Some(entries) = &self.hide {
            policy.hide = entries.iter().map(|HiddenEntry(entry)| entry.clone()).collect();
        }
        if let Some(rules) = &self.hosts {
            policy.hosts.clone_from(rules);
        }
        match &self.check {
            Some(CheckCommand::Words(words)) => policy.check = Some(words.clone()),
            Some(CheckCommand::ShellLine(line)) => policy.check = Some(Policy::shell_command(line)),
            None => {}
        }
        policy.max_deletes = self.max_deletes.or(policy.max_deletes);
        policy.commits = self.commits.unwrap_or(policy.commits);
        policy.relock = self.relock.unwrap_or(policy.relock);
        policy.home = self.home.unwrap_or(policy.home);
        policy.tmp = self.tmp.unwrap_or(policy.tmp);
        policy.secrets = self.secrets.unwrap_or(policy.secrets);
        policy.network = self.network.unwrap_or(policy.network);
        policy.ssh_agent = self.ssh_agent.unwrap_or(policy.ssh_agent);
        policy.interrupted = self.interrupted.unwrap_or(policy.interrupted);
        policy.ask = self.ask.unwrap_or(policy.ask);
        policy.time_limit = self.time_limit.clone().or(policy.time_limit.take());
        policy.memory_limit = self.memory_limit.map(|size| size.as_u64()).or(policy.memory_limit);
        policy.process_limit = self.process_limit.or(policy.process_limit);
        policy.workspace = self.workspace.unwrap_or(policy.workspace);
    }
}

/// The parts of the settings that decide the policy of one project.
pub struct Choices<'a> {
    pub policies: &'a BTreeMap<String, PolicyTable>,
    /// The top-level `policy`.
    pub usual: Option<&'a str>,
    /// The top-level `workspace`, for a policy that names none.
    pub workspace: WorkspaceChoice,
    pub project: Option<&'a PolicyTable>,
}

fn mistake(message: String) -> ApiError {
    ApiError::new(ErrorCode::Settings, message).advise(Advice::MendSettings)
}

impl Choices<'_> {
    /// The named policy, changed by the project's keys and then by the request's.
    pub fn resolve(&self, request: &PolicyRequest) -> Answer<Policy> {
        if self.project.is_some_and(|table| table.base.is_some()) {
            return Err(mistake("a table of [projects] names its policy with `policy`, and has no `base`".into()));
        }
        let in_settings = self.project.and_then(|table| table.policy.as_deref()).or(self.usual);
        let name = request.name.as_deref().or(in_settings).or(request.fallback.as_deref()).unwrap_or(Policy::STRICT);
        let mut policy = self.named(name, &mut Vec::new())?;
        if let Some(table) = self.project {
            table.apply_to(&mut policy);
        }
        policy.check = request.check.clone().or(policy.check).filter(|command| !command.is_empty());
        policy.time_limit = request.time_limit.clone().or(policy.time_limit);
        policy.memory_limit = request.memory_limit.or(policy.memory_limit);
        policy.process_limit = request.process_limit.or(policy.process_limit);
        policy.workspace = request.workspace.unwrap_or(policy.workspace);
        Ok(policy)
    }

    /// `derived` are the policies that led here through their `base`.
    fn named<'n>(&'n self, name: &'n str, derived: &mut Vec<&'n str>) -> Answer<Policy> {
        let with_workspace = |policy| Policy { workspace: self.workspace, ..policy };
        let shipped =
            [Policy::strict(), Policy::everyday()].map(with_workspace).into_iter().find(|own| own.name == name);
        let Some(table) = self.policies.get(name) else { return shipped.ok_or_else(|| self.unknown(name)) };
        if table.policy.is_some() {
            return Err(mistake(format!(
                "[policies.{name}] names the policy that it changes with `base`, not `policy`"
            )));
        }
        if derived.contains(&name) {
            return Err(mistake(format!("the policy {name:?} is its own base")));
        }
        derived.push(name);
        let mut policy = match (table.base.as_deref(), shipped) {
            (Some(base), Some(shipped)) if base == name => shipped,
            (Some(base), _) => self.named(base, derived)?,
            (None, shipped) => shipped.unwrap_or_else(|| with_workspace(Policy::strict())),
        };
        table.apply_to(&mut policy);
        Ok(Policy { name: name.into(), ..policy })
    }

    fn unknown(&self, name: &str) -> ApiError {
        let mut known: Vec<String> = self.policies.keys().cloned().collect();
        known.extend([Policy::STRICT, Policy::EVERYDAY].map(Into::into));
        known.sort();
        known.dedup();
        ApiError::new(ErrorCode::Usage, format!("there is no policy {name:?}")).advise(Advice::ChoosePolicy(known))
    }
}
