//! A parent that ignores or blocks signals, as some editors and supervisors do.

use crate::support::*;

/// The signals that a process ignores or blocks, as a mask. The C library keeps the two after number 31 for itself.
fn unheard(status: &str) -> u64 {
    let masks = status.lines().filter_map(|line| line.strip_prefix("SigIgn:\t").or(line.strip_prefix("SigBlk:\t")));
    let all = masks.map(|mask| u64::from_str_radix(mask, 16).unwrap()).reduce(|first, second| first | second);
    all.unwrap() & !(0b11 << 31)
}

#[test]
fn a_command_runs_once_and_keeps_its_status_under_any_parent() {
    for inherited in ["--ignore-signal=CHLD", "--block-signal", "--ignore-signal"] {
        let world = World::with_git("echo a > a");
        let said = world.sh(&format!(
            "env {inherited} $NS run -- sh -c 'echo ran; echo more >> a; git commit -qam turn'
            env {inherited} $NS run -- sh -c 'echo failed; exit 7' || echo status $?
            env {inherited} $NS doctor > /dev/null"
        ));
        assert_eq!((&*said, &*world.read("a")), ("ran\nfailed\nstatus 7\n", "a\nmore\n"), "{inherited}");
        // The daemon has been able to wait for git.
        assert_ne!(world.json("show t1")["git"], serde_json::json!([]), "{inherited}");
    }
}

#[test]
fn the_daemon_and_its_providers_do_not_keep_what_the_first_caller_ignored() {
    let world = World::with_provider();
    world.sh("env --ignore-signal --block-signal $NS snapshot");
    let daemon = std::fs::read_to_string(format!("/proc/{}/status", world.daemon().as_raw_nonzero())).unwrap();
    let wanted = [rustix::process::Signal::TERM, rustix::process::Signal::CHILD];
    assert!(wanted.iter().all(|signal| unheard(&daemon) & (1 << (signal.as_raw() - 1)) == 0), "{daemon}");

    world.send("", "cat /proc/self/status > status");
    world.reach("t1", "applied");
    assert_eq!(unheard(&world.read("status")), 0);
}

#[test]
fn a_command_is_not_run_again_when_its_sandbox_is_killed() {
    let world = World::new("mkdir ../kept");
    let turn = world.paused("--allow ../kept", "echo ran >> ~/kept/runs; echo half > a", "");
    let client = turn.pid().as_raw_nonzero();
    let bubblewrap = std::fs::read_to_string(format!("/proc/{client}/task/{client}/children")).unwrap();
    // The client's first child is the daemon that it started.
    kill(rustix::process::Pid::from_raw(bubblewrap.split_whitespace().last().unwrap().parse().unwrap()).unwrap());
    assert_eq!((turn.end(Some(137))["state"].take(), world.read("../kept/runs")), ("draft".into(), "ran\n".into()));
}
