//! A stand-in for an agent, with a profile of its own. Its prompts are shell scripts, and it calls its hooks as the real
//! ones do.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{World, binary, checked};

/// Without arguments it runs each line that it reads, and reports a failure wherever `sh -e` would have stopped.
/// Otherwise it answers one prompt, and keeps conversations.
const PROGRAM: &str = r#"#!/bin/bash
[ "$1" = --hooked ] || exit 9
if [ $# = 1 ]; then
    trap 'failed=$?' ERR
    while read -r line; do failed=0; eval "$line" 2>&1; echo "--- $(($? ? $? : failed))"; done
    exit
fi
[ "$2" = new ] || [ -e ~/.standin/"$3" ] || exit 1
prompt=$(cat)
echo "{\"session_id\": \"$3\"}" | neuron-store hook start >/dev/null
echo "$prompt" >> ~/.standin/"$3"
cat ~/.standin/"$3"
eval "${prompt##*$'\n'}"
echo '{"last_assistant_message": "All done."}' | neuron-store hook stop >/dev/null
"#;

const SETTINGS: &str = r#"
[agents.standin]
hooks = true
arguments = ["--hooked"]
send = ["standin", "new", "{conversation}"]
resume = ["standin", "resume", "{conversation}"]
placeholders = [".stub", ".stubs", ".stubs/inner"]

[agents.standin.state.home]
path = "${STANDIN_HOME:-~/.standin}"
writable = ["history"]
read_only = ["settings.json", "*.conf", "hooks/", "cache/bin/"]
never_made = ["legacy"]
hidden = ["sockets/"]
"#;

pub struct Agent {
    pub process: Child,
    screen: BufReader<ChildStdout>,
    exchanges: u32,
}

impl World {
    /// Its file `a` has thirty lines.
    pub fn with_agent(setup: &str) -> Self {
        let mut world = Self::new(&format!("cp ../lines a; mkdir ../bin\n{setup}"));
        world.write("../bin/standin", PROGRAM);
        world.sh("chmod +x ../bin/standin");
        world.env.insert("PATH", format!("{}/bin:{}", world.home.display(), world.env["PATH"].display()).into());
        world.configure(SETTINGS);
        world
    }

    /// `run` with the stand-in, which is then waiting for a prompt.
    pub fn agent(&self, flags: &str) -> Agent {
        self.start_agent(self.command(binary()).arg("run").args(flags.split_whitespace()).args(["--", "standin"]))
    }

    pub fn start_agent(&self, command: &mut std::process::Command) -> Agent {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut agent = Agent { screen: BufReader::new(process.stdout.take().unwrap()), process, exchanges: 0 };
        agent.sh("true");
        agent
    }
}

impl Agent {
    /// The script's exit status and what it printed.
    pub fn attempt(&mut self, script: &str) -> (i32, String) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", checked(script).trim().replace('\n', "; ")).unwrap();
        let mut printed = String::new();
        loop {
            let mut line = String::new();
            assert!(self.screen.read_line(&mut line).unwrap() > 0, "the agent ended after {printed:?}");
            match line.split_once("--- ").and_then(|(rest, status)| Some((rest, status.trim().parse().ok()?))) {
                Some((rest, status)) => return (status, printed + rest),
                None => printed += &line,
            }
        }
    }

    pub fn sh(&mut self, script: &str) -> String {
        let (status, printed) = self.attempt(script);
        assert_eq!(status, 0, "{script}: {printed}");
        printed
    }

    pub fn hook(&mut self, event: &str, input: Value) -> (i32, String) {
        self.attempt(&format!("echo '{}' | neuron-store hook {event}", input.to_string().replace('\'', r"'\''")))
    }

    /// What the hook has for the screen and for the model.
    pub fn start(&mut self, prompt: &str) -> String {
        self.exchanges += 1;
        self.steer(prompt)
    }

    /// A prompt within the answer that is under way.
    pub fn steer(&mut self, prompt: &str) -> String {
        let (status, said) =
            self.hook("start", json!({ "session_id": "c1", "turn_id": self.exchanges.to_string(), "prompt": prompt }));
        assert_eq!(status, 0, "{said}");
        said
    }

    pub fn stop(&mut self) -> String {
        self.hook("stop", json!({ "session_id": "c1" })).1
    }

    /// A whole turn. Returns what both hooks said.
    pub fn prompt(&mut self, script: &str) -> String {
        let started = self.start(script);
        self.sh(script);
        started + &self.stop()
    }

    /// The exit status, and the report.
    pub fn quit(self) -> (i32, String) {
        let output = self.process.wait_with_output().unwrap();
        (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&output.stderr).into())
    }
}
