//! The arguments of the commands that start and end turns.

use std::ffi::OsString;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{Policy, PolicyRequest, TimeLimit, WorkspaceChoice};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum HookEvent {
    Start,
    Stop,
}

#[derive(Args, Default)]
pub struct Start {
    /// What the turn is for [default: the command]
    #[arg(short, long, value_name = "TEXT")]
    pub message: Option<String>,
    /// Look at every file, for changes that raise no event (a live mapping, a hard link from outside)
    #[arg(long)]
    pub rescan: bool,
    /// Go on from a held or draft turn, in its thread, and supersede it
    #[arg(long, value_name = "TURN")]
    pub on: Option<String>,
    /// Belong to that turn: rewind with it, and block its rewind while running
    #[arg(long, value_name = "TURN")]
    pub parent: Option<String>,
    #[command(flatten)]
    pub policy: PolicyOptions,
}

#[derive(Args, Default)]
pub struct PolicyOptions {
    /// What the turn may see, and what is applied unasked: strict, everyday, or one from the settings
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Apply the turn only if this line for the shell passes on the project as it would then be
    #[arg(long, value_name = "SHELL WORDS")]
    check: Option<String>,
    /// End the command after this long, such as 90s or 2h, and keep its work as a draft
    #[arg(long, value_name = "TIME")]
    time_limit: Option<TimeLimit>,
    /// Let the command use this much memory, such as 4GiB
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Let the command have this many processes and threads at once
    #[arg(long, value_name = "N")]
    process_limit: Option<u64>,
    /// Keep the turn's files in a FUSE view or in a copy [default: a view where one can be mounted]
    #[arg(long, value_name = "KIND")]
    workspace: Option<WorkspaceOption>,
    /// The policy for when neither a flag nor the settings name one.
    #[arg(skip)]
    pub fallback: Option<&'static str>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WorkspaceOption {
    Auto,
    Fuse,
    Copy,
}

impl PolicyOptions {
    pub fn request(&self) -> PolicyRequest {
        PolicyRequest {
            name: self.policy.clone(),
            fallback: self.fallback.map(Into::into),
            check: self.check.as_deref().map(Policy::shell_command),
            time_limit: self.time_limit.clone(),
            memory_limit: self.memory_limit.map(|size| size.as_u64()),
            process_limit: self.process_limit,
            workspace: self.workspace.map(|option| match option {
                WorkspaceOption::Auto => WorkspaceChoice::Auto,
                WorkspaceOption::Fuse => WorkspaceChoice::Fuse,
                WorkspaceOption::Copy => WorkspaceChoice::Copy,
            }),
        }
    }
}

#[derive(Args)]
pub struct Attempts {
    /// How many tries [default: one for each --provider, or else 3]
    #[arg(short = 'n', value_name = "N")]
    pub count: Option<u32>,
    /// An agent or provider to give the prompt to; with several, the tries take them in turn
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    pub provider: Vec<String>,
    #[command(flatten)]
    pub policy: PolicyOptions,
    /// The prompt
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    pub text: Option<String>,
    /// A command to run instead; NEURON_STORE_ATTEMPT tells it which try it is
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<String>,
}

#[derive(Args, Default)]
pub struct Publishing {
    #[command(flatten)]
    pub approval: Approval,
    /// Apply the ignored files that the thread wrote below PATH too
    #[arg(long, value_name = "PATH")]
    pub include: Vec<PathBuf>,
}

#[derive(Args, Default)]
pub struct Approval {
    /// Hold any change for review
    #[arg(long)]
    review: bool,
    /// Apply despite review reasons (never despite a conflict)
    #[arg(short, long)]
    yes: bool,
}

impl Approval {
    pub fn policy(&self) -> PublishMode {
        match self {
            Self { review: true, .. } => PublishMode::Review,
            Self { yes: true, .. } => PublishMode::Yes,
            _ => PublishMode::Auto,
        }
    }
}

#[derive(Args)]
pub struct Execution {
    #[command(flatten)]
    pub confinement: Confinement,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(Args, Clone, Default)]
pub struct Confinement {
    /// Let the command really write PATH, outside the project
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<PathBuf>,
    /// Cut the command off from the network
    #[arg(long)]
    pub no_net: bool,
    /// Show the view at a path of its own, and the project read-only
    #[arg(long)]
    pub separate_path: bool,
    /// Use this agent's profile, or `none` [default: by the command's name]
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// Whether the agent is run as an ACP agent, and not through its own interface.
    #[arg(skip)]
    pub speaks_acp: bool,
}

#[derive(Subcommand)]
pub enum Workspace {
    /// Start a turn and print where its view is mounted
    #[command(after_help = "Example:\n  neuron-store workspace open --thread review")]
    Open(Start),
    /// Run a command in an open turn, behind the boundary
    #[command(after_help = "Example:\n  neuron-store workspace exec t3 -- make test")]
    Exec {
        turn: String,
        #[command(flatten)]
        execution: Execution,
    },
    /// End the turn, and apply it as `run` does
    #[command(after_help = "Example:\n  neuron-store workspace capture t3 --review")]
    Capture {
        turn: String,
        #[command(flatten)]
        publishing: Publishing,
    },
    /// End the turn as a draft
    #[command(after_help = "Example:\n  neuron-store workspace discard t3")]
    Discard { turn: String },
}
