//! The hosts that the person's own tools are set up to use: models' base URLs, git remotes and package registries.
//!
//! Nothing that a turn can write is consulted. So the project's own `.npmrc` does not count, and nor does a package manager
//! that is installed in the project.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use hyper::Uri;
use neuron_model::Destination;
use tokio::sync::OnceCell;

const TIME_TO_REPORT: Duration = Duration::from_secs(5);

/// Where one package manager has its registries.
struct Manager {
    /// The beginnings of its variables' names, in lower case.
    variables: &'static [&'static str],
    /// Its settings, below the home directory.
    files: &'static [&'static str],
    /// A URL is a registry's if one of these comes before it in its line.
    keys: &'static [&'static str],
    /// The command that prints its registries, defaults included. It is empty if there is none.
    report: &'static [&'static str],
}

const MANAGERS: [Manager; 5] = [
    Manager {
        variables: &["npm_config_", "yarn_", "bun_config_", "corepack_npm_"],
        files: &[".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".bunfig.toml"],
        keys: &["registry"],
        report: &["npm", "config", "get", "registry", "fund"],
    },
    Manager {
        variables: &["pip_"],
        files: &[".config/pip/pip.conf", ".pip/pip.conf"],
        keys: &["index", "default"],
        report: &["pip", "install", "--help"],
    },
    Manager { variables: &["uv_"], files: &[".config/uv/uv.toml"], keys: &["index", "url"], report: &[] },
    Manager {
        variables: &["cargo_registries_", "cargo_source_"],
        files: &[".cargo/config.toml", ".cargo/config"],
        keys: &["registry", "index"],
        report: &[],
    },
    Manager { variables: &["goproxy"], files: &[".config/go/env"], keys: &["goproxy"], report: &["go", "env"] },
];

pub(crate) fn destination_of(url: &Uri) -> Option<Destination> {
    let usual_port = match url.scheme_str()? {
        "http" | "ws" => 80,
        "https" | "wss" => 443,
        "ssh" => 22,
        "git" => 9418,
        _ => return None,
    };
    Some(Destination { host: url.host()?.parse().ok()?, port: url.port_u16().unwrap_or(usual_port) })
}

/// The HTTP URLs in `text` that follow one of `keys` in their line. The keys are in lower case, and comments do not count.
pub fn urls_after(text: &str, keys: &[&str]) -> Vec<Destination> {
    let (text, mut found) = (text.to_ascii_lowercase(), Vec::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let Some(start) = keys.iter().filter_map(|key| line.find(key)).min() else { continue };
        let words = line[start..].split(|c: char| c.is_whitespace() || "\"'=,|()+".contains(c));
        found.extend(
            words.filter(|word| word.starts_with("http")).filter_map(|word| destination_of(&word.parse().ok()?)),
        );
    }
    found
}

/// A line `NAME=VALUE` for each variable whose name, in lower case, `is_wanted`.
fn variables(is_wanted: impl Fn(&str) -> bool) -> String {
    let all = env::vars_os().filter(|(name, _)| is_wanted(&name.to_string_lossy().to_ascii_lowercase()));
    all.map(|(name, value)| format!("{}={}\n", name.display(), value.display())).collect()
}

/// Where the variables such as `OPENAI_BASE_URL` point.
pub fn base_urls() -> Vec<Destination> {
    const ENDINGS: [&str; 2] = ["_base_url", "_api_base"];
    urls_after(&variables(|name| ENDINGS.iter().any(|ending| name.ends_with(ending))), &ENDINGS)
}

/// `None` for a remote that is a path.
pub fn destination_of_remote(remote: &str) -> Option<Destination> {
    if remote.contains("://") {
        return destination_of(&remote.parse().ok()?);
    }
    // This is the form `user@host:path`.
    let (login, _) = remote.split_once(':').filter(|(login, _)| !login.contains('/'))?;
    Some(Destination { host: login.rsplit('@').next()?.parse().ok()?, port: 22 })
}

impl Manager {
    fn owns_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|start| name.starts_with(start))
    }

    /// Has the manager report from outside the project, so that it reads none of the project's files.
    async fn ask(&self, project: &Path) -> Option<Vec<Destination>> {
        let (program, arguments) = self.report.split_first()?;
        let is_outside = |dir: &PathBuf| {
            dir.is_absolute()
                && !dir.starts_with(project)
                && dir.canonicalize().is_ok_and(|real| !real.starts_with(project))
        };
        let path = env::join_paths(env::split_paths(&env::var_os("PATH")?).filter(is_outside)).ok()?;
        let is_kept = |(name, _): &(OsString, OsString)| ["HOME", "XDG_CONFIG_HOME"].iter().any(|kept| name == kept);
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).current_dir("/").env_clear().envs(env::vars_os().filter(is_kept)).env("PATH", path);
        // Pip wraps its help at the terminal's width.
        command.env("COLUMNS", "1000").stdin(Stdio::null()).process_group(0).kill_on_drop(true);
        let output = tokio::time::timeout(TIME_TO_REPORT, command.output()).await.ok()?.ok()?;
        Some(urls_after(&String::from_utf8_lossy(&output.stdout), self.keys))
    }
}

/// The registries of the person's package managers.
pub struct Registries {
    project: PathBuf,
    reported: [OnceCell<Vec<Destination>>; MANAGERS.len()],
}

impl Registries {
    pub fn new(project: PathBuf) -> Self {
        Self { project, reported: Default::default() }
    }

    /// Those that variables and the usual settings files name. Finding these starts no program.
    pub fn in_settings(&self, home: Option<&Path>) -> Vec<Destination> {
        let mut found = Vec::new();
        for manager in &MANAGERS {
            let files = manager.files.iter().filter_map(|name| home?.join(name).canonicalize().ok());
            let texts =
                files.filter(|file| !file.starts_with(&self.project)).filter_map(|file| std::fs::read(file).ok());
            found.extend(texts.flat_map(|text| urls_after(&String::from_utf8_lossy(&text), manager.keys)));
            found.extend(urls_after(&variables(|name| manager.owns_variable(name)), manager.keys));
        }
        found
    }

    /// Whether a package manager reports `destination` as its registry. Each is asked once at most. One that fails only
    /// leaves the person to be asked.
    pub(crate) async fn report(&self, destination: &Destination) -> bool {
        for (manager, reported) in MANAGERS.iter().zip(&self.reported) {
            let ask = async || manager.ask(&self.project).await.unwrap_or_default();
            if reported.get_or_init(ask).await.contains(destination) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_found_in_each_kind_of_settings() {
        let text = "\u{feff}@a:registry=https://me:pw@One.test/npm\r\n; registry=https://comment.test\r\n\
            proxy=http://proxy.test:3128\nregistry = \"sparse+http://127.0.0.1:81/\"\nGOPROXY='https://a.test,https://b.test|off'";
        let found: Vec<_> = urls_after(text, &["registry", "goproxy"]).iter().map(ToString::to_string).collect();
        assert_eq!(found, ["one.test:443", "127.0.0.1:81", "a.test:443", "b.test:443"]);
    }

    #[test]
    fn remotes_are_read_in_each_form() {
        for (remote, expected) in [
            ("git@forge.test:a/b.git", "forge.test:22"),
            ("ssh://git@forge.test:2222/a", "forge.test:2222"),
            ("https://me:pw@forge.test/a", "forge.test:443"),
            ("../a:b", ""),
            ("file:///a", ""),
        ] {
            assert_eq!(destination_of_remote(remote), expected.parse().ok(), "{remote}");
        }
    }
}
