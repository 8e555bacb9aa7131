//! The tree, a store and a shadow git directory, and ways to run commands on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

const SOURCE: &str = "/usr/src/linux-source-6.1.tar.xz";

pub struct Bench {
    pub home: PathBuf,
    pub tree: PathBuf,
}

/// Seconds.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

impl Bench {
    pub fn new() -> Self {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
        let bench = Self { tree: home.join("linux-source-6.1"), home };
        // A run that was cut off may have left the tree changed.
        if !bench.home.join("pristine").exists() {
            assert!(Path::new(SOURCE).exists(), "{SOURCE} is missing: use `make bench`");
            if bench.tree.exists() {
                bench.forget();
            }
            let _ = fs::remove_dir_all(&bench.home);
            fs::create_dir_all(&bench.tree).unwrap();
            // Debian's packaging ignores everything but its own directory. The empty `.git` marks the project's top.
            bench.sh(&format!("tar -C .. -xf {SOURCE} && sed -i '/^\\/\\*$/d' .gitignore && mkdir .git && sync"));
        }
        let _ = fs::remove_file(bench.home.join("pristine"));
        bench
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.tree).stdin(Stdio::null()).env("NEURON_STORE_HOME", self.home.join("store"));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("XDG_CONFIG_HOME", &self.home);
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
        let turn = self.ours(&["run", "--yes", "--", "sh", "-ec", script]);
        assert_eq!(turn["state"], "applied");
        turn["id"].as_str().unwrap().into()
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
    pub fn edit_chosen(&self) -> String {
        let mut command = self.command(env!("CARGO_BIN_EXE_neuron-store"));
        command.args(["--json", "run", "--yes", "--", "xargs", "sed", "-i", "s/include/INCLUDE/"]);
        command.stdin(fs::File::open(self.home.join("files")).unwrap());
        serde_json::from_str::<Value>(&Self::output(command)).unwrap()["id"].as_str().unwrap().into()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = self.command(env!("CARGO_BIN_EXE_neuron-store")).args(["daemon", "stop"]).output();
        if !std::thread::panicking() {
            fs::write(self.home.join("pristine"), "").unwrap();
        }
    }
}
