//! Checks what a turn needs of the machine, by trying it where that is possible. It starts no daemon.

mod git;
mod project_filesystem;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Serialize;

use crate::context::Context;
use crate::exit;
use crate::render::{Page, Show, Tone};
use crate::requirements::{fuse_device_fix, install_command};

const ENOUGH_SPACE: u64 = 64 << 20;
/// What distributions have set since Linux 5.11 on a machine with 8 GiB.
const ENOUGH_WATCHES: u64 = 60_000;

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// No turn can run unless it is ok.
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
}

/// The error is the fix.
type Finding = Result<(), String>;

pub fn run(context: &Context) -> u8 {
    let findings = [
        ("fuse", true, fuse(context)),
        ("bubblewrap", true, bubblewrap()),
        ("user_namespaces", true, user_namespaces()),
        ("apparmor", true, apparmor()),
        ("store", true, store(&context.layout.store)),
        ("settings", true, context.settings().map(drop).map_err(|error| error.message)),
        ("sandbox", true, sandbox(context)),
        ("disk_space", true, disk_space(&context.layout.store)),
        ("git", false, git::check(context)),
        ("landlock", false, landlock()),
        ("inotify", false, inotify()),
        ("project_filesystem", false, project_filesystem::check(&context.cwd)),
    ];
    let checks =
        findings.map(|(name, required, finding)| Check { name, ok: finding.is_ok(), required, hint: finding.err() });
    let report = Report { ok: checks.iter().all(|check| check.ok || !check.required), checks: checks.into() };
    context.out.print(&report);
    if report.ok { exit::DONE } else { exit::FAILED }
}

fn setting(name: &str) -> Option<u64> {
    fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/"))).ok()?.trim().parse().ok()
}

fn unless(trouble: bool, fix: impl Into<String>) -> Finding {
    if trouble { Err(fix.into()) } else { Ok(()) }
}

fn fuse(context: &Context) -> Finding {
    unless(neuron_sandbox::is_inside_turn(), "this is inside a turn, where no other can start")?;
    fuse_device_fix().map_or(Ok(()), Err)?;
    context.layout.try_mount().map_err(|fault| match fault.to_string().trim() {
        fault if fault.contains("mount failed: Permission denied") => {
            format!("{fault}: if AppArmor confines fusermount3, allow that path in /etc/apparmor.d/local/fusermount3")
        }
        fault => format!("{fault}: {}", install_command(&["fuse3"])),
    })
}

fn bubblewrap() -> Finding {
    let install = install_command(&["bubblewrap"]);
    let program = neuron_sandbox::find_bubblewrap().map_err(|error| format!("{error}: {install}"))?;
    let said = Command::new(program).arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    let said = String::from_utf8_lossy(said.trim_ascii());
    let version: Vec<u32> =
        said.rsplit(' ').next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect();
    unless(version < vec![0, 4, 1], format!("found '{said}', and 0.4.1 or later is needed: {install}"))
}

fn is_restricted_by_apparmor() -> bool {
    setting("kernel.apparmor_restrict_unprivileged_userns") == Some(1) && !rustix::process::geteuid().is_root()
}

fn user_namespaces() -> Finding {
    let Err(why) = neuron_sandbox::try_namespaces() else { return Ok(()) };
    let switches = [("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)];
    Err(match switches.into_iter().find(|(name, _)| setting(name) == Some(0)) {
        Some((name, value)) => format!("{why}: sudo sysctl -w {name}={value}"),
        None if is_restricted_by_apparmor() => format!("{why}: see the apparmor check"),
        None => format!("{why}: a container must allow unshare and mount (--privileged does)"),
    })
}

fn apparmor() -> Finding {
    let profile = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }";
    unless(
        is_restricted_by_apparmor() && neuron_sandbox::try_namespaces().is_err(),
        format!(
            "AppArmor denies bubblewrap a user namespace: echo '{profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
        ),
    )
}

fn sandbox(context: &Context) -> Finding {
    unless(
        context.settings().is_err() || neuron_sandbox::try_namespaces().is_err(),
        "this cannot be tried until the failures above are fixed",
    )?;
    crate::supervise::try_boundary(context)
        .map_err(|error| format!("{}: check that path, and [sandbox] in your settings", error.message))
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|dir| dir.exists()).unwrap_or(path)
}

fn store(home: &Path) -> Finding {
    let fix = |why: String| format!("{why}: set NEURON_STORE_HOME to a directory of your own, or upgrade neuron-store");
    let nearest = nearest_existing(home);
    let access = rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK);
    access.map_err(|error| fix(format!("cannot write {}: {error}", nearest.display())))?;
    if home.exists() { neuron_daemon::check_store(home).map_err(|fault| fix(fault.to_string())) } else { Ok(()) }
}

fn disk_space(store: &Path) -> Finding {
    let disk = rustix::fs::statvfs(nearest_existing(store)).map_err(|error| error.to_string())?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let fix =
        format!("only {} MiB are free for {}: free some space, or set NEURON_STORE_HOME", free >> 20, store.display());
    unless(disk.f_blocks > 0 && free < ENOUGH_SPACE, fix)
}

fn landlock() -> Finding {
    unless(
        !neuron_sandbox::shuts_off_sockets(),
        "a turn can reach Unix sockets that lie outside /tmp, /run and the runtime directory: boot a kernel with Landlock ABI 9",
    )
}

fn inotify() -> Finding {
    let few = |name, enough| setting(name).is_some_and(|limit| limit < enough);
    unless(
        few("fs.inotify.max_user_watches", ENOUGH_WATCHES),
        "watchers may run out in a large project: sudo sysctl -w fs.inotify.max_user_watches=524288",
    )?;
    unless(
        few("fs.inotify.max_user_instances", 128),
        "watchers may fail to start: sudo sysctl -w fs.inotify.max_user_instances=1024",
    )
}

impl Show for Report {
    fn show(&self, page: &mut Page) {
        for check in &self.checks {
            let (tone, word) = match (check.ok, check.required) {
                (true, _) => (Tone::Good, "ok  "),
                (false, true) => (Tone::Bad, "FAIL"),
                (false, false) => (Tone::Caution, "note"),
            };
            page.line(format!("{} {}", page.paint(tone, word), check.name));
            check.hint.iter().for_each(|hint| page.line(format!("     {}", neuron_model::printable(hint.as_bytes()))));
        }
        page.line(if self.ok {
            "Turns can run."
        } else {
            "No turn can run until that is fixed. History and undo need only the store."
        });
    }
}
