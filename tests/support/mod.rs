//! A sealed world for one test, and short ways to drive the binary in it.

mod acp;
mod agent;
pub mod filesystem;
mod nvim;
mod paused;
mod provider;
pub mod pty;
mod rpc;
mod script;
mod user;
mod web_server;

pub use acp::AcpEditor;
pub use agent::Agent;
pub use nvim::Nvim;
pub use rpc::Rpc;
pub use web_server::serve_text;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde_json::Value;
use tempfile::TempDir;

pub use script::checked;

/// Only so that a test which would hang fails instead.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Options for [`World::sh_on`] that give the script an `/etc` of its own, with only what programs need to start.
pub const OWN_ETC: &str = "--tmpfs /etc --ro-bind-try /etc/ld.so.cache /etc/ld.so.cache";

pub const EVERYTHING: &str = "gc --keep-days 0 --keep-last 0";

pub fn binary() -> PathBuf {
    std::path::absolute(std::env::var_os("NEURON_STORE_BIN").unwrap_or(env!("CARGO_BIN_EXE_neuron-store").into()))
        .unwrap()
}

/// Content that does not compress.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Thirty numbered lines, some replaced.
pub fn lines(replaced: &[(usize, &str)]) -> String {
    let line =
        |n| replaced.iter().find(|(at, _)| *at == n).map_or(format!("line {n}\n"), |(_, text)| format!("{text}\n"));
    (1..=30).map(line).collect()
}

/// A command that replaces one line.
pub fn edit(path: &str, line: usize, text: &str) -> String {
    format!("sed -i '{line}s/^[^\\r]*/{text}/' {path}\n")
}

/// The strings in a list, or in one field of its items, separated by spaces.
pub fn listed(list: &Value, field: &str) -> String {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter();
    items.map(|item| if field.is_empty() { item } else { &item[field] }.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// "modify a, create b".
pub fn changes(turn: &Value) -> String {
    let change = |change: &Value| format!("{} {}", change["kind"].as_str().unwrap(), change["path"].as_str().unwrap());
    turn["changes"].as_array().unwrap().iter().map(change).collect::<Vec<_>>().join(", ")
}

pub fn reasons(document: &Value) -> String {
    listed(&document["reasons"], "code")
}

pub fn id(document: &Value) -> &str {
    document["id"].as_str().unwrap_or_else(|| panic!("no id: {document}"))
}

pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain");
        std::thread::yield_now();
    }
}

/// Mode and content of everything but git metadata.
pub type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn picture(root: &Path) -> Picture {
    let (mut found, mut waiting) = (Picture::new(), vec![root.to_owned()]);
    while let Some(dir) = waiting.pop() {
        for entry in fs::read_dir(dir).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
            let (path, about) = (entry.path(), entry.metadata().unwrap());
            let link = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
            let content = if about.is_file() { fs::read(&path).unwrap() } else { link.unwrap_or_default() };
            found.insert(path.strip_prefix(root).unwrap().to_owned(), (about.mode(), content));
            waiting.extend(about.is_dir().then_some(path));
        }
    }
    found
}

pub struct World {
    pub base: PathBuf,
    pub home: PathBuf,
    /// Where commands start; at first `~/project`.
    pub project: PathBuf,
    pub env: BTreeMap<&'static str, PathBuf>,
    /// Whether a filesystem is mounted on `home`.
    has_own_mount: bool,
    /// Whether every command runs under the filter of `container.py`.
    is_contained: bool,
    _dir: TempDir,
}

impl World {
    /// `setup` is a shell script that makes the project.
    pub fn new(setup: &str) -> Self {
        if let Ok(filesystem) = std::env::var(filesystem::VARIABLE) {
            return Self::on(&filesystem, setup);
        }
        let world = Self::empty();
        world.set_up(setup);
        world
    }

    fn empty() -> Self {
        let dir = tempfile::Builder::new().prefix("ns-").tempdir_in("/tmp").unwrap();
        let base = dir.path().canonicalize().unwrap();
        let (home, project) = (base.join("home"), base.join("home/project"));
        fs::create_dir_all(&project).and_then(|()| fs::create_dir(base.join("runtime"))).unwrap();
        let mut env = BTreeMap::from([
            ("PATH", std::env::var_os("PATH").unwrap().into()),
            ("HOME", home.clone()),
            ("LC_ALL", "C".into()),
            ("TMPDIR", "/tmp".into()),
            ("XDG_RUNTIME_DIR", base.join("runtime")),
            ("NEURON_STORE_HOME", base.join("store")),
            ("NS", binary()),
        ]);
        let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        env.extend(identity.map(|name| (name, "test@example.com".into())));
        Self { base, home, project, env, has_own_mount: false, is_contained: false, _dir: dir }
    }

    fn set_up(&self, setup: &str) {
        self.sh(&format!("umask 022; seq -f 'line %g' 30 > ../lines\n{setup}"));
    }

    /// From now on, commands and the daemon can make no namespace and mount nothing.
    pub fn contained(mut self) -> Self {
        self.is_contained = true;
        self
    }

