//! The program's own help, which groups the commands by task and fits one screen.

/// The commands of an ordinary day, each with what it does.
const EVERYDAY: [(&str, &[(&str, &str)]); 4] = [
    (
        "Start a turn",
        &[
            ("AGENT", "claude, codex, gemini, opencode or aider; each prompt is a turn"),
            ("run", "Run any command as one turn"),
            ("send", "Queue a prompt for an agent in the background"),
        ],
    ),
    (
        "See what happened",
        &[
            ("status", "What waits for you; the same as giving no command"),
            ("diff", "What a turn changed"),
            ("show", "One turn, with its prompt, files and conflicts"),
            ("log", "The turns so far, or the versions of a file"),
            ("ui", "All of this in a browser"),
        ],
    ),
    (
        "Decide about a turn",
        &[
            ("accept", "Apply a held turn to your files"),
            ("resolve", "Settle its conflicts"),
            ("reject", "Give it up"),
            ("cancel", "Stop a running turn"),
        ],
    ),
    (
        "Go back",
        &[
            ("undo", "Take back the last change, and keep your own"),
            ("redo", "Put it back"),
            ("rewind", "Take back a turn and all after it"),
        ],
    ),
];

/// All other commands. Each string is a line.
const OTHERS: [(&str, &str); 9] = [
    ("Turns", "shell checkpoint attempt check retry preview threads output"),
    ("Access", "policy allow ports scratch"),
    ("History", "revert reapply restore branch align cat snapshot watch"),
    ("", "export import mount unmount"),
    ("Git", "commit blame bisect"),
    ("Storage", "du gc pin unpin purge projects forget"),
    ("Repair", "doctor finish rollback verify dismiss fsck editor"),
    ("Programs", "plan apply workspace rpc acp hook mcp daemon"),
    ("Set-up", "completions man-pages"),
];

const OPTIONS: &str = "  -C DIR          Act as if started in DIR
  --thread NAME   The line of turns to work in [default: main]
  --json          Print one JSON document, and never ask
  --no-pager      Print without a pager
  -h, --help      Print help
  -V, --version   Print the version";

/// Clap leaves the escape sequences out where it prints no colour.
fn heading(text: &str) -> String {
    format!("\n\x1b[1m\x1b[4m{text}\x1b[0m\n")
}

pub fn template() -> String {
    let mut text =
        String::from("Run agents and scripts on a project that you are still editing.\n\n{usage-heading} {usage}\n");
    for (task, commands) in EVERYDAY {
        text += &heading(&format!("{task}:"));
        text.extend(commands.iter().map(|(name, about)| format!("  \x1b[1m{name:<9}\x1b[0m {about}\n")));
    }
    text += &heading("More (see neuron-store help COMMAND):");
    text.extend(OTHERS.map(|(task, names)| format!("  {task:<9} {names}\n")));
    text + &heading("Options:") + OPTIONS + "\n"
}

#[test]
fn the_help_names_every_command_once() {
    use clap::CommandFactory;
    let everyday = EVERYDAY.iter().flat_map(|(_, commands)| commands.iter().map(|(name, _)| *name));
    let mut named: Vec<_> = everyday.chain(OTHERS.iter().flat_map(|(_, names)| names.split(' '))).collect();
    let cli = super::Cli::command();
    let mut commands: Vec<_> = cli.get_subcommands().map(|command| command.get_name()).chain(["AGENT"]).collect();
    named.sort();
    commands.sort();
    assert_eq!(named, commands);
}
