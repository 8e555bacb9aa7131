//! This program as the wrapper that an editor's extension runs an agent through.

use crate::support::*;

#[test]
fn a_wrapped_agent_keeps_its_output_and_status_and_each_gets_a_free_thread() {
    let world = World::new("mkdir ../bin; printf '#!/bin/sh\\nfor last; do :; done; eval \"$last\"' > ../bin/claude");
    world.sh("chmod +x ../bin/claude");
    let prompt = |script: &str| {
        let hook = "echo '{\"prompt\": \"p\"}' | neuron-store hook";
        let mut command = world.command(binary());
        command.arg(world.home.join("bin/claude")).arg(format!("{hook} start >&2; {script}; {hook} stop >&2"));
        World::finish(&mut command, 0).stdout
    };
    assert_eq!(world.sh("$NS ~/bin/claude 'echo 1.0; exit 7' || echo $?"), "1.0\n7\n");
    assert_eq!(prompt("echo own; touch .envrc"), b"own\n");
    prompt("touch b");
    let turns = world.json("log")["turns"].take();
    assert_eq!([listed(&turns, "thread"), listed(&turns, "state")], ["main-2 main", "applied held"]);
    assert_eq!(listed(&turns, "policy"), "everyday everyday");
    assert_eq!(world.sh("$NS /bin/touch c 2>/dev/null || echo $?"), "2\n");
}
