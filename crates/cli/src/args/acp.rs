//! The arguments of `acp`, and those with which it starts this program again.

use std::ffi::OsString;

use clap::Args;

use super::turns::{Approval, Confinement, PolicyOptions};

#[derive(Args)]
pub struct Acp {
    #[command(flatten)]
    pub policy: PolicyOptions,
    #[command(flatten)]
    pub approval: Approval,
    #[command(flatten)]
    pub confinement: Confinement,
    /// The agent's command and its arguments [default: the one in the profile that --agent names]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

/// A job that `acp` gives to another process. That gets the same command line, after a first argument that names the job.
#[derive(Clone, Copy)]
pub enum AcpPart {
    Session,
    WithoutProject,
}

impl AcpPart {
    fn argument(self) -> &'static str {
        match self {
            Self::Session => "--acp-session",
            Self::WithoutProject => "--acp-without-project",
        }
    }

    pub fn arguments(self) -> impl Iterator<Item = OsString> {
        [self.argument().into()].into_iter().chain(std::env::args_os().skip(1))
    }

    pub fn of_this_process() -> Option<Self> {
        let first = std::env::args_os().nth(1)?;
        [Self::Session, Self::WithoutProject].into_iter().find(|part| first == part.argument())
    }
}
