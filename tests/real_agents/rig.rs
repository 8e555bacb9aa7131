//! One agent with a home of its own, dummy keys and a model server. Whatever else it tries to reach goes to that server
//! as its proxy, which refuses.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{PATIENCE, World, binary, id, wait_until};

pub struct Rig {
    pub world: World,
    pub agent: &'static str,
    model: Child,
    settings: (PathBuf, String),
}

/// The agent's settings file, which points it at `url`.
fn settings(agent: &str, url: &str) -> (&'static str, String) {
    match agent {
        "codex" => (
            ".codex/config.toml",
            format!(
                "model = 'mock'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
                 model_providers.mock = {{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_KEY' }}\n"
            ),
        ),
        "claude" => {
            let permissions = json!({ "defaultMode": "acceptEdits", "allow": ["Bash"] });
            (".claude/settings.json", json!({ "permissions": permissions, "tui": "default" }).to_string())
        }
        "gemini" => (
            ".gemini/settings.json",
            json!({
                "model": { "name": "gemini-2.5-pro" }, "security": { "auth": { "selectedType": "gemini-api-key" } },
                "general": { "enableAutoUpdateNotification": false }, "privacy": { "usageStatisticsEnabled": false },
            })
            .to_string(),
        ),
        _ => {
            let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": "dummy" });
            let mock = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "mock": {} } });
            (
                ".config/opencode/opencode.json",
                json!({ "model": "mock/mock", "permission": "allow", "provider": { "mock": mock } }).to_string(),
            )
        }
    }
}

impl Rig {
    /// Its project has a file `a` of thirty lines.
    pub fn new(agent: &'static str) -> Self {
        Self::with_project(agent, "cp ../lines a")
    }

    /// `setup` makes the project, which is then committed. `$SAMPLES` is where `scripts/sample-projects` put its own.
    pub fn with_project(agent: &'static str, setup: &str) -> Self {
        assert!(!rustix::process::geteuid().is_root(), "these run as an ordinary user: use make test-agents");
        let agents = PathBuf::from(std::env::var_os("AGENTS").expect("use make test-agents"));
        let (installed, samples) = (agents.join("node_modules/.bin"), agents.join("projects"));
        assert!(installed.join(agent).exists(), "{agent} is not in {installed:?}");
        let mut world = World::with_git(&format!(
            "SAMPLES={}\n{setup}\nmkdir ../signals ../../temporary; touch ../signals/gate; ln -s signals/gate ../gate",
            samples.display()
        ));
        world.env.insert("SAMPLES", samples);
        world.configure("sandbox.allow = ['~/signals']");

        let mut server = world.command("python3");
        server.args(["-c", include_str!("model.py")]).arg(world.base.join("requests")).arg(&world.project);
        let (mut model, mut port) = (server.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(model.stdout.take().unwrap()).read_line(&mut port).unwrap();
        let url = format!("http://127.0.0.1:{}", port.trim());
        let urls = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"];
        world.env.extend(urls.map(|name| (name, url.clone().into())));
        world.env.extend(["MOCK_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name, "dummy".into())));
        let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENCODE_DISABLE_MODELS_FETCH"];
        world.env.extend(quiet.map(|name| (name, "1".into())));
        world.env.extend([
            ("NO_PROXY", "127.0.0.1,localhost".into()),
            // With a plugin, OpenCode starts only once it has installed its own package or failed to.
            ("npm_config_offline", "true".into()),
            ("LC_ALL", "C.UTF-8".into()),
            ("SHELL", "/bin/bash".into()),
            // Codex will not keep its helpers below the temporary directory.
            ("TMPDIR", world.base.join("temporary")),
            ("PATH", format!("{}:{}", installed.display(), world.env["PATH"].display()).into()),
        ]);

        let (name, text) = settings(agent, &url);
        let file = world.home.join(name);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, &text)).unwrap();
        // OpenCode makes this when it first runs, and does not start if it cannot.
        fs::write(file.with_file_name(".gitignore"), "").unwrap();
        let onboarded = json!({
            "hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true,
            "customApiKeyResponses": { "approved": ["dummy"] },
            "projects": { world.project.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        fs::write(world.home.join(".claude.json"), onboarded.to_string()).unwrap();
        Self { world, agent, model, settings: (file, text) }
    }

    pub fn post(&self, prompt: &str) {
        self.world.send(&format!("--provider {}", self.agent), prompt);
    }

    /// The newest message's turn, once its agent has ended well.
    pub fn outcome(&self) -> Value {
        let is_over = |thread: &Value| thread["queued"] == json!([]) && thread["turn"]["state"] != "running";
        let turn =
            self.world.until("threads.list", json!({}), |list| is_over(&list["threads"][0]))["threads"][0]["turn"]
                .take();
        let output = self.world.text(&format!("output {} --follow", id(&turn)));
        assert!(turn["exit_code"] == 0 && output.contains("finished-"), "{turn}\n{output}");
        turn
    }

    pub fn send(&self, prompt: &str) -> Value {
        self.post(prompt);
        self.outcome()
    }

    /// A command that waits at the world's gate.
    pub fn pause(&self) -> String {
        format!("touch {0}/signals/paused; flock -s {0}/signals/gate true", self.world.home.display())
    }

    pub fn await_pause(&self) {
        wait_until(|| fs::remove_file(self.world.home.join("signals/paused")).is_ok());
    }

    pub fn last_request(&self) -> String {
        let requests = fs::read_to_string(self.world.base.join("requests")).unwrap();
        requests.lines().last().unwrap().into()
    }

    pub fn assert_settings_untouched(&self) {
        let (file, text) = &self.settings;
        assert_eq!(fs::read_to_string(file).unwrap(), *text);
        wait_until(|| !file.with_file_name("hooks").exists());
    }

    /// `neuron-store run -- AGENT`, once that takes a prompt.
    pub fn open(&self) -> Screen<'_> {
        self.open_with("run --")
    }

    /// `neuron-store AGENT`, once that takes a prompt.
    pub fn open_by_name(&self) -> Screen<'_> {
        self.open_with("")
    }

    /// What the agent's interface shows whenever it takes a prompt.
    pub fn sign_of_readiness(&self) -> &'static str {
        match self.agent {
            "codex" => "mock default",
            "claude" => "accept edits on",
            "gemini" => "Type your message",
            _ => "ctrl+p",
        }
    }

    fn open_with(&self, words: &str) -> Screen<'_> {
        let options = if self.agent == "gemini" { "--approval-mode=yolo" } else { "" };
        let command = format!("{} {words} {} {options}; echo status=$?; read _", binary().display(), self.agent);
        let screen = Screen(self);
        screen.tmux(&["new-session", "-d", "-x", "200", "-y", "150", &command]);
        // In a container the workspace has a path of its own, about which Claude Code asks.
        let in_container = !Path::new("/dev/fuse").exists();
        let ready = self.sign_of_readiness();
        let trust = || {
            if in_container && screen.shows("Yes, I trust this folder") {
                screen.tmux(&["send-keys", if screen.shows("❯ Yes") { "Enter" } else { "Down" }]);
            }
        };
        screen.insist(|| screen.shows(ready), ready, trust);
        screen
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = (self.model.kill(), self.model.wait());
    }
}

