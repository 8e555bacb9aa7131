//! The two things about a command line that decide how an error is reported, even if the line does not parse.

use std::ffi::OsString;

use super::threads::ThreadCommand;
use super::top::{Cli, Command};
use super::turns::Workspace;

#[derive(Clone, Copy)]
pub struct Intent {
    pub json: bool,
    /// The line runs another command and passes on its exit status, so our own failures need a status apart from those.
    pub runs_command: bool,
}

impl Cli {
    pub fn intent(&self) -> Intent {
        let runs_command = matches!(
            self.command,
            Some(
                Command::Run { .. }
                    | Command::Shell { .. }
                    | Command::Thread(ThreadCommand::Check { .. })
                    | Command::Workspace(Workspace::Exec { .. })
            )
        );
        Intent { json: self.json, runs_command }
    }
}

impl Intent {
    /// Finds the intent of arguments that did not parse.
    pub fn guess(arguments: &[OsString]) -> Self {
        let ours: Vec<_> =
            arguments.iter().take_while(|word| *word != "--").map(|word| word.to_string_lossy()).collect();
        let is_value = |at: usize| at > 0 && matches!(&*ours[at - 1], "-C" | "--thread");
        let names: Vec<_> =
            (0..ours.len()).filter(|&at| !ours[at].starts_with('-') && !is_value(at)).map(|at| &*ours[at]).collect();
        Self {
            json: ours.iter().any(|word| word == "--json"),
            runs_command: matches!(names[..], ["run" | "shell" | "check", ..] | ["workspace", "exec", ..]),
        }
    }
}