    /// With everything committed on `main`.
    pub fn with_git(setup: &str) -> Self {
        Self::new(&format!("{setup}\ngit init -qb main; git add -A; git commit -qm start"))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // Whatever started the tests may have had Ctrl-C ignored, which children inherit.
        let mut command = Command::new("/usr/bin/env");
        if self.is_contained {
            command.args(["/usr/bin/python3", "-Ic", include_str!("container.py"), "/usr/bin/env"]);
        }
        command.arg("--default-signal").arg(program);
        command.env_clear().envs(&self.env).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    pub fn finish(command: &mut Command, status: i32) -> Output {
        // Any argument may be a script for a shell.
        for argument in command.get_args() {
            checked(&argument.to_string_lossy());
        }
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(status) && !said.contains("panicked"),
            "{:?}: {}\n{said}",
            command.get_args(),
            output.status
        );
        output
    }

    /// What the person's script prints.
    pub fn sh(&self, script: &str) -> String {
        String::from_utf8_lossy(&Self::finish(self.command("sh").args(["-ec", script]), 0).stdout).into()
    }

    /// As [`Self::sh`], on a machine that bubblewrap's `options` have changed. The daemon runs there too.
    pub fn sh_on(&self, options: &str, script: &str) -> String {
        let as_root = if rustix::process::geteuid().is_root() || options.contains("--unshare-user") {
            ""
        } else {
            "--unshare-user --uid 0 --gid 0"
        };
        let script = format!("trap '$NS daemon stop >/dev/null' EXIT\n{script}");
        let mut command = self.command("bwrap");
        command
            .args(format!("--dev-bind / / {as_root} --cap-add ALL {options}").split_whitespace())
            // The options may have covered the directory of the checkout.
            .arg("--ro-bind")
            .args([binary(), binary()])
            .args(["sh", "-ec", &script]);
        String::from_utf8_lossy(&Self::finish(&mut command, 0).stdout).into()
    }

    /// `words` are split at spaces.
    pub fn raw(&self, status: i32, words: &str) -> Output {
        Self::finish(self.command(binary()).args(words.split(' ')), status)
    }

    pub fn text(&self, words: &str) -> String {
        String::from_utf8_lossy(&self.raw(0, words).stdout).into()
    }

    pub fn exits(&self, status: i32, words: &str) -> Value {
        serde_json::from_slice(&self.raw(status, &format!("--json {words}")).stdout).unwrap()
    }

    pub fn json(&self, words: &str) -> Value {
        self.exits(0, words)
    }

    /// The error's code.
    pub fn error(&self, status: i32, words: &str) -> Value {
        self.exits(status, words)["error"]["code"].take()
    }

    pub fn run(&self, flags: &str, script: &str) -> Command {
        let mut command = self.command(binary());
        command.arg("run").args(flags.split_whitespace()).args(["--", "sh", "-ec", checked(script)]);
        command
    }

    pub fn turn_with(&self, status: i32, flags: &str, script: &str) -> Value {
        serde_json::from_slice(&Self::finish(&mut self.run(&format!("--json {flags}"), script), status).stdout).unwrap()
    }

    pub fn turn(&self, script: &str) -> Value {
        self.turn_with(0, "", script)
    }

    /// What a turn prints.
    pub fn output(&self, script: &str) -> String {
        String::from_utf8_lossy(&Self::finish(&mut self.run("", script), 0).stdout).into()
    }

    /// A turn that runs a Python program, which asserts for itself and may print.
    pub fn python(&self, flags: &str, program: &str) -> Value {
        self.turn_with(0, flags, &format!("python3 - <<'END'\n{program}\nEND"))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.project.join(name), content).unwrap();
    }

    pub fn exists(&self, name: &str) -> bool {
        self.project.join(name).symlink_metadata().is_ok()
    }

    pub fn picture(&self) -> Picture {
        picture(&self.project)
    }

    pub fn daemon(&self) -> Pid {
        Pid::from_raw(self.json("daemon status")["pid"].as_i64().unwrap() as i32).unwrap()
    }

    pub fn configure(&self, settings: &str) {
        let dir = self.home.join(".config/neuron-store");
        fs::create_dir_all(&dir).and_then(|()| fs::write(dir.join("config.toml"), settings)).unwrap();
    }

    /// The room that the store's packs take, in MiB.
    pub fn packed(&self) -> u64 {
        self.json("du")["pack_bytes"].as_u64().unwrap() >> 20
    }

    /// The daemon's mounts below this world's directory.
    pub fn mounts(&self) -> usize {
        let table = fs::read("/proc/self/mounts").unwrap();
        String::from_utf8_lossy(&table)
            .lines()
            .filter(|line| line.starts_with("neuron-store") && line.contains(self.base.to_str().unwrap()))
            .count()
    }
}

/// Returns once the process is gone.
pub fn kill(pid: Pid) {
    let process = pidfd_open(pid, PidfdFlags::empty()).unwrap();
    pidfd_send_signal(&process, Signal::KILL).unwrap();
    poll(&mut [PollFd::new(&process, PollFlags::IN)], None).unwrap();
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.command(binary()).current_dir("/").args(["daemon", "stop"]).output();
        let log = fs::read_to_string(self.env["NEURON_STORE_HOME"].join("daemon.log")).unwrap_or_default();
        if self.has_own_mount {
            let _ = Command::new("umount").arg("--lazy").arg(&self.home).output();
        }
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.base).output();
        assert!(std::thread::panicking() || !log.contains("panicked"), "{log}");
    }
}