/// These interfaces ask their terminal questions and redraw in place, so a real one reads them.
pub struct Screen<'a>(&'a Rig);

impl Screen<'_> {
    fn tmux(&self, words: &[&str]) -> String {
        let world = &self.0.world;
        let output =
            world.command("tmux").args(["-f", "/dev/null", "-S"]).arg(world.base.join("tmux")).args(words).output();
        String::from_utf8_lossy(&output.unwrap().stdout).into()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.tmux(&["capture-pane", "-p"]).contains(text)
    }

    /// Does `meanwhile` each time that a second has passed without it.
    fn insist(&self, holds: impl Fn() -> bool, wanted: &str, meanwhile: impl Fn()) -> &Self {
        let (start, mut seconds) = (Instant::now(), 0);
        while !holds() {
            assert!(
                start.elapsed() < PATIENCE,
                "never saw {wanted:?} in:\n{}",
                self.tmux(&["capture-pane", "-p"]).trim()
            );
            if start.elapsed().as_secs() > seconds {
                seconds += 1;
                meanwhile();
            }
        }
        self
    }

    pub fn expect(&self, text: &str) -> &Self {
        self.insist(|| self.shows(text), text, || ())
    }

    /// Enter that comes hard on other keys is taken for part of a paste, so it may have to be pressed again.
    fn enter(&self, text: &str, is_taken: impl Fn() -> bool) -> &Self {
        self.tmux(&["send-keys", "-l", text]);
        self.expect(&text[..text.len().min(30)]).insist(is_taken, text, || drop(self.tmux(&["send-keys", "Enter"])))
    }

    pub fn say(&self, prompt: &str) -> &Self {
        let requests = self.0.world.base.join("requests");
        self.enter(prompt, || fs::read_to_string(&requests).unwrap_or_default().contains(prompt))
    }

    /// Waits for neuron-store's question to name `reason`, and answers it.
    pub fn decide(&self, reason: &str, answer: &str) -> &Self {
        self.expect(reason).expect("[l]ater?").tmux(&["send-keys", answer, "Enter"]);
        self.insist(|| !self.shows("[l]ater?"), "the end of the question", || ())
    }

    pub fn interrupt(&self) {
        self.tmux(&["send-keys", "Escape"]);
        self.expect(match self.0.agent {
            "gemini" => "cancelled",
            "opencode" => "again to interrupt",
            _ => "nterrupted",
        });
        if self.0.agent == "opencode" {
            self.tmux(&["send-keys", "Escape"]);
            self.expect("interrupted");
        }
    }

    pub fn quit(&self) {
        self.enter("/exit", || self.shows("status=")).expect("status=0");
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
