//! The turns that `acp` makes of prompts, and the commands in the chat.

use serde_json::{Value, json};

use super::{heard_by_agent, start, start_long_answer, world};
use crate::support::*;

/// Each diff that the chat shows, as its file's name and both texts.
fn diffs(editor: &AcpEditor) -> Value {
    let contents = editor.updates("tool_call").flat_map(|call| call["content"].as_array().unwrap());
    let name = |diff: &Value| diff["path"].as_str().unwrap().rsplit('/').next().map(String::from);
    contents.filter(|it| it["type"] == "diff").map(|it| json!([name(it), it["oldText"], it["newText"]])).collect()
}

fn states(world: &World) -> String {
    listed(&world.json("log")["turns"], "state")
}

#[test]
fn a_prompt_is_applied_before_its_response_and_the_chat_shows_and_undoes_it() {
    let world = world();
    world.sh("echo gone > gone; echo moved > old");
    let (mut editor, _) = start(&world, &[]);
    let session = editor.open();
    assert_eq!(world.json("status")["pending"], json!([]));
    editor.prompt(&session, "echo 2 > a; rm gone; mv old new; printf '\\0' > binary; echo é > made");
    let expected =
        json!([["a", lines(&[]), "2\n"], ["gone", "gone\n", ""], ["made", null, "é\n"], ["new", "moved\n", "moved\n"]]);
    assert_eq!((diffs(&editor), world.read("a")), (expected.clone(), "2\n".into()));
    assert!(json!(editor.heard).to_string().contains("No diff here for 1 of these"));

    editor.prompt(&session, "/diff");
    assert_eq!(diffs(&editor), expected);
    assert!(editor.prompt(&session, "/undo now").contains("the command is /undo [--merge]"));
    assert!(editor.prompt(&session, "/undo").contains("took back t1"));
    assert_eq!(editor.prompt(&session, "cat gone"), "gone\n");
    let prompts = heard_by_agent(&mut editor, &session, "session/prompt");
    assert!(prompts[1]["prompt"][0]["text"].as_str().unwrap().contains("t1"), "{prompts:?}");
    editor.quit();
    assert_eq!(states(&world), "no_change no_change reverted");
}

#[test]
fn a_held_turn_waits_for_a_typed_command_even_across_a_restart() {
    let world = world();
    let (mut editor, _) = start(&world, &["--review"]);
    let session = editor.open();
    assert!(editor.prompt(&session, "echo 1 > b").contains("`/accept` or `/reject`"));
    assert!(editor.prompt(&session, "/reject").contains("t1 rejected"));
    editor.prompt(&session, &edit("a", 3, "agent"));
    editor.quit();

    world.sh(&edit("a", 3, "person"));
    let (mut editor, _) = start(&world, &[]);
    editor.load(&session);
    assert_eq!(Vec::from_iter(editor.updates("user_message_chunk").map(|it| &it["content"]["text"])), ["old prompt"]);
    assert!(editor.prompt(&session, "/accept").contains("you | person"));
    editor.prompt(&session, "/resolve theirs");
    editor.prompt(&session, "touch c");
    assert_eq!((world.read("a"), world.exists("b")), (lines(&[(3, "agent")]), false));
    assert_eq!(listed(&world.json("log")["turns"], "thread"), "chat chat chat");
}

#[test]
fn an_answer_that_does_not_finish_is_a_draft_from_which_the_next_goes_on() {
    let world = world();
    let (mut editor, _) = start(&world, &[]);
    let session = editor.open();
    let (first, queued) =
        (start_long_answer(&mut editor, &session, "touch b"), editor.post_prompt(&session, "touch never"));
    editor.notify("session/cancel", json!({ "sessionId": session }));
    let second = [first, queued].map(|id| editor.response(id)["result"]["stopReason"].take());
    assert_eq!(second, ["cancelled", "cancelled"]);

    let id = start_long_answer(&mut editor, &session, "touch c");
    world.json("cancel");
    assert_eq!(editor.response(id)["result"]["stopReason"], "cancelled");
    let id = editor.post_prompt(&session, "touch d; false");
    assert_eq!(editor.response(id)["result"]["stopReason"], "max_tokens");
    assert_eq!(world.sh("ls"), "a\n");
    editor.prompt(&session, "touch e");
    assert_eq!(world.sh("echo *"), "a b c d e\n");

    start_long_answer(&mut editor, &session, "touch f");
    editor.quit();
    assert_eq!((listed(&world.json("status")["pending"], "state"), world.exists("f")), ("draft".into(), false));
}

#[test]
fn steering_joins_the_running_turn_and_otherwise_gets_a_turn_of_its_own() {
    let world = world();
    let (mut editor, _) = start(&world, &[]);
    let session = editor.open();
    let steering = |text: &str| json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] });
    let id = start_long_answer(&mut editor, &session, "true");
    assert_eq!(editor.call("_session/steering", steering("turn left"))["outcome"], "injected");
    assert!(world.json("show t1")["message"].as_str().unwrap().ends_with("\n\nturn left"));
    editor.notify("session/cancel", json!({ "sessionId": session }));
    editor.response(id);

    assert_eq!(editor.call("_session/steering", steering("touch b"))["outcome"], "startedNewTurn");
    editor.take(|message| message["params"]["update"]["title"] == "t2 applied: 1 created");
    assert_eq!(heard_by_agent(&mut editor, &session, "_session/steering").len(), 1);
}

#[test]
fn a_refused_host_is_reported_and_can_be_allowed() {
    let world = world();
    let (mut editor, _) = start(&world, &[]);
    let session = editor.open();
    let fetch = "python3 -c \"import urllib.request as u; u.urlopen('http://new.invalid')\" 2>/dev/null; true";
    let said = editor.prompt(&session, fetch);
    assert!(said.contains("new.invalid") && said.contains("/allow HOST"), "{said}");
    editor.prompt(&session, "/allow new.invalid");
    assert!(world.text("allow").contains("new.invalid"));
}

#[test]
fn send_can_use_an_agent_that_only_speaks_acp() {
    let world = world();
    world.configure(&format!("agents.mine.acp.command = ['python3', '{}/agent.py']", world.home.display()));
    let send = |prompt: &str, turn: &str, phase: &str| {
        world.send("--provider mine", prompt);
        world.reach(turn, phase);
        world.text(&format!("output {turn} --follow"))
    };
    assert!(send("touch b; echo finished", "t1", "applied").contains("finished\n"));
    let options = json!([{ "optionId": "no", "kind": "reject_once" }, { "optionId": "yes", "kind": "allow_once" }]);
    let asking = json!({ "method": "session/request_permission", "params": { "options": options } });
    assert!(send(&asking.to_string(), "t2", "no_change").contains(r#""optionId": "yes""#));
    let output = send("touch c; printenv HEARD; false", "t3", "draft");
    assert!(output.contains("session/load") && output.contains("max_tokens") && !world.exists("c"), "{output}");
}
