//! Turns a [`Boundary`] into arguments to bubblewrap. Later mounts cover earlier ones, so order matters.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::SandboxError;
use crate::mounts::arguments::Arguments;
use crate::mounts::boundary::Boundary;
use crate::mounts::private::PrivateDirectories;
use crate::mounts::{git, ssh};

/// What every turn gets: the machine read-only, its own processes, and no capability even for root.
pub const FIXED: &str =
    "--die-with-parent --as-pid-1 --unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

impl Boundary {
    pub(crate) fn arguments(&self) -> io::Result<Arguments> {
        let mut arguments = Arguments::default();
        arguments.words.extend(FIXED.split(' ').map(OsString::from));
        if self.no_net {
            arguments.add("--unshare-net", []);
        }
        let private = PrivateDirectories::of(self);
        // Any other mount may lie in `/tmp` or in the home directory, so these two come first.
        let (wide, narrow): (Vec<_>, Vec<_>) = self.borrowed.iter().partition(|(host, _)| self.is_wide(host));
        let is_home = |host: &PathBuf| self.home.as_ref() == Some(host);
        for (host, stand_in) in wide.iter().filter(|(host, _)| !is_home(host)) {
            arguments.add("--bind", [stand_in, host]);
        }
        for path in &private.elsewhere {
            arguments.add("--tmpfs", [path]);
        }
        match (wide.iter().find(|(host, _)| is_home(host)), &self.home) {
            (Some((home, stand_in)), _) => arguments.add("--bind", [stand_in, home]),
            (None, Some(home)) if home.parent().is_some() => arguments.add("--ro-bind", [home, home]),
            (None, _) => {}
        }
        if !self.home.as_ref().is_some_and(|home| self.borrows(home)) {
            self.make_missing_caches(&mut arguments)?;
        }
        if self.separate_path {
            arguments.add("--ro-bind", [&self.project, &self.project]);
        }
        for path in &private.in_home {
            arguments.add("--tmpfs", [path]);
        }
        // The exceptions come before the hidden paths, which must cover them.
        private.add_exceptions(&git::named_paths(self), &mut arguments);
        ssh::copy_configuration(self.home.as_deref(), &mut arguments)?;
        git::redirect_variables(self, &mut arguments)?;
        let covered = |path: &&PathBuf| narrow.iter().any(|(host, _)| path.starts_with(host));
        for path in self.allowed.iter().filter(|path| !covered(path)) {
            arguments.add("--dev-bind", [path, path]);
        }
        for path in &self.hidden {
            arguments.hide(path);
        }
        // The view itself leaves out what is hidden inside a borrowed directory.
        for (host, stand_in) in &narrow {
            arguments.add("--bind", [stand_in, host]);
        }
        for path in self.allowed.iter().filter(covered) {
            arguments.add("--dev-bind", [path, path]);
            for hidden in self.hidden.iter().filter(|hidden| hidden.starts_with(path)) {
                arguments.hide(hidden);
            }
        }
        arguments.add("--bind", [&self.view, self.workdir()]);
        let below = self.cwd.strip_prefix(&self.project).unwrap_or(Path::new(""));
        let cwd: PathBuf = self.workdir().join(below).components().collect();
        arguments.add("--chdir", [&cwd]);
        Ok(arguments)
    }

    /// Whether exactly this directory is borrowed.
    pub(crate) fn borrows(&self, dir: &Path) -> bool {
        self.borrowed.iter().any(|(host, _)| host == dir)
    }

    /// Whether a borrowed directory is the home directory or `/tmp`.
    pub(crate) fn is_wide(&self, host: &Path) -> bool {
        self.home.as_deref() == Some(host) || Path::new("/tmp").canonicalize().is_ok_and(|tmp| tmp == host)
    }

    /// Bubblewrap follows links when it makes a mount point, and can reach the machine's real files meanwhile. So a link
    /// that an earlier turn has left on the way to a mount point must stop this one.
    pub(crate) fn refuse_redirected_mounts(&self, arguments: &Arguments) -> Result<(), SandboxError> {
        for (host, stand_in) in &self.borrowed {
            for below in arguments.destinations.iter().filter_map(|path| path.strip_prefix(host).ok()) {
                for part in below.ancestors().collect::<Vec<_>>().into_iter().rev() {
                    let shown = fs::read_link(stand_in.join(part)).ok();
                    if shown.is_some() && shown != fs::read_link(host.join(part)).ok() {
                        return Err(SandboxError::Redirected(host.join(part)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Nothing can be mounted on a name that a read-only directory lacks. So where a cache does not exist yet, the
    /// directory above it is rebuilt from its entries rather than written to.
    fn make_missing_caches(&self, arguments: &mut Arguments) -> io::Result<()> {
        let missing: Vec<_> = self.borrowed.iter().map(|(host, _)| host).filter(|host| !host.exists()).collect();
        let rebuilt: BTreeSet<_> =
            missing.iter().filter_map(|path| path.ancestors().find(|dir| dir.exists())).collect();
        for dir in &rebuilt {
            arguments.rebuild(dir)?;
        }
        for path in &missing {
            arguments.add("--dir", [path]);
        }
        for dir in &rebuilt {
            arguments.add("--remount-ro", [dir]);
        }
        Ok(())
    }
}
