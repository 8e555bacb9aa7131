//! Runs a script as an ordinary user, for faults that root never meets.

use super::World;

/// Gives the user `daemon` the world, the binary and a FUSE device, in a mount namespace of the script's own.
/// The user `nobody` would not do: in a user namespace, root's files appear to be that user's.
const HAND_OVER: &str = r#"
mkdir $BASE/mounts; touch $BASE/neuron-store; chown -R daemon: $BASE
mount -t tmpfs -o mode=755 devices $BASE/mounts; mknod -m 666 $BASE/mounts/fuse c 10 229
mount --bind $BASE/mounts/fuse /dev/fuse
mount --bind $NS $BASE/neuron-store; NS=$BASE/neuron-store
"#;

impl World {
    /// As [`Self::sh`], but never as root. When the tests do run as root, root first runs `prepare` in a mount
    /// namespace that only this script sees. Otherwise `prepare` must be empty.
    pub fn sh_as_user(&self, prepare: &str, script: &str) -> String {
        let script = format!("trap '$NS daemon stop >/dev/null' EXIT\n{script}");
        if !rustix::process::geteuid().is_root() {
            assert_eq!(prepare, "");
            return self.sh(&script);
        }
        let as_root =
            format!("{HAND_OVER}{prepare}\nexec setpriv --reuid daemon --regid daemon --clear-groups sh -ec \"$1\"");
        let mut command = self.command("unshare");
        command.env("BASE", &self.base).args(["--mount", "sh", "-ec", &as_root, "sh", &script]);
        String::from_utf8_lossy(&Self::finish(&mut command, 0).stdout).into()
    }
}
