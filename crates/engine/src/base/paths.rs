//! Turns the paths that a client gives into paths in a project.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use neuron_model::api::{HunkName, Place};
use neuron_model::{Bytes, Exclusions, RelPath};
use neuron_worktree::resolve_links;
use serde::{Deserialize, Deserializer, de};

use super::Answer;
use super::errors::usage;

/// Follows symbolic links. `canonicalize` cannot serve, because a path may lead into a filesystem that this process
/// serves, where it must make no system call.
#[derive(Clone)]
pub struct LinkResolver {
    mount_points: Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
}

impl LinkResolver {
    pub fn new(mount_points: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static) -> Self {
        Self { mount_points: Arc::new(mount_points) }
    }

    /// The absolute `path` with no link and no `..` in it. It need not exist.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        resolve_links(path, &(self.mount_points)())
    }
}

/// A project's directory.
#[derive(Clone)]
pub struct ProjectPaths {
    root: PathBuf,
    links: LinkResolver,
}

impl ProjectPaths {
    pub fn new(root: PathBuf, links: LinkResolver) -> Self {
        Self { root, links }
    }

    /// What an entry of a policy's `hide` stands for: a path outside the project, which is absolute, or a pattern, which is
    /// not. `/keys` may mean either, and then means both.
    pub fn meanings_of_hidden(&self, entry: &str) -> Vec<String> {
        let Some(first) = entry.strip_prefix('/').and_then(|rest| rest.split('/').next()) else {
            return vec![entry.into()];
        };
        if let Ok(inside) = self.links.resolve(Path::new(entry)).strip_prefix(&self.root) {
            return vec![format!("./{}", inside.display())];
        }
        let has_first = |dir: &Path| dir.join(first).symlink_metadata().is_ok();
        let outside = has_first(Path::new("/")).then(|| entry.to_owned());
        let pattern = (outside.is_none() || has_first(&self.root)).then(|| format!(".{entry}"));
        outside.into_iter().chain(pattern).collect()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path as it was typed, as a path in the project. It need not exist, and links in the project are not followed.
    pub fn relative(&self, place: &Place, typed: &Bytes) -> Answer<RelPath> {
        let mut path = place.cwd.as_path().join(typed.as_path());
        if !path.starts_with(&self.root) || path.components().any(|part| part == Component::ParentDir) {
            let mut as_written = (self.links.mount_points)();
            as_written.push(self.root.clone());
            path = resolve_links(&path, &as_written);
        }
        if !typed.is_empty()
            && let Ok(inside) = path.strip_prefix(&self.root)
            && let Ok(relative) = RelPath::new(inside.components().collect::<PathBuf>().as_path())
        {
            return Ok(relative);
        }
        Err(usage(format!("'{typed}' is not in the project {}", Bytes::from(self.root()))))
    }

    pub fn all_relative(&self, place: &Place, typed: &[Bytes]) -> Answer<Vec<RelPath>> {
        typed.iter().map(|path| self.relative(place, path)).collect()
    }

    /// Those of the paths that are in the project. An editor has other files open too.
    pub fn those_inside<C: FromIterator<RelPath>>(&self, place: &Place, typed: &[Bytes]) -> C {
        typed.iter().filter_map(|path| self.relative(place, path).ok()).collect()
    }

    /// The files and hunks that a request leaves out of a turn.
    pub fn exclusions(&self, place: &Place, paths: &[Bytes], hunks: &[HunkName]) -> Answer<Exclusions> {
        let hunks = hunks.iter().map(|hunk| Ok((self.relative(place, &hunk.path)?, hunk.number)));
        Ok(Exclusions { paths: self.all_relative(place, paths)?, hunks: hunks.collect::<Answer<_>>()? })
    }
}

/// A path that is absolute, or below `~`. A relative path would mean something else in every project.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPath(pub PathBuf);

impl<'de> Deserialize<'de> for HostPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = PathBuf::deserialize(deserializer)?;
        let path = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(path);
        if path.is_absolute() { Ok(Self(path)) } else { Err(de::Error::custom("a path must start with / or ~/")) }
    }
}
