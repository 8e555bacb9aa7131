//! The subcommands that look after the store and its daemon.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Projects {
    /// Give this directory the history of a project that has moved here
    #[command(after_help = "Example:\n  cd ~/new-name && neuron-store projects attach ~/old-name")]
    Attach {
        /// Its id or its old path
        project: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Scratch {
    /// List the ignored files that the thread's turns wrote, with sizes
    #[command(after_help = "Example:\n  neuron-store scratch list --thread review")]
    List,
    /// Drop those files, so that the next turn sees your own files there again
    #[command(after_help = "Example:\n  neuron-store scratch clear target")]
    Clear {
        /// [default: all, caches included]
        paths: Vec<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum Daemon {
    /// Say whether it is running
    #[command(after_help = "Example:\n  neuron-store daemon status --json")]
    Status,
    /// Stop it; running turns become drafts
    #[command(after_help = "Example:\n  neuron-store daemon stop")]
    Stop,
    /// Run it in the foreground
    #[command(after_help = "Example:\n  neuron-store daemon run")]
    Run {
        /// Leave the caller's session, report on stdout once ready, and log to the store
        #[arg(long, hide = true)]
        detach: bool,
        /// First keep what can be read of an index that does not open
        #[arg(long, hide = true)]
        salvage: bool,
    },
}
