//! Makes `ssh` work in a turn: it is to use the turn's proxy, and to accept its configuration.
//!
//! `ssh` refuses the user's configuration file, and every included file, unless it belongs to the user or to root. In
//! the turn's user namespace root's files appear to be nobody's. So the turn gets copies that belong to the user.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::INIT_PATH;
use crate::mounts::glob::glob;
use crate::protocol::startup::{CONNECT_ARGUMENT, RUN_VARIABLE};

const SYSTEM_DIRECTORY: &str = "/etc/ssh";

/// The system's configuration of `ssh`, with a last resort that goes through the turn's proxy. `None` without such a file.
pub fn ssh_through_proxy() -> Option<(PathBuf, String)> {
    let file = Path::new(SYSTEM_DIRECTORY).join("ssh_config").canonicalize().ok()?;
    let own = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
    let command = format!("{INIT_PATH} {CONNECT_ARGUMENT} '%h' %p");
    Some((file, format!("{own}\nMatch !host localhost,127.0.0.1,::1\n    ProxyCommand {command}\n")))
}

/// The command that has git's `ssh` go through the proxy, for a turn whose configuration of `ssh` cannot be replaced.
pub fn ssh_command_through_proxy() -> String {
    format!(r#"ssh -o "ProxyCommand='${RUN_VARIABLE}/bin/neuron-store' {CONNECT_ARGUMENT} '%h' %p""#)
}

/// Shows a copy over each of root's files whose owner `ssh` checks.
pub fn copy_configuration(home: Option<&Path>, arguments: &mut Arguments) -> io::Result<()> {
    if rustix::process::geteuid().is_root() {
        return Ok(());
    }
    let (system, mut checked) = (Path::new(SYSTEM_DIRECTORY), BTreeSet::new());
    // The owner of the system's main file is not checked.
    collect(included(&system.join("ssh_config"), system, home), system, home, &mut checked);
    if let Some(own) = home.map(|home| home.join(".ssh")) {
        collect(vec![own.join("config")], &own, home, &mut checked);
    }
    for path in checked {
        // A file that `ssh` refuses outside the turn is left for it to refuse inside too.
        if path.metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o022 == 0)
            && let Ok(content) = File::open(&path)
        {
            arguments.add_read_only_copy(&content, &path)?;
        }
    }
    Ok(())
}

/// Adds the canonical paths of `files`, and of all that they include, to `found`.
fn collect(mut files: Vec<PathBuf>, base: &Path, home: Option<&Path>, found: &mut BTreeSet<PathBuf>) {
    while let Some(file) = files.pop() {
        if let Ok(real) = file.canonicalize()
            && real.is_file()
            && found.insert(real)
        {
            files.extend(included(&file, base, home));
        }
    }
}

/// The files that the `Include` lines of `file` name. Relative patterns start at `base`.
fn included(file: &Path, base: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let text = fs::read(file).unwrap_or_default();
    let absolute = |pattern: &str| match (pattern.strip_prefix("~/"), home) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(pattern),
    };
    String::from_utf8_lossy(&text).lines().flat_map(patterns).flat_map(|pattern| glob(&absolute(pattern))).collect()
}

/// The arguments of `line`, if it is an `Include` line.
fn patterns(line: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || c == '=';
    let Some((keyword, rest)) = line.trim_start().split_once(is_separator) else { return Vec::new() };
    if !keyword.eq_ignore_ascii_case("include") {
        return Vec::new();
    }
    let mut words = Vec::new();
    for (position, piece) in rest.trim_start_matches(is_separator).split(['"', '\'']).enumerate() {
        let is_quoted = position % 2 == 1;
        if is_quoted { words.push(piece) } else { words.extend(piece.split_whitespace()) }
    }
    words.into_iter().take_while(|word| !word.starts_with('#')).collect()
}

#[test]
fn include_lines_are_read_in_each_spelling() {
    assert_eq!(patterns("  Include /a/*.conf b # c"), ["/a/*.conf", "b"]);
    assert_eq!(patterns("include = \"with space\"\t~/c"), ["with space", "~/c"]);
    assert!(patterns("# Include a").is_empty() && patterns("Host include").is_empty());
}
