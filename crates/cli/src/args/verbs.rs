//! The verbs. Each is both a command and a subcommand of `plan`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use neuron_model::api::HunkName;

fn parse_hunk(typed: OsString) -> Result<HunkName, &'static str> {
    HunkName::parse(typed.as_encoded_bytes()).ok_or("it must be a path, a colon and the number of a hunk")
}

#[derive(Args)]
pub struct Consent {
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct TakingBack {
    /// Where a file has changed since, merge rather than refuse
    #[arg(long)]
    pub merge: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Apply a held or draft turn
    #[command(after_help = "Example:\n  neuron-store accept t3 --exclude docs")]
    Accept {
        /// [default: the thread's newest such turn, or the one that waits]
        turn: Option<String>,
        /// Ask about each hunk
        #[arg(short, long)]
        patch: bool,
        /// Leave out the changes at and below PATH, or with PATH:N the Nth hunk of that file in `diff TURN`
        #[arg(long, value_name = "PATH")]
        exclude: Vec<PathBuf>,
        /// Leave out the Nth hunk of PATH, even if the turn also changes a file called PATH:N
        #[arg(long, value_name = "PATH:N", value_parser = OsStringValueParser::new().try_map(parse_hunk))]
        exclude_hunk: Vec<HunkName>,
        /// Apply the ignored files that the thread wrote below PATH too
        #[arg(long, value_name = "PATH")]
        include: Vec<PathBuf>,
        /// Apply the turn's git commits whatever its policy says, even if its files have been applied already
        #[arg(long)]
        commits: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Take back the thread's last operation
    #[command(after_help = "Example:\n  neuron-store undo --merge")]
    Undo(TakingBack),
    /// Put back what undo took
    #[command(after_help = "Example:\n  neuron-store redo")]
    Redo(TakingBack),
    /// Take back any one turn or operation
    #[command(after_help = "Example:\n  neuron-store revert t2")]
    Revert {
        #[arg(value_name = "TURN|OP")]
        id: String,
        #[command(flatten)]
        how: TakingBack,
    },
    /// Put back a turn that was taken back
    #[command(after_help = "Example:\n  neuron-store reapply t2")]
    Reapply {
        turn: String,
        #[command(flatten)]
        how: TakingBack,
    },
    /// Take back a turn and all that followed it in its thread, in one step
    #[command(after_help = "Example:\n  neuron-store rewind t5 --after")]
    Rewind {
        turn: String,
        /// Keep TURN itself
        #[arg(long)]
        after: bool,
        /// What goes back
        #[arg(long, value_enum, default_value = "both")]
        mode: RewindMode,
        #[command(flatten)]
        how: TakingBack,
    },
    /// Make the files match the thread's branch; the same as `branch restore`
    #[command(after_help = "Example:\n  neuron-store plan align")]
    Align(TakingBack),
    /// Make files as they were, whoever changed them since
    #[command(after_help = "Example:\n  neuron-store restore t3.base src/")]
    Restore {
        /// s1, t1.base, t1.result, o1.before, o1.after, o1.rescued, or a time such as @10m
        rev: String,
        /// [default: everything tracked]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Complete an interrupted operation, leaving alone what somebody else changed
    #[command(after_help = "Example:\n  neuron-store finish o4")]
    Finish {
        operation: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Take back an interrupted operation, leaving alone what somebody else changed
    #[command(after_help = "Example:\n  neuron-store rollback o4")]
    Rollback {
        operation: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Verb {
    /// Whether the person must confirm the plan before it is applied.
    pub fn asks_first(&self) -> bool {
        match self {
            Self::Rewind { how, .. } => !how.consent.yes,
            Self::Restore { consent, .. } => !consent.yes,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RewindMode {
    /// Take the turns back, and go on in a new branch without them
    Both,
    /// Take the turns back, and stay on the branch
    Code,
    /// Go on in a new branch without them, and leave the files as they are
    Conversation,
}
