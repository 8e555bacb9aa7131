//! Tests the kernel, the programs and the disk that a turn needs.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::finding::{Finding, fail_if};
use crate::context::Context;
use crate::requirements::{fuse_device_fix, install_command};

const ENOUGH_SPACE: u64 = 64 << 20;
/// The number of inotify watches that distributions have allowed since Linux 5.11 on a machine with 8 GiB.
const ENOUGH_WATCHES: u64 = 60_000;

fn sysctl(name: &str) -> Option<u64> {
    fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).ok()?.trim().parse().ok()
}

pub fn fuse(context: &Context) -> Finding {
    fail_if(neuron_sandbox::is_inside_turn(), "this is inside a turn, where no other can start")?;
    if let Some(fix) = fuse_device_fix() {
        return Err(fix);
    }
    context.layout.try_mount().map_err(|fault| match fault.to_string().trim() {
        fault if fault.contains("mount failed: Permission denied") => {
            format!("{fault}: if AppArmor confines fusermount3, allow that path in /etc/apparmor.d/local/fusermount3")
        }
        fault => format!("{fault}: {}", install_command(&["fuse3"])),
    })
}

pub fn bubblewrap() -> Finding {
    let install = install_command(&["bubblewrap"]);
    let program = neuron_sandbox::find_bubblewrap().map_err(|error| format!("{error}: {install}"))?;
    let said = Command::new(program).arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    let said = String::from_utf8_lossy(said.trim_ascii());
    let version: Vec<u32> =
        said.rsplit(' ').next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect();
    fail_if(version < vec![0, 4, 1], format!("found '{said}', and 0.4.1 or later is needed: {install}"))
}

fn is_restricted_by_apparmor() -> bool {
    sysctl("kernel.apparmor_restrict_unprivileged_userns") == Some(1) && !rustix::process::geteuid().is_root()
}

pub fn user_namespaces() -> Finding {
    let Err(why) = neuron_sandbox::try_namespaces() else { return Ok(()) };
    let switches = [("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)];
    Err(match switches.into_iter().find(|(name, _)| sysctl(name) == Some(0)) {
        Some((name, value)) => format!("{why}: sudo sysctl -w {name}={value}"),
        None if is_restricted_by_apparmor() => format!("{why}: see the apparmor check"),
        None => format!("{why}: a container must allow unshare and mount (--privileged does)"),
    })
}

pub fn apparmor() -> Finding {
    let profile = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }";
    fail_if(
        is_restricted_by_apparmor() && neuron_sandbox::try_namespaces().is_err(),
        format!(
            "AppArmor denies bubblewrap a user namespace: echo '{profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
        ),
    )
}

pub fn sandbox(context: &Context, has_boundary: bool) -> Finding {
    fail_if(context.settings().is_err() || !has_boundary, "this cannot be tried until the failures above are fixed")?;
    crate::supervise::try_sandbox(context)
        .map_err(|error| format!("{}: check that path, and [sandbox] in your settings", error.message))
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|dir| dir.exists()).unwrap_or(path)
}

pub fn store(home: &Path) -> Finding {
    let fix = |why: String| format!("{why}: set NEURON_STORE_HOME to a directory of your own, or upgrade neuron-store");
    let nearest = nearest_existing(home);
    let access = rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK);
    access.map_err(|error| fix(format!("cannot write {}: {error}", nearest.display())))?;
    if home.exists() { neuron_daemon::check_store(home).map_err(|fault| fix(fault.to_string())) } else { Ok(()) }
}

pub fn disk_space(store: &Path) -> Finding {
    let disk = rustix::fs::statvfs(nearest_existing(store)).map_err(|error| error.to_string())?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let fix =
        format!("only {} MiB are free for {}: free some space, or set NEURON_STORE_HOME", free >> 20, store.display());
    fail_if(disk.f_blocks > 0 && free < ENOUGH_SPACE, fix)
}

/// `usable` says whether Landlock could be a turn's boundary.
pub fn landlock(usable: Finding, is_the_boundary: bool) -> Finding {
    usable.map_err(|why| format!("{why}: turns need namespaces here, and can reach some Unix sockets"))?;
    fail_if(
        is_the_boundary && !neuron_sandbox::shuts_off_sockets(),
        "programs in a turn cannot make Unix sockets: boot a kernel with Landlock ABI 9",
    )?;
    fail_if(
        !neuron_sandbox::shuts_off_sockets(),
        "a turn can reach Unix sockets that lie outside /tmp, /run and the runtime directory: boot a kernel with Landlock ABI 9",
    )
}

pub fn inotify() -> Finding {
    let few = |name, enough| sysctl(name).is_some_and(|limit| limit < enough);
    fail_if(
        few("fs.inotify.max_user_watches", ENOUGH_WATCHES),
        "watchers may run out in a large project: sudo sysctl -w fs.inotify.max_user_watches=524288",
    )?;
    fail_if(
        few("fs.inotify.max_user_instances", 128),
        "watchers may fail to start: sudo sysctl -w fs.inotify.max_user_instances=1024",
    )
}
