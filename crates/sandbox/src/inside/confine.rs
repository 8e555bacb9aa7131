//! Closes the ways out that mounts and namespaces leave open.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};
use seccompiler::sock_filter;

/// Takes every inherited descriptor above the standard three, each with what it refers to. Call it once, before the
/// process opens anything itself.
pub fn inherited() -> io::Result<Vec<(RawFd, OwnedFd, String)>> {
    let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let numbers: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).filter(|&fd| fd > 2).collect();
    let open = numbers.into_iter().filter_map(|fd| Some((fd, std::fs::read_link(format!("/proc/self/fd/{fd}")).ok()?)));
    // SAFETY: the listing's own descriptor is closed by now, so each of these is open and nothing else owns it.
    Ok(open.map(|(fd, target)| (fd, unsafe { OwnedFd::from_raw_fd(fd) }, target.to_string_lossy().into())).collect())
}

/// Where the kernel can, shuts off Unix sockets made outside the turn and signals to processes outside it.
pub fn scope() -> io::Result<()> {
    let restrict = || {
        let scoped = || Ruleset::default().scope(Scope::AbstractUnixSocket | Scope::Signal);
        let by_path = scoped()?
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::ResolveUnix | AccessFs::Refer);
        let ruleset = match (by_path, PathFd::new("/")) {
            // Any rule about paths forbids moving files between directories unless that is granted.
            (Ok(ruleset), Ok(root)) => ruleset.create()?.add_rule(PathBeneath::new(root, AccessFs::Refer))?,
            _ => scoped()?.create()?,
        };
        ruleset.restrict_self()
    };
    restrict().map(drop).map_err(io::Error::other)
}

/// Whether [`scope`] can shut off sockets that are reached by a path.
pub fn shuts_off_sockets() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::ResolveUnix).is_ok()
}

/// Keeps the turn from typing into the person's terminal, which it shares.
///
/// The filter is written out because generated ones kill every program of the machine's 32-bit architecture. It looks
/// at no architecture: where one of these numbers is another call, these arguments make no sense for it.
pub fn forbid_typing() -> io::Result<()> {
    const IOCTL_32: u32 = 54;
    const IOCTL_X32: u32 = 0x4000_0202;
    const REQUEST: u32 = if cfg!(target_endian = "little") { 24 } else { 28 };
    let statement = |code: u32, k| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let load = |offset| statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset);
    let skip_if = |k, jt, jf| sock_filter { jt, jf, ..statement(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, k) };
    let filter = [
        load(0),
        skip_if(libc::SYS_ioctl as u32, 2, 0),
        skip_if(IOCTL_32, 1, 0),
        skip_if(IOCTL_X32, 0, 3),
        load(REQUEST),
        skip_if(libc::TIOCSTI as u32, 2, 0),
        skip_if(libc::TIOCLINUX as u32, 1, 0),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW),
        statement(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
    ];
    seccompiler::apply_filter(&filter).map_err(io::Error::other)
}
