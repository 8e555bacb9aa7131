//! The tree, a store and a shadow git directory, and ways to run commands on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

pub struct Bench {
    pub home: PathBuf,
    pub tree: PathBuf,
    /// The file that a one-file turn edits.
    pub edited: String,
    /// How often to repeat what takes long.
    pub runs: usize,
}

pub fn workplace() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench")
}

/// The turns of this thread get a copy, and all others a view.
pub const COPY: &str = "copy";

pub fn workspace_of(thread: &str) -> &'static str {
    if thread == COPY { "copy" } else { "fuse" }
}

/// A script that prints how many nanoseconds each of `steps` took, and nothing else.
fn timed(steps: &[&str]) -> String {
    steps.iter().map(|step| format!("t=$(date +%s%N); ({step}) >/dev/null; echo $(($(date +%s%N) - t))\n")).collect()
}

pub fn seconds<const N: usize>(output: &str) -> [f64; N] {
    output.lines().map(|line| line.parse::<f64>().unwrap() / 1e9).collect::<Vec<_>>().try_into().unwrap()
}

/// Seconds.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

impl Bench {
    pub fn edit(&self) -> String {
        format!("echo '/* edited */' >> {}", self.edited)
    }

    /// The time of each step, in `dir`.
    pub fn steps<const N: usize>(&self, dir: &str, steps: [&str; N]) -> [f64; N] {
        seconds(&self.sh(&format!("cd {dir}\n{}", timed(&steps))))
    }

    /// The time of each step, inside one turn whose changes are held.
    pub fn steps_in_turn<const N: usize>(&self, thread: &str, steps: [&str; N]) -> [f64; N] {
        let mut command = self.command(env!("CARGO_BIN_EXE_neuron-store"));
        command.args([
            "run",
            "--review",
            "--thread",
            thread,
            "--workspace",
            workspace_of(thread),
            "--",
            "sh",
            "-ec",
            &timed(&steps),
        ]);
        seconds(&Self::output(command))
    }

    /// The time of each step, in a fresh fuse-overlayfs over the tree.
    pub fn steps_in_overlay<const N: usize>(&self, steps: [&str; N]) -> [f64; N] {
        self.sh(
            "cd ..; mkdir -p upper work merged; fuse-overlayfs -o lowerdir=tree,upperdir=upper,workdir=work merged",
        );
        let times = self.steps("../merged", steps);
        self.sh("cd ..; fusermount3 -u merged; rm -rf upper work; sync");
        times
    }

    pub fn configure(&self, settings: &str) {
        fs::create_dir_all(self.home.join("neuron-store")).unwrap();
        fs::write(self.home.join("neuron-store/config.toml"), settings).unwrap();
    }

    pub fn stop_daemon(&self) {
        let _ = self.command(env!("CARGO_BIN_EXE_neuron-store")).current_dir("/").args(["daemon", "stop"]).output();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.tree).stdin(Stdio::null()).env("NEURON_STORE_HOME", self.home.join("store"));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("XDG_CONFIG_HOME", &self.home);
        command.env("npm_config_cache", self.home.join("npm-cache"));
        command
            .env("RESTIC_REPOSITORY", self.home.join("restic"))
            .env("RESTIC_CACHE_DIR", self.home.join("restic-cache"))
            .env("RESTIC_PASSWORD", "bench");
        command
    }

    pub fn output(mut command: Command) -> String {
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    pub fn sh(&self, script: &str) -> String {
        let mut command = self.command("sh");
        command.args(["-ec", script]);
        Self::output(command)
    }

    pub fn ours(&self, arguments: &[&str]) -> Value {
        let mut command = self.command(env!("CARGO_BIN_EXE_neuron-store"));
        command.arg("--json").args(arguments);
        serde_json::from_str(&Self::output(command)).unwrap()
    }

    /// The id of a turn that ran `script` and landed.
    pub fn turn(&self, script: &str) -> String {
        let turn = self.turn_in("main", script);
        assert_eq!(turn["state"], "applied");
        turn["id"].as_str().unwrap().into()
    }

    pub fn turn_in(&self, thread: &str, script: &str) -> Value {
        self.ours(&["run", "--yes", "--thread", thread, "--workspace", workspace_of(thread), "--", "sh", "-ec", script])
    }

    /// Git with its metadata outside the tree, as agents' checkpoints have it.
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut command = self.command("git");
        command
            .env("GIT_DIR", self.home.join("shadow"))
            .env("GIT_WORK_TREE", &self.tree)
            .args(["-c", "gc.auto=0"])
            .args(arguments);
        Self::output(command)
    }

    /// Returns the tree's id.
    pub fn git_snapshot(&self) -> String {
        if !self.home.join("shadow").exists() {
            self.git(&["init", "-q"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["write-tree"])
    }

    /// Both tools have a snapshot, the daemon is running, and nothing waits to be written.
    pub fn warm_up(&self) {
        self.git_snapshot();
        self.ours(&["run", "--", "true"]);
        self.sh("sync");
    }

    pub fn forget(&self) {
        self.ours(&["daemon", "stop"]);
        self.sh("rm -rf ../store ../shadow ../restic ../restic-cache; sync");
    }

    pub fn mebibytes(&self, directory: &str) -> f64 {
        self.sh(&format!("du -sk ../{directory} | cut -f1")).parse::<f64>().unwrap() / 1024.0
    }

    /// A line of the daemon's `/proc` status, in MiB.
    pub fn daemon_memory(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.ours(&["daemon", "status"])["pid"])).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// Writes the names of `count` tracked C files, spread over the tree, to `../files`.
    pub fn choose_files(&self, count: usize) {
        let listed = self.git(&["grep", "--cached", "-lI", "include", "--", "*.c"]);
        let all: Vec<_> = listed.lines().collect();
        let chosen: Vec<_> = (0..count).map(|n| all[n * all.len() / count]).collect();
        fs::write(self.home.join("files"), chosen.join("\n") + "\n").unwrap();
    }

    /// The id of a turn that edits each of those files.
    pub fn edit_chosen(&self, thread: &str) -> String {
        let mut command = self.command(env!("CARGO_BIN_EXE_neuron-store"));
        command.args(["--json", "run", "--yes", "--thread", thread, "--workspace", workspace_of(thread)]);
        command.args(["--", "xargs", "sed", "-i", "s/include/INCLUDE/"]);
        command.stdin(fs::File::open(self.home.join("files")).unwrap());
        serde_json::from_str::<Value>(&Self::output(command)).unwrap()["id"].as_str().unwrap().into()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.stop_daemon();
        if !std::thread::panicking() {
            fs::write(self.home.join("pristine"), "").unwrap();
        }
    }
}
