//! Agents that an editor starts: through ACP, or with this program as their wrapper.

mod acp_routing;
mod acp_turns;
mod wrapping;

use serde_json::Value;

use crate::support::*;

/// Its project has a file `a` of thirty lines, and its home the agent.
fn world() -> World {
    let world = World::new("cp ../lines a");
    world.write("../agent.py", include_str!("agent.py"));
    world
}

fn start(world: &World, flags: &[&str]) -> (AcpEditor, Value) {
    let mut command = world.command(binary());
    world.acp_editor(command.arg("acp").args(flags).args(["--", "python3"]).arg(world.home.join("agent.py")))
}

/// The requests and notifications with this method that the session's agent has got.
fn heard_by_agent(editor: &mut AcpEditor, session: &str, method: &str) -> Vec<Value> {
    let heard: Vec<Value> = serde_json::from_str(&editor.prompt(session, "printenv HEARD")).unwrap();
    heard.into_iter().filter(|message| message["method"] == method).map(|mut it| it["params"].take()).collect()
}

/// Starts an answer that runs `script`, and then goes on until it is cancelled. Returns the prompt's id.
fn start_long_answer(editor: &mut AcpEditor, session: &str, script: &str) -> u64 {
    let id = editor.post_prompt(session, &format!("{script}; echo started; exec tail -f /dev/null"));
    editor.take(|message| message["params"]["update"]["content"]["text"] == "started\n");
    id
}
