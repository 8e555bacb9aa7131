//! A repository's configuration as git would read it: system, global, local and per-worktree files, with includes.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gix_config::file::includes::{self, conditional};
use gix_config::file::{Metadata, init};
use gix_config::path::interpolate;
use gix_config::{File, Source};
use neuron_model::{At, Bytes, Result};

use crate::repository::{Repository, read};

/// The sources outside a repository. A later one overrides an earlier one.
const GLOBAL_SOURCES: [Source; 4] = [Source::GitInstallation, Source::System, Source::Git, Source::User];

pub(crate) struct Config {
    pub values: File,
    /// The files that git looks for before it follows any include, whether they exist or not.
    pub files: Vec<PathBuf>,
}

/// The error for a file that does not parse. The parser's own message quotes the file, which may hold credentials.
fn invalid() -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        "it, or a file that it includes, is not valid; `git config --list` says where",
    )
}

fn parse(text: &[u8], metadata: Metadata) -> io::Result<File> {
    File::from_bytes_no_includes(text, metadata, init::Options { lossy: true, ..Default::default() })
        .map_err(|_| invalid())
}

/// One file without its includes. A missing file is an empty one.
fn read_file(path: &Path, source: Source) -> Result<File> {
    let text = if GLOBAL_SOURCES.contains(&source) { read_if_permitted(path) } else { read(path) };
    text.and_then(|text| parse(&text.unwrap_or_default(), Metadata::from(source).at(path)))
        .at("read git's configuration", path)
}

/// Treats a file that may not be read as missing. Git does so in a home directory that it may not enter, as after `su`.
fn read_if_permitted(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        other => other,
    }
}

/// A configured path with `~` expanded. `None` if it is empty, or names a home directory that is unknown.
pub(crate) fn expand(path: gix_config::Path) -> Option<PathBuf> {
    let home = std::env::home_dir();
    path.interpolate(interpolate::Context { home_dir: home.as_deref(), ..Default::default() }).ok()
}

/// Has git say where its installation's configuration is, once for the process. Reading a configuration starts no process
/// after that.
pub fn find_installed_configuration() {
    Source::GitInstallation.storage_location(&mut |name| std::env::var_os(name));
}

/// The directories that the `.gitmodules` in `workdir` names. Git, too, finds none in a file that it cannot parse.
pub fn submodules(workdir: &Path) -> Vec<Bytes> {
    let Ok(file) = read_file(&workdir.join(".gitmodules"), Source::Local) else { return Vec::new() };
    let sections = file.sections_by_name("submodule").into_iter().flatten();
    sections.filter_map(|section| section.value("path")).map(|path| Bytes::from(&path[..])).collect()
}

/// Whether the person's settings have the commits of a new repository signed.
pub fn signs_commits_by_default() -> Result<bool> {
    let nowhere = PathBuf::from("/dev/null");
    Repository { git_dir: nowhere.clone(), common_dir: nowhere }.signs_commits()
}

/// The settings that name a repository's remotes and its branches' upstreams, as sections with their keys.
const REMOTE_SETTINGS: [(&str, &[&str]); 2] = [
    ("remote", &["url", "pushurl", "fetch", "tagopt", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "merge"]),
];

/// The file in a git directory that has the values of the [`REMOTE_SETTINGS`] that came from a turn, between NULs.
pub(crate) const TURNS_REMOTES: &str = "neuron-store-remotes";

/// The keys and values of [`REMOTE_SETTINGS`] in the text of a configuration that a turn wrote.
pub fn remote_settings(text: &[u8]) -> Vec<(String, Bytes)> {
    let Ok(file) = parse(text, Metadata::from(Source::Local)) else { return Vec::new() };
    // A value such as `ext::COMMAND` names a program.
    let is_plain = |value: &[u8]| {
        let scheme = value.iter().take_while(|b| b.is_ascii_alphanumeric() || b"+.-".contains(b)).count();
        !value.starts_with(b"-") && !value[scheme..].starts_with(b"::")
    };
    let mut settings = Vec::new();
    for (name, keys) in REMOTE_SETTINGS {
        for section in file.sections_by_name(name).into_iter().flatten() {
            let Some(subsection) = section.header().subsection_name() else { continue };
            if !keys.iter().flat_map(|key| section.values(key)).all(|value| is_plain(&value)) {
                continue;
            }
            for key in keys {
                let values = section.values(key).into_iter();
                settings.extend(values.map(|value| (format!("{name}.{subsection}.{key}"), Bytes::from(&value[..]))));
            }
        }
    }
    settings
}

