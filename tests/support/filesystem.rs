//! Puts a world's home, and so its project, on another kind of filesystem. This needs root.

use super::World;

/// Names the filesystem that [`World::new`] uses. `scripts/test-filesystems` sets it.
pub const VARIABLE: &str = "PROJECT_FILESYSTEM";

/// The commands that come before and after the one which makes the project. They run in the world's directory.
fn commands(filesystem: &str) -> (String, &'static str) {
    let on_image =
        |size, make: &str| format!("rmdir home/project; truncate -s {size} image; {make}; mkdir home/project");
    match filesystem {
        "exfat" => (on_image("64M", "mkfs.exfat image; mount -o loop -t exfat-fuse image home"), ""),
        "ntfs" => (on_image("64M", "mkntfs -FQq image; ntfs-3g image home"), ""),
        "ntfs-ignoring-case" => (on_image("64M", "mkntfs -FQq image; lowntfs-3g -o ignore_case image home"), ""),
        "xfs" => (on_image("300M", "mkfs.xfs -q image; mount -o loop image home"), ""),
        "btrfs" => (on_image("300M", "mkfs.btrfs -q image; mount -o loop image home"), ""),
        "bindfs" => ("mv home backing; mkdir home; bindfs backing home".into(), ""),
        // The project is in the lower layer.
        "overlay" => (
            String::new(),
            "mv home lower; mkdir home upper work; mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work home",
        ),
        "another-users" => (String::new(), "chown -hR 1234:1234 home/project"),
        other => panic!("no such filesystem: {other}"),
    }
}

impl World {
    /// As [`World::new`], on the named filesystem.
    pub fn on(filesystem: &str, setup: &str) -> Self {
        assert!(rustix::process::geteuid().is_root(), "mounting {filesystem} needs root");
        let (mut world, (before, after)) = (Self::empty(), commands(filesystem));
        let run =
            |world: &Self, script| Self::finish(world.command("sh").current_dir(&world.base).args(["-ec", script]), 0);
        world.has_own_mount = filesystem != "another-users";
        run(&world, &before);
        world.set_up(setup);
        run(&world, after);
        world
    }
}
