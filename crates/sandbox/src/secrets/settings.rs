//! The files that mix settings with tokens. A turn is shown a copy without the tokens.

use std::fs;
use std::path::{Path, PathBuf};

use super::variables::{looks_like_key, without_passwords};
use crate::mounts::places::variable;

/// Below the home directory.
const FILES: &str = ".npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .bunfig.toml .config/pip/pip.conf .pip/pip.conf \
    .config/uv/uv.toml .condarc .cargo/config.toml .cargo/config .gradle/gradle.properties .gemrc .config/go/env \
    .gitconfig .config/git/config .curlrc .wgetrc .bashrc .bash_profile .profile .zshrc .zshenv .zprofile";
const VARIABLES: [&str; 4] = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "GIT_CONFIG_GLOBAL"];

/// A settings file that has secrets.
pub struct Redacted {
    /// The file's canonical path.
    pub path: PathBuf,
    /// Empty for a file that is not UTF-8 text.
    pub text: String,
}

/// `line` without its secret. `None` if it has none.
fn redact_line(line: &str) -> Option<String> {
    let exported = line.trim_start().strip_prefix("export ");
    let setting = exported.unwrap_or(line).trim();
    let parts = setting.split_once('=').or_else(|| setting.split_once(": ")).or_else(|| setting.split_once(' '));
    let is_secret = parts.is_some_and(|(key, value)| {
        let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
        let name = key.rsplit([':', '/']).next().unwrap_or(key);
        // A value that goes on in the next line, or is read from somewhere else, is not itself a secret.
        let is_literal = !value.is_empty() && !value.starts_with('$') && !value.ends_with(['[', '{', '(', '\\']);
        is_literal
            && !key.contains(char::is_whitespace)
            && (looks_like_key(name) || name.eq_ignore_ascii_case("extraheader"))
    });
    match exported {
        // A shell's `if` must not be left with no command.
        Some(_) if is_secret => Some(":\n".into()),
        None if is_secret => Some(String::new()),
        _ => without_passwords(line),
    }
}

/// `None` if `bytes` have no secret.
fn redact(bytes: &[u8]) -> Option<String> {
    let Some(text) = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else { return Some(String::new()) };
    let lines = text.split_inclusive(['\n', '\r']);
    let redacted: String = lines.map(|line| redact_line(line).unwrap_or_else(|| line.into())).collect();
    (redacted != text).then_some(redacted)
}

/// Those of the person's settings files that have secrets.
pub fn redacted_settings(home: &Path) -> Vec<Redacted> {
    let paths = FILES.split(' ').map(|name| home.join(name)).chain(VARIABLES.into_iter().filter_map(variable));
    let files = paths.filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file());
    files.filter_map(|path| Some(Redacted { text: redact(&fs::read(&path).ok()?)?, path })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_go_and_settings_stay() {
        for (text, expected) in [
            ("\u{feff}fund=false\r\n//a.test/:_authToken=x\r\n_auth = x\n", "\u{feff}fund=false\r\n\n"),
            ("npmAuthToken: \"x\"\nnodeLinker: pnp", "nodeLinker: pnp"),
            ("\"//a.test/:_password\" \"x\"\n", ""),
            ("index-url = https://me:x@a.test/simple\n", "index-url = https://a.test/simple\n"),
            ("[http]\n\textraHeader = Authorization: x\n", "[http]\n"),
            ("if a; then\n  export MY_API_KEY='x'\nfi\n", "if a; then\n:\nfi\n"),
        ] {
            assert_eq!(redact(text.as_bytes()).as_deref(), Some(expected));
        }
        assert_eq!(redact(b"\xff\xfe_\0a\0").as_deref(), Some(""));
        assert_eq!(redact(b"[user]\nsigningkey = a\n_authToken=${NPM_TOKEN}\nurl = ssh://git@a.test\n"), None);
    }
}