impl Repository {
    /// Whether the person's settings have every commit signed.
    pub fn signs_commits(&self) -> Result<bool> {
        Ok(matches!(self.config()?.values.boolean("commit.gpgSign"), Ok(Some(true))))
    }

    /// The addresses of the remotes, but for those that a turn gave to a repository that it made.
    pub fn persons_remotes(&self) -> Result<Vec<String>> {
        let file = self.common_dir.join(TURNS_REMOTES);
        let turns = read(&file).at("read", &file)?.unwrap_or_default();
        let values = self.config()?.values;
        let sections = values.sections_by_name("remote").into_iter().flatten();
        let urls = sections.flat_map(|section| [section.values("url"), section.values("pushurl")].concat());
        Ok(urls.filter(|url| turns.split(|&b| b == 0).all(|own| own != &url[..])).map(|url| url.to_string()).collect())
    }

    /// The name and the command line of each merge driver in the person's configuration. A later one overrides an earlier.
    pub fn merge_drivers(&self) -> Result<Vec<(String, Bytes)>> {
        let values = self.config()?.values;
        let sections = values.sections_by_name("merge").into_iter().flatten();
        Ok(sections
            .filter_map(|section| {
                Some((section.header().subsection_name()?.to_string(), Bytes::from(&section.value("driver")?[..])))
            })
            .collect())
    }

    pub(crate) fn config(&self) -> Result<Config> {
        let mut sources: Vec<(PathBuf, Source)> = Vec::new();
        for source in GLOBAL_SOURCES {
            let path = source.storage_location(&mut |name| std::env::var_os(name));
            if let Some(path) = path.filter(|path| sources.iter().all(|(known, _)| known != path)) {
                sources.push((path, source));
            }
        }
        let mut values = File::new(Metadata::api());
        let local = self.common_dir.join("config");
        let mut add = |file: File| values.append(file).map(drop).map_err(|_| invalid()).at("read", &local);
        for (path, source) in &sources {
            add(read_file(path, *source)?)?;
        }
        let mut files: Vec<_> = sources.into_iter().map(|(path, _)| path).collect();

        let own = read_file(&local, Source::Local)?;
        let has_worktree_file = matches!(own.boolean("extensions.worktreeConfig"), Ok(Some(true)));
        add(own)?;
        files.push(local.clone());
        if has_worktree_file {
            let path = self.git_dir.join("config.worktree");
            add(read_file(&path, Source::Worktree)?)?;
            files.push(path);
        }

        // Includes come last, because a global `includeIf` can depend on the repository's remotes.
        let has_conditions =
            values.sections_by_name("includeIf").is_some() || values.sections_by_name("include").is_some();
        let branch = if has_conditions { self.branch() } else { None };
        let branch = branch.and_then(|name| gix_ref::FullName::try_from(gix_ref::bstr::BStr::new(&name[..])).ok());
        let home = std::env::home_dir();
        let includes = includes::Options::follow(
            interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
            conditional::Context {
                git_dir: Some(&self.git_dir),
                branch_name: branch.as_ref().map(|name| name.as_ref()),
            },
        );
        let resolved = values.resolve_includes(init::Options { includes, lossy: true, ..Default::default() });
        resolved.map_err(|_| invalid()).at("read git's configuration", &local)?;
        Ok(Config { values, files })
    }

    /// The patterns of the person's excludes file, then those of the repository's own. `workdir` is where a relative
    /// `core.excludesFile` starts.
    pub fn read_excludes(&self, workdir: &Path) -> Result<Vec<u8>> {
        let personal = match self.config()?.values.path("core.excludesFile") {
            Some(configured) => match expand(configured).map(|path| workdir.join(path)) {
                Some(path) => read(&path).at("read git's excludes", &path)?,
                None => None,
            },
            None => match default_excludes_file() {
                Some(path) => read_if_permitted(&path).at("read git's excludes", &path)?,
                None => None,
            },
        };
        let own = self.common_dir.join("info/exclude");
        let texts = [personal, read(&own).at("read git's excludes", &own)?];
        Ok(texts.into_iter().flatten().collect::<Vec<_>>().join(&b'\n'))
    }

    /// As [`Self::read_excludes`] for a `.git` directory, with no patterns where that fails.
    pub fn excludes(&self) -> Vec<u8> {
        self.read_excludes(&self.git_dir.join("..")).unwrap_or_default()
    }
}

fn default_excludes_file() -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    Some(configured.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
}
