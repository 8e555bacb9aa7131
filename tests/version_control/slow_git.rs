//! A git that takes long holds up only the request that needs it.

use std::path::Path;
use std::process::{Child, Stdio};

use super::{replace_git, with_reftable};
use crate::support::*;

/// While `~/slow` exists, the next git that the daemon runs on a repository takes it away, writes its process id to
/// `~/waiting`, and waits for a line in `~/gate`. The daemon's environment lacks `$NS`.
fn make_git_slow(world: &mut World) {
    let wait = "if [ -z \"$NS\" ] && [ \"$1\" != config ] && rm ~/slow 2>/dev/null; \
                then echo $$ > ~/id; mv ~/id ~/waiting; read -r _ < ~/gate; fi";
    replace_git(world, &format!("{wait}; exec $real \"$@\""));
    world.sh("mkfifo ~/gate");
}

fn with_slow_git(setup: &str) -> World {
    let mut world = World::with_git(setup);
    make_git_slow(&mut world);
    world
}

fn wait_for_git(world: &World) {
    wait_until(|| world.home.join("waiting").exists());
}

/// Starts a turn that commits a change to `a`, and returns once its capture waits for git.
fn start_slow_capture(world: &World) -> Child {
    world.sh("touch ~/slow");
    let mut run = world.run("", "echo turn > a; git commit -qam kept");
    let run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for_git(world);
    run
}

#[test]
fn other_threads_and_a_collection_go_on_while_a_capture_waits_for_git() {
    let world = with_slow_git("echo one > a");
    let mut run = start_slow_capture(&world);
    world.sh("timeout 50 sh -ec '$NS run --thread other -- touch b; $NS undo --thread other; $NS gc; $NS status'");
    for (status, words) in [(3, "reject t1"), (3, "pin t1"), (125, "run -- true"), (3, "purge a --yes")] {
        assert_eq!(world.error(status, words), "thread_busy", "{words}");
    }

    world.sh("echo > ~/gate");
    assert!(run.wait().unwrap().success());
    assert_eq!(world.read("a"), "turn\n");
    world.sh("$NS fsck; $NS export t1 --bundle ../bundle");
    assert_eq!(world.sh("git fetch -q ../bundle HEAD; git log --format=%s FETCH_HEAD"), "kept\nstart\n");
}

#[test]
fn a_capture_that_waits_for_git_gives_way_to_cancel_and_to_a_stop() {
    for command in ["cancel", "daemon stop"] {
        let world = with_slow_git("echo one > a");
        let mut run = start_slow_capture(&world);
        // The snapshot can be taken only once the capture has released the lock.
        world.sh(&format!("timeout 50 sh -ec '$NS snapshot; $NS {command}'"));
        run.wait().unwrap();
        assert_eq!(world.read("a"), "one\n", "{command}");
        world.sh("$NS accept t1");
        assert_eq!(world.read("a"), "turn\n");
    }
}

#[test]
fn a_turn_whose_client_goes_while_its_capture_waits_for_git_is_captured_once() {
    let world = with_slow_git("echo one > a");
    let mut run = start_slow_capture(&world);
    run.kill().and_then(|()| run.wait()).unwrap();
    world.sh("timeout 50 $NS snapshot");
    assert_eq!(world.json("show t1")["state"], "running");
    world.sh("echo > ~/gate");
    wait_until(|| world.json("show t1")["state"] == "applied");
}

#[test]
fn a_plan_asks_git_without_the_lock_and_ends_with_its_client() {
    let world = with_slow_git("echo one > a");
    world.turn("echo two > a");
    world.sh("echo one > a; touch ~/slow");
    let mut undo = world.command(binary()).arg("undo").spawn().unwrap();
    wait_for_git(&world);
    world.sh("timeout 50 $NS run --thread other -- touch b");
    undo.kill().and_then(|()| undo.wait()).unwrap();
    let git = Path::new("/proc").join(world.sh("cat ~/waiting").trim());
    wait_until(|| !git.exists());
    assert_eq!(world.json("show t1")["state"], "applied");
}

#[test]
fn a_reftable_head_is_read_without_the_lock() {
    let mut world = with_reftable("echo one > a");
    make_git_slow(&mut world);
    world.sh("$NS snapshot; git commit -q --allow-empty -m moved; touch ~/slow");
    let mut run = world.run("", "true").stderr(Stdio::null()).spawn().unwrap();
    wait_for_git(&world);
    // A git that ran under the lock would be killed before this turn could begin, and would then not read the gate.
    world.sh("$NS run --thread other -- touch b; kill -0 $(cat ~/waiting); echo > ~/gate");
    assert!(run.wait().unwrap().success());
}

/// Before each git that the daemon runs, a command takes the project's lock. `~/runs` gets its status, and git's arguments.
fn take_the_lock_before_each_git(world: &mut World) {
    let take = "(. ~/environment; cd \"$PROJECT\"; timeout 20 $NS scratch list </dev/null >/dev/null 2>&1; echo \"$? $*\" >> ~/runs)";
    replace_git(world, &format!("if [ -z \"$NS\" ] && [ \"$1\" != config ]; then {take}; fi; exec $real \"$@\""));
    world.sh("export PROJECT=$PWD; export -p > ~/environment");
}

#[test]
fn the_daemon_runs_no_git_under_the_projects_lock() {
    let mut world = with_reftable(
        "echo one > a; git init -q --ref-format=reftable inner; git -C inner commit -q --allow-empty -m start",
    );
    take_the_lock_before_each_git(&mut world);
    world.turn_with(0, "--policy everyday", "echo a-secret-word > a; git commit -qam first");
    let plan = world.json("plan undo");
    world.sh(&format!("$NS apply {}", plan["id"].as_str().unwrap()));
    world.turn_with(0, "--review", "echo two > inner/b");
    // The next daemon has not yet heard of the inner repository.
    world.sh("$NS daemon stop; $NS accept; echo a-secret-word | $NS purge --text --yes");

    let runs = world.read("../runs");
    for wanted in ["update-ref", "--show-current", "--batch-all-objects"] {
        assert!(runs.contains(wanted), "{wanted} is not among {runs}");
    }
    assert_eq!(Vec::from_iter(runs.lines().filter(|run| !run.starts_with("0 "))), [""; 0]);
}

#[test]
fn other_turns_land_while_git_moves_refs_and_their_commits_wait_for_it() {
    let mut world = World::with_git("echo one > a");
    let wait = "case \"$NS$*\" in -c*update-ref*) if rm ~/slow 2>/dev/null; then touch ~/waiting; read -r _ < ~/gate; fi;; esac";
    replace_git(&mut world, &format!("{wait}; exec $real \"$@\""));
    world.sh("mkfifo ~/gate");
    world.turn_with(0, "--policy everyday --thread second --review", "echo new > c; git add c; git commit -qm second");
    world.sh("touch ~/slow");
    let mut first = world.run("--policy everyday", "echo turn > a; git commit -qam kept");
    let mut first = first.stderr(Stdio::null()).spawn().unwrap();
    wait_for_git(&world);

    world.sh("timeout 50 $NS run --thread other -- touch b");
    let mut second = world.command(binary()).args(["accept", "t1"]).stdout(Stdio::null()).spawn().unwrap();
    assert_eq!(world.sh("$NS snapshot > /dev/null; git log --format=%s; cat a; ls"), "start\nturn\na\nb\n");
    world.sh("echo > ~/gate");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(world.sh("git log --format=%s; git status --short"), "second\nkept\nstart\n?? b\n");
}
