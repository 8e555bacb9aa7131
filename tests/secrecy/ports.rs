//! Ports both ways, and `preview`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::*;

/// Waits until running turns have `count` ports. Returns them.
fn ports(world: &World, count: usize) -> Vec<Value> {
    let mut found = Vec::new();
    wait_until(|| {
        found.clone_from(world.json("ports")["ports"].as_array().unwrap());
        found.len() == count
    });
    found
}

fn serve_files(address: &str, port: impl std::fmt::Display) -> String {
    format!("python3 -m http.server -b {address} {port} >/dev/null 2>&1 &")
}

/// Starts the page's server. Returns it, its port and its token.
fn open_page(world: &World) -> (Child, String, String) {
    let mut command = world.command(binary());
    let mut page = command.args(["--json", "ui", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(page.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = serde_json::from_str::<Value>(&line).unwrap()["url"].take();
    let (port, token) = url.as_str().unwrap().rsplit(':').next().unwrap().split_once("/#token=").unwrap();
    (page, port.into(), token.into())
}

#[test]
fn a_running_turn_reaches_a_service_as_soon_as_it_is_allowed_and_no_longer() {
    let (world, port) = (World::with_agent(""), serve_text("hello"));
    let fetch = format!("curl -s localhost:{port} || echo failed");
    assert_eq!(world.output(&fetch), "hello");
    let mut agent = world.agent(EVERYDAY);
    assert_eq!(agent.sh(&fetch), "failed\n");
    world.json(&format!("allow localhost:{port}"));
    assert_eq!(agent.sh(&fetch), "hello");
    world.json(&format!("allow 127.0.0.1:{port} --remove"));
    assert_eq!(agent.sh(&fetch), "failed\n");
    agent.quit();
}

#[test]
fn the_agent_is_told_of_a_refusal_with_its_next_prompt_and_each_prompt_has_its_own_record() {
    let (world, port) = (World::with_agent(""), serve_text("hello"));
    let mut agent = world.agent(EVERYDAY);
    agent.prompt(&format!("curl -s --noproxy '' localhost:{port} > b"));
    assert!(agent.prompt("touch c").contains(&format!("not allowed to reach localhost:{port}")));
    agent.quit();
    let refused = ["t1", "t2"].map(|turn| listed(&world.json(&format!("show {turn}"))["refused_hosts"], ""));
    assert_eq!(refused, [format!("localhost:{port}"), String::new()]);
}

#[test]
fn two_turns_each_have_one_port_and_the_first_keeps_its_number() {
    let world = World::new("");
    // This port lies below the range from which the kernel gives other tests theirs.
    let port = (20_000..30_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
    let start = |(thread, address)| {
        let script = format!("echo {thread} > {thread}\n{}", serve_files(address, port));
        world.paused(&format!("{EVERYDAY} --thread {thread}"), &script, "")
    };
    let one = start(("one", "127.0.0.1"));
    assert_eq!(ports(&world, 1)[0]["outside"], port);
    let two = start(("two", "0.0.0.0"));
    for row in ports(&world, 2) {
        let thread = row["thread"].as_str().unwrap();
        assert_eq!(row["inside"], port);
        assert_eq!(world.sh(&format!("curl -s localhost:{}/{thread}", row["outside"])).trim(), thread);
    }
    assert!(world.text("ports").contains(&format!("t1 (one)  port {port} is at http://localhost:{port}\n")));
    one.resume(0);
    two.resume(0);
    assert!(ports(&world, 0).is_empty() && world.sh(&format!("curl -s localhost:{port} || true")).is_empty());
}

#[test]
fn the_pages_port_is_out_of_reach_and_its_server_refuses_a_turn_that_was_allowed_there() {
    let world = World::new("");
    let (mut page, port, token) = open_page(&world);
    let status = format!(
        "curl -so /dev/null -w '%{{http_code}}' -H 'Authorization: Bearer {token}' -H 'Origin: http://127.0.0.1:{port}' \
         --json {{}} 127.0.0.1:{port}/api/status"
    );
    let connect = format!("bash -c ': > /dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo connected || echo failed");
    assert_eq!(world.sh(&status), "200");
    assert_eq!(["", EVERYDAY].map(|flags| seen(&world, flags, &connect)), ["connected\n", "failed\n"]);

    world.json(&format!("allow localhost:{port}"));
    assert_eq!(seen(&world, EVERYDAY, &connect), "connected\n");
    assert_eq!(seen(&world, EVERYDAY, &format!("{status}; {status} --noproxy ''")), "403403");

    // A tab that is still open would trust whatever answers on that port.
    world.json(&format!("allow localhost:{port} --remove"));
    page.kill().unwrap();
    page.wait().unwrap();
    let turn = world.paused(EVERYDAY, &serve_files("127.0.0.1", &port), "");
    assert_ne!(ports(&world, 1)[0]["outside"].to_string(), port);
    turn.resume(0);
}

#[test]
fn a_preview_serves_the_project_with_the_held_turn_and_publishes_nothing() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, &format!("{EVERYDAY} --review"), &edit("a", 3, "turn"));
    world.sh(&edit("a", 20, "person"));
    let mut command = world.command(binary());
    command.args([
        "preview",
        "t1",
        "--",
        "sh",
        "-c",
        &format!("touch b; {} read _; exit 7", serve_files("127.0.0.1", 3000)),
    ]);
    let mut preview = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(preview.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = notice.strip_prefix("neuron-store: port 3000 is at ").expect(&notice);
    let both = lines(&[(3, "turn"), (20, "person")]);
    assert_eq!(world.sh(&format!("curl -s {url}/a")), both);
    assert_eq!((world.read("a"), ports(&world, 1)[0]["turn"].as_str()), (lines(&[(20, "person")]), Some("t1")));

    world.json("accept t1");
    drop(preview.stdin.take());
    assert_eq!(preview.wait().unwrap().code(), Some(7));
    assert_eq!((world.read("a"), world.exists("b")), (both, false));
}
