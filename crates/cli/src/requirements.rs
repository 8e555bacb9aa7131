//! What a turn needs of the system, and the command that gets it on this distribution.

use std::fs::File;
use std::io::ErrorKind;

use etc_os_release::OsRelease;

/// The programs that a turn needs, each with its package. The distributions below all use these package names.
const PROGRAMS: [(&str, &str); 2] = [("bwrap", "bubblewrap"), ("fusermount3", "fuse3")];

/// How packages are installed, by a distribution's `ID` or `ID_LIKE` in os-release.
const INSTALLERS: [(&str, &str); 8] = [
    ("debian", "apt install"),
    ("ubuntu", "apt install"),
    ("fedora", "dnf install"),
    ("rhel", "dnf install"),
    ("arch", "pacman -S"),
    ("suse", "zypper install"),
    ("alpine", "apk add"),
    ("void", "xbps-install"),
];

/// Root is not told to use `sudo`, because containers seldom have it.
fn as_root(command: &str) -> String {
    if rustix::process::geteuid().is_root() { command.into() } else { format!("sudo {command}") }
}

/// The command that installs `packages`, or an instruction in words on a distribution that is not known.
pub fn install_command(packages: &[&str]) -> String {
    let installer = OsRelease::open().ok().and_then(|release| {
        let mut ids = [release.id()].into_iter().chain(release.id_like().into_iter().flatten());
        ids.find_map(|id| INSTALLERS.iter().find(|(known, _)| *known == id))
    });
    match installer {
        Some((_, installer)) => as_root(&format!("{installer} {}", packages.join(" "))),
        None => format!("install {} with your package manager", packages.join(" and ")),
    }
}

/// Why the FUSE device cannot be opened, and the command that mends it.
pub fn fuse_device_fix() -> Option<String> {
    let error = File::options().read(true).write(true).open("/dev/fuse").err()?;
    Some(match error.kind() {
        ErrorKind::PermissionDenied => format!("/dev/fuse is not open to you: {}", as_root("chmod 666 /dev/fuse")),
        _ => format!("/dev/fuse: {error}: {} (a container needs --device /dev/fuse)", as_root("modprobe fuse")),
    })
}

/// The hint for a turn or a mount that could not start. `None` if neither a program nor the FUSE device is missing.
pub fn hint() -> Option<String> {
    if neuron_sandbox::is_inside_turn() {
        return None;
    }
    let missing = PROGRAMS.into_iter().filter(|(program, _)| neuron_sandbox::find_program(program).is_none());
    let packages: Vec<_> = missing.map(|(_, package)| package).collect();
    if packages.is_empty() {
        // The package fuse3 sets the device up on most distributions, so the device is judged only once that is there.
        return fuse_device_fix();
    }
    Some(format!("to get what is missing: {}", install_command(&packages)))
}

/// Whether a turn can have a boundary here only if its workspace is a copy.
pub fn only_landlock_works() -> bool {
    neuron_sandbox::check_landlock().is_ok() && neuron_sandbox::try_namespaces().is_err()
}
