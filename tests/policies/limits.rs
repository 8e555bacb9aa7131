//! Limits on a turn's time, memory and processes.

use super::printed;
use crate::support::*;

#[test]
fn a_command_past_its_time_is_ended_even_if_it_ignores_that_and_its_work_is_a_draft() {
    let world = World::new("mkfifo ../never");
    for (number, trap) in [(1, "trap 'exit 0' TERM"), (2, "trap '' TERM")] {
        let said = printed(&world, 124, "--time-limit 1s", &format!("{trap}; touch a; cat ~/never & wait"));
        assert!(said.contains("time limit of 1s") && said.contains(&format!("t{number} draft")), "{said}");
    }
    assert_eq!(world.turn_with(0, "--time-limit 1h", "touch a")["state"], "applied");
}

#[test]
fn each_prompt_of_an_agent_has_the_time_limit() {
    let world = World::with_agent("mkfifo ../never");
    let mut agent = world.agent("--time-limit 3s");
    agent.prompt("touch b");
    agent.start("never ends");
    agent.sh("touch c");
    let _input = agent.process.stdin.take();
    assert_eq!(agent.quit().0, 124);
    assert_eq!(listed(&world.json("log")["turns"], "state"), "draft applied");
}

/// Root can make a control group on any machine that runs these tests. An ordinary user is known to have one only
/// if `HAS_CGROUP` is set.
#[test]
fn limits_on_memory_and_processes_are_enforced_or_refused() {
    let world = World::new("");
    let hog = "touch a; python3 -c 'bytes(1) * (400 << 20)'";
    let many = "python3 -c 'import os, signal\nfor _ in range(20): os.fork() or signal.pause()' 2>/dev/null";
    let has_cgroup = world.run("--memory-limit 1GiB --process-limit 100", "true").output().unwrap().status.success();
    assert!(has_cgroup || !(rustix::process::geteuid().is_root() || std::env::var_os("HAS_CGROUP").is_some()));
    if has_cgroup {
        assert!(printed(&world, 137, "--memory-limit 100MiB", hog).contains("at the memory limit"));
        assert!(printed(&world, 1, "--process-limit 10", many).contains("the process limit"));
        world.turn_with(0, "--memory-limit 1GiB --process-limit 30", &format!("{hog}; {many}"));
    }
    for flag in ["--memory-limit 1GiB", "--process-limit 100"] {
        let said = world
            .sh_on("--tmpfs /sys/fs/cgroup", &format!("$NS daemon stop; $NS run {flag} -- touch b 2>&1 || echo $?"));
        assert!(said.contains("cannot be enforced") && said.ends_with("125\n") && !world.exists("b"), "{said}");
    }
}
