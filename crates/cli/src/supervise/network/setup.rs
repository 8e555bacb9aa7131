//! Works out a command's network from its policy, its agent and the person's own tools.

use std::ffi::OsString;
use std::path::PathBuf;

use neuron_agents::Profile;
use neuron_daemon::Layout;
use neuron_git::Repository;
use neuron_model::api::{Place, WorkspaceDoc};
use neuron_model::{HostRule, NetworkAccess, ThreadName, TurnId};
use neuron_network::{Permissions, Registries, base_urls, destination_of_remote, proxy_variables, urls_after};
use neuron_sandbox::{RunDirectory, SSH_AGENT_NAME, SSH_AGENT_PATH, ssh_command_through_proxy, ssh_through_proxy};
use parking_lot::Mutex;

use crate::context::Context;

/// In an agent's settings, the URL of its model follows one of these.
const BASE_URL_KEYS: [&str; 4] = ["base_url", "baseurl", "api-base", "api_base"];

/// Which of the command's ports the person is told of on standard error.
#[derive(Clone, Copy, PartialEq)]
pub enum PortNotices {
    None,
    /// Those that have another number outside.
    Renumbered,
    All,
}

pub struct Network {
    pub(super) layout: Layout,
    pub(super) place: Place,
    pub(super) project: PathBuf,
    pub(super) thread: ThreadName,
    pub(super) turn: TurnId,
    /// `None` unless the command has a private network with a relay.
    pub(super) permissions: Option<Permissions>,
    /// The socket of the person's `ssh-agent`, if that is relayed.
    pub(super) ssh_agent: Option<PathBuf>,
    pub port_notices: PortNotices,
    /// The hosts from which the agent fetches news and updates as it starts. Emptied by its first prompt.
    pub not_asked_yet: Mutex<Vec<HostRule>>,
}

fn permissions(
    context: &Context,
    workspace: &WorkspaceDoc,
    profile: Option<&Profile>,
    agent_settings: &str,
) -> Permissions {
    let project = workspace.project.as_path();
    // A configuration that cannot be read has stopped the snapshot already.
    let remotes = Repository::of_checkout(project).and_then(|repository| repository.persons_remotes().ok());
    let mut permissions = Permissions { for_run: workspace.policy.hosts.clone(), ..Permissions::default() };
    permissions.configured.extend(remotes.iter().flatten().filter_map(|remote| destination_of_remote(remote)));
    permissions.configured.extend(Registries::new(project.to_owned()).in_settings(context.home.as_deref()));
    permissions.configured.extend(base_urls());
    permissions.configured.extend(urls_after(agent_settings, &BASE_URL_KEYS));
    if let Some(profile) = profile {
        permissions.for_run.extend_from_slice(&profile.hosts);
        permissions.never_asked.clone_from(&profile.never_asked);
    }
    permissions
}

impl Network {
    pub fn new(
        context: &Context,
        workspace: &WorkspaceDoc,
        access: NetworkAccess,
        profile: Option<&Profile>,
        agent_settings: &str,
    ) -> Self {
        let agent_socket =
            std::env::var_os("SSH_AUTH_SOCK").filter(|socket| workspace.policy.ssh_agent && !socket.is_empty());
        Self {
            layout: context.layout.clone(),
            place: Place { cwd: workspace.project.clone(), home: None },
            project: workspace.project.as_path().to_owned(),
            thread: workspace.turn.thread.clone(),
            turn: workspace.turn.id,
            permissions: (access == NetworkAccess::Ask)
                .then(|| permissions(context, workspace, profile, agent_settings)),
            not_asked_yet: Mutex::new(profile.map(|profile| profile.not_asked_at_start.clone()).unwrap_or_default()),
            ssh_agent: agent_socket.map(Into::into),
            // Text that is printed over an agent's screen garbles it.
            port_notices: if profile.is_some() { PortNotices::None } else { PortNotices::Renumbered },
        }
    }

    pub fn is_private(&self) -> bool {
        self.permissions.is_some()
    }

    /// The variables that lead the command's programs to the relay.
    pub fn variables(&self, without_mounts: Option<&RunDirectory>) -> Vec<(String, OsString)> {
        let mut variables = Vec::new();
        if self.is_private() {
            variables.extend(proxy_variables().into_iter().map(|(name, value)| (name, value.into())));
        }
        let has_own_ssh = ["GIT_SSH_COMMAND", "GIT_SSH"].iter().any(|name| std::env::var_os(name).is_some());
        if self.is_private() && without_mounts.is_some() && !has_own_ssh {
            variables.push(("GIT_SSH_COMMAND".into(), ssh_command_through_proxy().into()));
        }
        if self.ssh_agent.is_some() {
            let socket = without_mounts.map_or(SSH_AGENT_PATH.into(), |run| run.path().join(SSH_AGENT_NAME));
            variables.push(("SSH_AUTH_SOCK".into(), socket.into()));
        }
        variables
    }

    /// The files that do the same for programs which take no such variable.
    pub fn files(&self) -> Option<(PathBuf, String)> {
        self.is_private().then(ssh_through_proxy).flatten()
    }
}
