//! The global options and the list of commands.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use neuron_model::{HostRule, ThreadName};

use super::acp::Acp;
use super::threads::ThreadCommand;
use super::turns::{Attempts, Confinement, Execution, HookEvent, Publishing, Start, Workspace};
use super::upkeep::{Daemon, Projects, Scratch};
use super::verbs::{Consent, Verb};

/// Run agents and scripts in a copy-on-write view of your project, merge what they did with your own edits, and take
/// it back whenever you like.
#[derive(Parser)]
#[command(name = "neuron-store", version, max_term_width = 110)]
#[command(override_usage = "neuron-store [OPTIONS] [COMMAND]\n       neuron-store [OPTIONS OF RUN] AGENT [ARGS]...")]
#[command(help_template = super::help::template())]
pub struct Cli {
    /// Act as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Everywhere")]
    pub directory: Option<PathBuf>,
    /// Print one JSON document on stdout, and never ask
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub json: bool,
    /// The line of turns to work in [default: main]
    #[arg(long, global = true, value_name = "NAME", help_heading = "Everywhere")]
    pub thread: Option<ThreadName>,
    /// Print without a pager
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub no_pager: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command as one protected turn, or an agent with a turn for each prompt, and apply what it changed
    #[command(
        after_help = "Examples:\n  neuron-store run -- claude\n  neuron-store run -m 'format the sources' -- cargo fmt"
    )]
    Run {
        #[command(flatten)]
        start: Start,
        #[command(flatten)]
        publishing: Publishing,
        #[command(flatten)]
        execution: Execution,
    },
    /// Start a shell in a turn; `checkpoint` there ends one turn and starts the next
    #[command(after_help = "Example:\n  neuron-store shell --thread upgrade")]
    Shell {
        #[command(flatten)]
        start: Start,
        #[command(flatten)]
        publishing: Publishing,
        #[command(flatten)]
        confinement: Confinement,
        /// [default: $SHELL]
        #[arg(trailing_var_arg = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Try one task several times from one snapshot, and compare the results; accepting one rejects the others
    #[command(
        after_help = "Example:\n  neuron-store attempt --provider claude --provider codex --check 'make test' 'Fix the parser'"
    )]
    Attempt(Attempts),
    /// For an editor: speak the Agent Client Protocol on standard input and output, with a turn for each prompt
    #[command(after_help = "Examples:\n  neuron-store acp --agent claude\n  neuron-store acp -- my-agent --acp")]
    Acp(Acp),
    /// Print a policy as it applies to this project
    #[command(after_help = "Example:\n  neuron-store policy everyday")]
    Policy {
        /// [default: the one that `run` would use]
        name: Option<String>,
    },
    /// In `shell`: apply what has changed, and go on from the project as it is now
    #[command(after_help = "Example:\n  neuron-store checkpoint -m 'rename the module'")]
    Checkpoint {
        /// What the turn that ends was for
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
    },
    /// For an agent's hooks: mark the start of a prompt or the end of its answer, given as JSON on standard input
    #[command(after_help = "Example:\n  echo '{\"prompt\": \"Fix the build\"}' | neuron-store hook start")]
    Hook { event: HookEvent },
    /// For an agent: serve MCP on standard input and output, about the turn that it is in
    #[command(after_help = "Example:\n  neuron-store mcp --skill > SKILL.md")]
    Mcp {
        /// Only print the skill that explains the tools
        #[arg(long)]
        skill: bool,
    },
    /// Show what waits for you: running, held and draft turns, and interrupted operations
    #[command(after_help = "Example:\n  neuron-store status")]
    Status,
    /// List turns, operations and snapshots, newest first
    #[command(after_help = "Example:\n  neuron-store log -n 5 src/main.c")]
    Log {
        /// At most N of each
        #[arg(short = 'n', value_name = "N")]
        limit: Option<usize>,
        /// Show the patch of each
        #[arg(short, long)]
        patch: bool,
        /// Only those that changed something at or below PATH
        path: Option<PathBuf>,
    },
    /// Show a turn, operation, snapshot, message or plan
    #[command(after_help = "Example:\n  neuron-store show t3")]
    Show {
        /// [default: the turn that waits, or the thread's newest]
        id: Option<String>,
    },
    /// Show what a turn has changed, as a patch that `git apply` takes
    #[command(
        after_help = "Examples:\n  neuron-store diff t3 --stat\n  neuron-store diff t3 -- src\n  neuron-store diff s1 t3.result"
    )]
    Diff(Comparing),
    /// Show which turn wrote each line of a file
    #[command(after_help = "Example:\n  neuron-store blame src/main.c")]
    Blame { path: PathBuf },
    /// Find the turn that broke a test, by running the test on past states of the project
    #[command(after_help = "Example:\n  neuron-store bisect -- make test")]
    Bisect {
        /// A turn after which the test is known to pass [default: search all turns that are kept]
        #[arg(long, value_name = "TURN")]
        good: Option<String>,
        #[command(flatten)]
        execution: Execution,
    },
    /// Let this project's turns reach a host, or list the hosts that they may
    #[command(after_help = "Examples:\n  neuron-store allow api.example.com\n  neuron-store allow localhost:5432")]
    Allow {
        /// A name, *.DOMAIN, an address or a range such as 10.0.0.0/8; localhost:PORT is a service of yours
        #[arg(value_name = "HOST[:PORT]")]
        host: Option<HostRule>,
        /// For every project
        #[arg(long)]
        everywhere: bool,
        /// Take the permission back
        #[arg(long, requires = "host")]
        remove: bool,
    },
    /// List the ports that running turns listen on, and where each is outside
    #[command(after_help = "Example:\n  neuron-store ports")]
    Ports,
    /// Run a command on the project as it would be with a held turn, and apply nothing
    #[command(after_help = "Example:\n  neuron-store preview t3 -- npm run dev")]
    Preview {
        turn: String,
        #[command(flatten)]
        execution: Execution,
    },
    /// Make a git commit of the changes of these turns, and of nothing else
    #[command(after_help = "Example:\n  neuron-store commit t3 t4 -m 'Add the parser'")]
    Commit {
        /// [default: the thread's newest applied turn]
        #[arg(value_name = "TURN")]
        turns: Vec<String>,
        /// [default: the turns' prompts]
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
    },
    /// Print a file as it was
    #[command(after_help = "Example:\n  neuron-store cat t3.base src/main.c")]
    Cat {
        /// s1, t1.base, t1.result, o1.before, o1.after, o1.rescued, or a time such as @10m
        rev: String,
        path: PathBuf,
    },
    /// Record the project's saved files as they are now
    #[command(after_help = "Example:\n  neuron-store snapshot -m 'before the upgrade'")]
    Snapshot {
        /// What to remember it by
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
    },
    #[command(flatten)]
    Verb(Verb),
    #[command(flatten)]
    Thread(ThreadCommand),
    /// Give up a held or draft turn
    #[command(after_help = "Example:\n  neuron-store reject t3")]
    Reject {
        /// [default: the one that waits]
        turn: Option<String>,
    },
    /// Show what a verb would write, and write nothing
    #[command(subcommand, after_help = "Example:\n  neuron-store plan undo")]
    Plan(Verb),
    /// Carry out exactly the plan that you saw, once
    #[command(after_help = "Example:\n  neuron-store apply 9f2c41d07be3 --key deploy-17")]
    Apply {
        /// The plan's id, or the start of it
        plan: String,
        /// Repeating the request with the same key gives the first outcome and writes nothing
        #[arg(long)]
        key: Option<String>,
    },
    /// Read an operation's paths back, and compare them with what it wrote
    #[command(after_help = "Example:\n  neuron-store verify o4")]
    Verify { operation: String },
    /// Stop being reminded of the saves that an operation rescued
    #[command(after_help = "Example:\n  neuron-store dismiss o4")]
    Dismiss { operation: String },
    /// Keep one turn open over many commands
    #[command(subcommand, after_help = "Example:\n  neuron-store workspace open")]
    Workspace(Workspace),
    /// See or drop the ignored files that a thread's turns wrote
    #[command(subcommand, after_help = "Example:\n  neuron-store scratch list")]
    Scratch(Scratch),
    /// Write a revision to a directory, a turn to a file, or a turn's git commits to a bundle
    #[command(
        after_help = "Examples:\n  neuron-store export t3.base ../before\n  neuron-store export t3 --turn fix.turn\n  neuron-store export t3 --bundle t3.bundle"
    )]
    Export {
        #[arg(value_name = "REV|TURN")]
        what: String,
        /// A new or empty directory
        #[arg(required_unless_present_any = ["bundle", "turn"], conflicts_with_all = ["bundle", "turn", "repository"])]
        dir: Option<PathBuf>,
        /// The bundle to create
        #[arg(long, value_name = "FILE")]
        bundle: Option<PathBuf>,
        /// The file to create, for `import` on any machine
        #[arg(long, value_name = "FILE", conflicts_with_all = ["bundle", "repository"])]
        turn: Option<PathBuf>,
        /// The repository's directory, if the turn committed in several
        #[arg(long, value_name = "PATH")]
        repository: Option<PathBuf>,
    },
    /// Bring in a file from `export --turn` as a held turn
    #[command(after_help = "Example:\n  neuron-store import fix.turn")]
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Serve the review page on this machine, and open it in a browser
    #[command(after_help = "Example:\n  neuron-store ui")]
    Ui {
        /// [default: the one that it last used for this project, else any that is free]
        #[arg(long)]
        port: Option<u16>,
        /// Only print its address
        #[arg(long)]
        no_open: bool,
    },
    /// Say whether an editor has the project, or go on without one that is gone
    #[command(after_help = "Example:\n  neuron-store editor release")]
    Editor {
        /// Write to the disk again, whatever that editor had loaded
        #[arg(value_parser = ["release"])]
        action: Option<String>,
    },
    /// Show the project's history as read-only directories
    #[command(after_help = "Example:\n  neuron-store mount ~/history && diff -r ~/history/turns/t3/{base,result}")]
    Mount {
        /// An empty directory
        dir: PathBuf,
        /// Show only this revision
        #[arg(long)]
        rev: Option<String>,
    },
    /// End a history mount
    #[command(after_help = "Example:\n  neuron-store unmount ~/history")]
    Unmount { dir: PathBuf },
    /// Snapshot your own saves, after five minutes of quiet
    #[command(after_help = "Example:\n  neuron-store watch on")]
    Watch {
        /// [default: only say which it is]
        #[arg(value_parser = ["on", "off"])]
        state: Option<String>,
    },
    /// Expire old history in every project, and give the space back; this also happens by itself
    #[command(after_help = "Example:\n  neuron-store gc --keep-days 7 --keep-last 20 --dry-run")]
    Gc {
        /// Keep what is younger than N days [default: 30, or as in the settings]
        #[arg(long, value_name = "N")]
        keep_days: Option<u64>,
        /// Keep each project's last N turns, snapshots and operations [default: 100, or as in the settings]
        #[arg(long, value_name = "N")]
        keep_last: Option<u64>,
        /// Only say what would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Keep a turn or snapshot for good
    #[command(after_help = "Example:\n  neuron-store pin s4")]
    Pin { id: String },
    /// Let a pinned turn or snapshot expire again
    #[command(after_help = "Example:\n  neuron-store unpin s4")]
    Unpin { id: String },
    /// Show what each project and its pins hold in the store
    #[command(after_help = "Example:\n  neuron-store du")]
    Du,
    /// List the store's projects
    #[command(after_help = "Example:\n  neuron-store projects")]
    Projects {
        #[command(subcommand)]
        action: Option<Projects>,
    },
    /// Erase a project's history, and leave its files alone
    #[command(after_help = "Example:\n  neuron-store forget ~/old-project")]
    Forget {
        /// An id or a path from `projects` [default: this one]
        project: Option<PathBuf>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Erase a secret from the history, or every stored version of a file
    #[command(after_help = "Examples:\n  neuron-store purge --text\n  neuron-store purge config/keys.json")]
    Purge {
        #[arg(required_unless_present = "text", conflicts_with = "text")]
        path: Option<PathBuf>,
        /// Ask for a text, or read it from standard input, and overwrite it with * wherever the history has it
        #[arg(long)]
        text: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Read the whole store, and say what any damage affects
    #[command(after_help = "Example:\n  neuron-store fsck --repair")]
    Fsck {
        /// Rebuild the index from the packs, and heal content from project files that have it
        #[arg(long)]
        repair: bool,
    },
    /// Speak the daemon's JSON-RPC API on standard input and output
    #[command(
        after_help = "Example:\n  echo '{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"daemon.status\"}' | neuron-store rpc"
    )]
    Rpc {
        /// Only print the API's JSON Schema
        #[arg(long)]
        schema: bool,
    },
    /// Print the script that completes commands and ids in a shell
    #[command(after_help = "Example:\n  source <(neuron-store completions bash)")]
    Completions {
        #[arg(value_parser = ["bash", "fish", "zsh"])]
        shell: String,
    },
    /// Write a man page for each command
    #[command(after_help = "Example:\n  neuron-store man-pages ~/.local/share/man/man1")]
    ManPages { dir: PathBuf },
    /// Check that turns can run on this machine, and say how to fix it if not
    #[command(after_help = "Example:\n  neuron-store doctor")]
    Doctor,
    /// Look at or stop the background process, which starts by itself
    #[command(subcommand, after_help = "Example:\n  neuron-store daemon status")]
    Daemon(Daemon),
}

#[derive(Args)]
pub struct Comparing {
    /// A turn, running or not, an operation or a plan; or a revision, which alone is compared with the project [default:
    /// the turn that waits, or the thread's newest]
    #[arg(value_name = "ID|REV")]
    pub from: Option<String>,
    #[arg(value_name = "REV")]
    pub to: Option<String>,
    /// Only count the lines of each file
    #[arg(long)]
    pub stat: bool,
    /// Show both sides of each of the turn's conflicts instead
    #[arg(long, conflicts_with = "stat")]
    pub conflicts: bool,
    /// Only the changes at and below these paths
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}
