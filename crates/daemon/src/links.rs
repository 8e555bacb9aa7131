//! Follows the symbolic links in a path that a client gave.
//!
//! `canonicalize` cannot serve: the path may lead into a mount that the daemon serves, where it must make no system call.

use std::path::{Component, Path, PathBuf};

/// The kernel gives up after as many.
const MOST_LINKS: usize = 40;

/// The absolute `path` with no link and no `..` in it. It need not exist. Names at and below a directory of `as_written`,
/// or in any view or history mount, are never looked up.
pub fn resolve(path: &Path, as_written: &[PathBuf]) -> PathBuf {
    let mounts = neuron_fusefs::mount_points();
    let (mut resolved, mut remaining, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut components = remaining.components();
        let Some(component) = components.next() else { return resolved };
        let mut rest = components.as_path().to_owned();
        match component {
            Component::ParentDir => _ = resolved.pop(),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                let may_look =
                    links < MOST_LINKS && !as_written.iter().chain(&mounts).any(|dir| resolved.starts_with(dir));
                if may_look && let Ok(target) = resolved.read_link() {
                    resolved.pop();
                    rest = target.join(rest);
                    links += 1;
                }
            }
        }
        remaining = rest;
    }
}

/// Whether `resolved` is in a view or a history mount.
pub fn is_in_a_mount(resolved: &Path) -> bool {
    neuron_fusefs::mount_points().iter().any(|point| resolved.starts_with(point))
}
