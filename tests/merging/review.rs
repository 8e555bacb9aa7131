//! Reviewing page by page, and approving exactly that.

use serde_json::{Value, json};

use crate::support::*;

fn files(page: &Value) -> String {
    changes(&json!({ "changes": page["files"] }))
}

/// Every page of one file's diff.
fn pages(rpc: &mut Rpc, review: &Value, path: &str) -> Vec<String> {
    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    while pages.is_empty() || !cursor.is_null() {
        let mut page =
            rpc.call("review.diff", json!({ "snapshot": review["snapshot"], "path": path, "cursor": cursor }));
        pages.push(page["text"].as_str().unwrap_or_else(|| panic!("{page}")).to_owned());
        cursor = page["next"].take();
    }
    pages
}

#[test]
fn files_are_filtered_first_and_paged_after() {
    let world = World::new("cp ../lines old; cp old Gone; echo more >> Gone");
    world.turn_with(3, "", "mv old new; rm Gone; for n in $(seq 100 349); do echo $n > f$n; done");
    let (mut rpc, scope) = (world.rpc(), json!({ "of": "turn", "turn": "t1" }));
    let mut page = rpc.here("review.open", json!({ "scope": scope }));
    assert_eq!(page["total"], json!({ "files": 252, "created": 250, "modified": 0, "deleted": 1, "renamed": 1 }));
    let (first, mut sizes) = (page.clone(), vec![page["files"].as_array().unwrap().len()]);
    while !page["next"].is_null() {
        page = rpc.call("review.files", json!({ "snapshot": page["snapshot"], "cursor": page["next"] }));
        sizes.push(page["files"].as_array().unwrap().len());
    }
    assert_eq!((sizes, &page["files"][51]["from"]), (vec![100, 100, 52], &json!("old")));
    assert!(pages(&mut rpc, &first, "new")[0].contains("rename from old"));

    let some =
        rpc.here("review.open", json!({ "scope": scope, "filter": { "query": "O", "kinds": ["delete", "rename"] } }));
    assert_eq!(files(&some), "delete Gone, rename new");
    assert_eq!(
        rpc.call("review.files", json!({ "snapshot": some["snapshot"], "cursor": first["next"] })),
        "stale_snapshot"
    );
    assert_eq!(rpc.call("review.diff", json!({ "snapshot": some["snapshot"], "path": "f100" })), "not_found");
    world.json("resolve t1 f100 --mine");
    assert_eq!(rpc.call("review.files", json!({ "snapshot": first["snapshot"] })), "stale_snapshot");
}

#[test]
fn a_diff_comes_in_bounded_pages_that_add_up() {
    let world = World::new("");
    world.turn("seq 500 > long; yes é | head -n 300000 | tr -d '\\n' > wide");
    world.turn_with(0, "--yes", "printf '\\0' > binary");
    let mut rpc = world.rpc();
    let review = rpc.here("review.open", json!({ "scope": { "of": "branch" } }));
    let (long, wide) = (pages(&mut rpc, &review, "long"), pages(&mut rpc, &review, "wide"));
    assert_eq!(long.iter().map(|page| page.lines().count()).collect::<Vec<_>>(), [200, 200, 105]);
    assert!(wide.len() == 4 && wide.iter().all(|page| page.len() <= 256 << 10));
    assert_eq!(long.concat() + &wide.concat(), world.text("diff t1"));
    assert_eq!(rpc.call("review.diff", json!({ "snapshot": review["snapshot"], "path": "binary" }))["binary"], true);
}

#[test]
fn a_branch_shows_its_turns_and_the_workspace_what_git_does() {
    let world = World::with_git("cp ../lines a; cp a gone; ln -s a link; echo ignored > .gitignore");
    world.turn(&edit("a", 3, "first"));
    world.sh(&format!("{}echo x | tee ignored 'un tracked'; rm gone; ln -sf b link", edit("a", 10, "person")));
    world.turn(&edit("a", 20, "second"));
    world.turn_with(0, "--thread other", "touch theirs");
    let mut rpc = world.rpc();
    let branch = rpc.here("review.open", json!({ "scope": { "of": "branch" } }));
    assert_eq!(
        (files(&branch), &branch["files"][0]["turns"], &branch["files"][0]["mixed"]),
        ("modify a".into(), &json!(["t1", "t2"]), &json!(true))
    );

    let workspace = rpc.here("review.open", json!({ "scope": { "of": "workspace" } }));
    assert_eq!(files(&workspace), "modify a, delete gone, modify link, create theirs, create un tracked");
    world.json("gc");
    assert_eq!(pages(&mut rpc, &workspace, "a")[0].matches("\n+").count(), 4);
    world.json("undo");
    for review in [branch, workspace] {
        assert_eq!(rpc.call("review.diff", json!({ "snapshot": review["snapshot"], "path": "a" })), "stale_snapshot");
    }
    world.sh("rm -rf .git");
    assert_eq!(rpc.here("review.open", json!({ "scope": { "of": "workspace" } })), "invalid_state");
}

#[test]
fn an_approval_names_a_plan_alone_is_used_once_and_can_be_asked_after() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, "--review", "echo added >> a");
    let (mut rpc, plan) = (world.rpc(), json!({ "plan": world.json("plan accept")["id"] }));
    assert_eq!(files(&rpc.here("review.open", json!({ "scope": { "of": "plan", "plan": plan["plan"] } }))), "modify a");
    assert_eq!(rpc.call("approveAndApply", json!({ "plan": plan["plan"], "approved": true })), "usage");
    assert_eq!(rpc.call("approveAndApply", json!({ "plan": "0".repeat(64) })), "not_found");
    assert_eq!(rpc.call("plan.status", plan.clone())["outcome"], "unclaimed");

    // The answer is lost, and so is the daemon.
    rpc.post("approveAndApply", plan.clone());
    drop(rpc);
    world.reach("t1", "applied");
    kill(world.daemon());
    world.json("undo");
    for method in ["plan.status", "approveAndApply"] {
        let status = world.rpc().call(method, plan.clone());
        assert_eq!(
            (&status["outcome"], &status["replayed"], &status["operation"]["id"]),
            (&json!("applied"), &json!(true), &json!("o1"))
        );
    }
    assert_eq!(world.read("a"), lines(&[]));
}

#[test]
fn an_approval_that_writes_nothing_says_why() {
    let world = World::new("cp ../lines a");
    world.turn_with(0, "--review", &edit("a", 3, "agent"));
    let (mut rpc, plan) = (world.rpc(), |status| json!({ "plan": world.exits(status, "plan accept")["id"] }));

    let (first, open) = (plan(0), std::fs::File::options().append(true).open(world.project.join("a")).unwrap());
    assert_eq!(reasons(&rpc.call("approveAndApply", first.clone())), "busy");
    drop(open);
    let again = rpc.call("approveAndApply", first);
    assert_eq!((&again["outcome"], &again["replayed"]), (&json!("rolled_back"), &json!(true)));

    let second = plan(0);
    world.save(&[(3, "person")]);
    for method in ["plan.status", "approveAndApply"] {
        let stale = rpc.call(method, second.clone());
        assert_eq!((&stale["outcome"], &stale["refusal"]["paths"]), (&json!("stale"), &json!(["a"])));
    }
    assert_eq!(rpc.call("approveAndApply", plan(3))["outcome"], "blocked");
    assert_eq!(world.read("a"), lines(&[(3, "person")]));
}
