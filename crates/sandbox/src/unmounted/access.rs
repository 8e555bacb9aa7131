//! Turns a list of what a turn may do where into a Landlock ruleset.
//!
//! A Landlock rule grants access to all that lies below a directory, and none takes access away. So where a directory holds
//! something that is to have less access, each of its other entries gets a rule of its own. Such a directory cannot be
//! listed, and an entry that is made in it later cannot be opened.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

impl Access {
    fn rights(self) -> BitFlags<AccessFs> {
        match self {
            Self::None => BitFlags::empty(),
            Self::Read => AccessFs::from_read(ABI::V3),
            Self::Write => AccessFs::from_all(ABI::V3) & !(AccessFs::MakeChar | AccessFs::MakeBlock),
        }
    }
}

/// Canonical paths, each with the access to all below it that has no entry of its own.
#[derive(Default)]
pub struct Rules(BTreeMap<PathBuf, Access>);

impl Rules {
    pub fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.0.insert(path.into(), access);
    }

    /// Takes away all access to `path`, whatever was set below it.
    pub fn hide(&mut self, path: &Path) {
        self.0.retain(|other, _| !other.starts_with(path));
        self.set(path, Access::None);
    }

    pub fn access_to(&self, path: &Path) -> Access {
        path.ancestors().find_map(|dir| self.0.get(dir).copied()).unwrap_or(Access::None)
    }

    pub fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().filter(|(_, access)| **access == Access::Write).map(|(path, _)| path)
    }

    /// With `is_offline`, the kernel also refuses every TCP connection that the turn makes itself.
    pub fn ruleset(&self, is_offline: bool) -> io::Result<Granted> {
        // Each right that this kernel lacks is left out here. The supervisor's filter makes up for it.
        let create = || {
            let ruleset = Ruleset::default().handle_access(AccessFs::from_all(ABI::V3) | AccessFs::ResolveUnix)?;
            let ruleset = if is_offline { ruleset.handle_access(AccessNet::ConnectTcp)? } else { ruleset };
            ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?.create()
        };
        let mut granted = Granted(create().map_err(io::Error::other)?);
        for (path, &access) in self.0.iter().filter(|(_, access)| **access != Access::None) {
            self.grant(&mut granted, path, access)?;
        }
        Ok(granted)
    }

    fn grant(&self, granted: &mut Granted, path: &Path, access: Access) -> io::Result<()> {
        let mut below = self.0.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
        if !below.any(|(_, other)| *other < access) {
            // What is missing, or cannot be reached, needs no rule.
            let opened = open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
            return opened.map_or(Ok(()), |file| granted.add(file, access));
        }
        if path.is_symlink() {
            return Ok(());
        }
        for entry in
            fs::read_dir(path).into_iter().flatten().flatten().filter(|entry| !self.0.contains_key(&entry.path()))
        {
            self.grant(granted, &entry.path(), access)?;
        }
        Ok(())
    }
}

pub struct Granted(RulesetCreated);

impl Granted {
    /// A symbolic link gets no rule, because what it leads to has its own.
    pub fn add(&mut self, file: impl AsFd, access: Access) -> io::Result<()> {
        let rights = match FileType::from_raw_mode(fstat(&file)?.st_mode) {
            FileType::Directory => access.rights(),
            FileType::RegularFile | FileType::CharacterDevice | FileType::Fifo => {
                access.rights() & AccessFs::from_file(ABI::V3)
            }
            _ => return Ok(()),
        };
        (&mut self.0).add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
    }

    pub fn into_descriptor(self) -> io::Result<OwnedFd> {
        Option::from(self.0).ok_or_else(|| io::Error::other("this kernel has no Landlock"))
    }
}
