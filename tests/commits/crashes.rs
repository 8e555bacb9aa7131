//! A daemon that is killed at any step of landing a commit recovers.

use super::*;
use crate::version_control::replace_git;

/// Runs `action` once for each git run that writes, and each time has the daemon killed just after another of them.
fn kill_at_each_step(world: &World, action: impl Fn(), check: impl Fn(usize)) {
    for step in 1.. {
        world.sh(&format!("echo {step} > ~/steps"));
        action();
        if world.sh("cat ~/steps; rm ~/steps").trim() != "0" {
            assert!(step > 5, "only {step} steps");
            return;
        }
        check(step);
        assert_eq!(world.sh("git fsck --no-dangling; ls .git | grep -x index.lock || true"), "", "step {step}");
    }
}

#[test]
fn a_kill_between_objects_files_refs_and_index_is_carried_forward() {
    let mut world = repository();
    // The daemon's environment lacks `$NS`.
    let kill = r#"status=0; $real "$@" || status=$?
        case "$NS:$*" in :*unpack-objects*|:*for-each-ref|:*update-ref*|:*symbolic-ref*|:*update-index*|:*--refresh*)
            if [ -e ~/steps ] && [ $(cat ~/steps) != 0 ]; then
                echo $(($(cat ~/steps) - 1)) > ~/steps; [ $(cat ~/steps) != 0 ] || kill -9 $PPID
            fi
        esac; exit $status"#;
    replace_git(&mut world, kill);
    let before = world.sh(STATE);
    let script =
        format!("git switch -qc topic; {} echo $RANDOM$(date +%N) >> b; git stash -q", commit("a", 3, "agent"));
    let has_landed = |step| {
        let state = world.sh("git branch --show-current; git stash list | wc -l");
        assert_eq!((history(&world), &*state), ("agent start /".into(), "topic\n1\n"), "step {step}");
    };
    let land = || drop(world.run(EVERYDAY, &script).output().unwrap());
    kill_at_each_step(&world, land, |step| {
        // A kill before any file was written leaves a draft.
        world.sh("$NS accept");
        has_landed(step);
        world.sh("$NS undo");
        assert_eq!(world.sh(STATE), before, "step {step}");
    });
    has_landed(0);
}
