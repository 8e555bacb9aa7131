//! The arguments of the commands that start and end turns.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use neuron_model::lifecycle::Policy;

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
}

#[derive(Args)]
pub struct Publishing {
    #[command(flatten)]
    pub approval: Approval,
    /// Publish the ignored files that the thread wrote below PATH too
    #[arg(long, value_name = "PATH")]
    pub include: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Approval {
    /// Hold any change for review
    #[arg(long)]
    review: bool,
    /// Publish despite review reasons (never despite a conflict)
    #[arg(short, long)]
    yes: bool,
}

impl Approval {
    pub fn policy(&self) -> Policy {
        match self {
            Self { review: true, .. } => Policy::Review,
            Self { yes: true, .. } => Policy::Yes,
            _ => Policy::Auto,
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

#[derive(Args, Default)]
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
    /// End the turn, and publish it as `run` does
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
