//! What a turn can read and reach. Every server is the test's own, on loopback or in a network namespace of the test's.

mod credentials;
mod hidden_files;
mod hosts;
mod ports;
mod questions;
mod ssh_agent;

use std::fs;

use crate::support::*;

const EVERYDAY: &str = "--policy everyday";

/// What a turn under `flags` prints on its standard output.
fn seen(world: &World, flags: &str, script: &str) -> String {
    String::from_utf8_lossy(&World::finish(&mut world.run(flags, script), 0).stdout).into()
}

/// The words that run a command beside the hosts of `lan.py`, in a network namespace of its own. The daemon stays outside.
fn beside_hosts(world: &World) -> String {
    world.json("snapshot");
    fs::write(world.base.join("lan.py"), include_str!("lan.py")).unwrap();
    format!("unshare --map-root-user --net python3 {}/lan.py", world.base.display())
}

/// Runs `script` beside the hosts of `lan.py`, which have names there. In the script, `strict CMD…` and `everyday CMD…`
/// run a turn, and `get` is a quiet `curl`.
fn on_lan(world: &World, script: &str) -> String {
    let functions = r#"
        strict() { $NS run -- "$@" 2>/dev/null || echo failed; }
        everyday() { $NS run --policy everyday -- "$@" 2>/dev/null || echo failed; }
        get='curl -sfL'"#;
    fs::write(world.base.join("lan.py"), include_str!("lan.py")).unwrap();
    fs::write(world.base.join("script"), format!("{functions}\n{}", checked(script))).unwrap();
    world.sh_on(
        &format!("--unshare-net {OWN_ETC}"),
        r"printf '%s\n' '192.0.2.1 one.test a.one.test' '192.0.2.2 two.test' '10.0.0.1 office.test' \
            '127.0.0.1 localhost here.test' > /etc/hosts
        echo 'nameserver 192.0.2.1' > /etc/resolv.conf; echo 'hosts: files dns' > /etc/nsswitch.conf
        python3 ~/../lan.py sh -e ~/../script",
    )
}

/// What the hosts of `lan.py` have received.
fn received(world: &World) -> String {
    fs::read_to_string(world.base.join("received")).unwrap()
}
