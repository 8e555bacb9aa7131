//! Follows the symbolic links in a path, one component at a time, as the kernel does.
//!
//! `canonicalize` cannot serve: it needs the whole path to exist, it does not say which links it passed, and it may
//! enter a mount that the daemon serves, where the daemon must make no system call.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// The kernel follows no more links than this in one path.
const MOST_LINKS: usize = 40;

/// The absolute `path` with no link and no `..` in it. The path need not exist. Names at and below a directory of
/// `as_written` are never looked up.
pub fn resolve_links(path: &Path, as_written: &[PathBuf]) -> PathBuf {
    let mut walk = Walk::new(path, as_written);
    while walk.step().is_some() {}
    walk.reached
}

/// Everything that has to exist for a path to lead where it does. No path in here leads through a link.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LinkTrace {
    /// Each link that was followed, with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Each directory that a `..` led out of.
    pub left_dirs: Vec<PathBuf>,
    /// Where the path leads. `None` if a name is missing or cannot be looked up, or if the links form a loop.
    pub end: Option<PathBuf>,
}

/// Follows the absolute `path` for as long as its names exist.
pub fn trace_links(path: &Path) -> LinkTrace {
    let mut trace = LinkTrace::default();
    let mut walk = Walk::new(path, &[]);
    while let Some(step) = walk.step() {
        match step {
            Step::Entered => {}
            Step::Left(dir) => trace.left_dirs.push(dir),
            Step::Followed { link, target } => trace.links.push((link, target)),
            Step::Unresolved => return trace,
        }
    }
    trace.end = Some(walk.reached);
    trace
}

/// What one component of a path turned out to be.
enum Step {
    /// A name that is no link, or that must not be looked up.
    Entered,
    /// A `..`, which led out of this directory.
    Left(PathBuf),
    Followed {
        link: PathBuf,
        target: PathBuf,
    },
    /// A name that could not be looked up, or one link too many. The walk takes it as written.
    Unresolved,
}

struct Walk<'a> {
    reached: PathBuf,
    remaining: PathBuf,
    links_followed: usize,
    as_written: &'a [PathBuf],
}

impl<'a> Walk<'a> {
    fn new(path: &Path, as_written: &'a [PathBuf]) -> Self {
        Self { reached: PathBuf::new(), remaining: path.to_owned(), links_followed: 0, as_written }
    }

    /// Takes the next component. `None` at the end of the path.
    fn step(&mut self) -> Option<Step> {
        let remaining = std::mem::take(&mut self.remaining);
        let mut components = remaining.components();
        let component = components.next()?;
        self.remaining = components.as_path().to_owned();
        Some(match component {
            Component::CurDir => Step::Entered,
            Component::ParentDir => {
                let left = self.reached.clone();
                self.reached.pop();
                Step::Left(left)
            }
            Component::RootDir | Component::Prefix(_) => {
                self.reached.push(component);
                Step::Entered
            }
            Component::Normal(name) => {
                self.reached.push(name);
                self.follow_if_link()
            }
        })
    }

    fn follow_if_link(&mut self) -> Step {
        if self.as_written.iter().any(|dir| self.reached.starts_with(dir)) {
            return Step::Entered;
        }
        match self.reached.read_link() {
            Ok(target) if self.links_followed < MOST_LINKS => {
                let link = self.reached.clone();
                self.reached.pop();
                self.remaining = target.join(&self.remaining);
                self.links_followed += 1;
                Step::Followed { link, target }
            }
            // `EINVAL`: the name exists, and is no link.
            Err(error) if error.kind() == ErrorKind::InvalidInput => Step::Entered,
            Ok(_) | Err(_) => Step::Unresolved,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// A directory with `real/inner`, and the links `short` to that, `real/back` to the top, and `loop` to itself.
    fn scene() -> (tempfile::TempDir, PathBuf) {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("real/inner")).unwrap();
        symlink("real/inner", top.join("short")).unwrap();
        symlink(&top, top.join("real/back")).unwrap();
        symlink("loop", top.join("loop")).unwrap();
        (dir, top)
    }

    #[test]
    fn a_path_resolves_whether_or_not_it_exists() {
        let (_dir, top) = scene();
        assert_eq!(resolve_links(&top.join("short/../back/short/new/file"), &[]), top.join("real/inner/new/file"));
        assert_eq!(resolve_links(&top.join("loop/file"), &[]), top.join("loop/file"));
    }

    #[test]
    fn links_in_a_directory_that_is_taken_as_written_are_not_followed() {
        let (_dir, top) = scene();
        assert_eq!(resolve_links(&top.join("short/../back/x"), &[top.join("real")]), top.join("real/back/x"));
    }

    #[test]
    fn a_trace_lists_the_way_and_stops_at_a_missing_name() {
        let (_dir, top) = scene();
        let links = vec![(top.join("short"), "real/inner".into())];
        let whole = LinkTrace { links, left_dirs: vec![top.join("real/inner")], end: Some(top.join("real")) };
        assert_eq!(trace_links(&top.join("short/..")), whole);
        assert_eq!(trace_links(&top.join("missing/../short")), LinkTrace::default());
        assert_eq!(trace_links(&top.join("loop")).end, None);
    }
}
