//! Turns that start or end while an editor is in the middle of a save.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::support::*;

/// Runs `work` while `a` is saved over and over. `begin` starts a save, which then stalls before the file is written.
fn while_saving(world: &World, begin: impl Fn() + Sync, work: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Relaxed) {
                // Neither pause is a wait: they have half of all moments fall inside a save.
                begin();
                std::thread::sleep(Duration::from_millis(30));
                world.write("a", lines(&[]));
                let _ = fs::remove_file(world.project.join("a~"));
                std::thread::sleep(Duration::from_millis(30));
            }
        });
        let _stop = Stop(&done);
        work();
    });
}

#[test]
fn a_turn_never_starts_on_a_file_that_is_moved_aside_for_a_save() {
    for ignored in ["", "*~"] {
        let world = World::new(&format!("cp ../lines a; echo '{ignored}' > .gitignore"));
        let move_aside = || fs::rename(world.project.join("a"), world.project.join("a~")).unwrap();
        while_saving(&world, move_aside, || {
            for _ in 0..10 {
                // A turn may be refused while the file never rests. It must not see a project without the file.
                let output = world.run("", "cat a").output().unwrap();
                assert!(output.stdout == lines(&[]).as_bytes() || output.status.code() == Some(125), "{output:?}");
            }
        });
    }
}

#[test]
fn a_file_that_is_really_gone_or_empty_is_so_in_the_next_turn() {
    let world = World::new("echo 1 > a; echo 1 > b; echo 1 > c; $NS run -- true; rm a; : > b; mv c c~");
    assert_eq!(world.output("ls; cat b"), "b\nc~\n");
}
