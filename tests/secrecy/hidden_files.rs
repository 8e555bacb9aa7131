//! Files of the project that a policy hides, and the masking of diffs.

use serde_json::json;

use super::*;

const HIDING: &str = "[policies.everyday]\nhide = ['*.pem', './private']\n";
const SETUP: &str = "mkdir -p keys private build src/private; echo build > .gitignore; echo code > src/private/a
    echo SECRET | tee keys/site.pem private/notes > build/copy.pem; echo public > keys/readme";
const SEARCH: &str = "grep -rl SECRET . 2>/dev/null | sort | xargs";

fn warnings(turn: &serde_json::Value) -> String {
    turn.get("warnings").map(|warnings| listed(warnings, "code")).unwrap_or_default()
}

#[test]
fn a_hidden_file_is_not_in_the_view_nor_at_the_projects_own_path() {
    let world = World::new(SETUP);
    world.configure(HIDING);
    assert_eq!(world.output(SEARCH), "./build/copy.pem ./keys/site.pem ./private/notes\n");
    assert_eq!(seen(&world, EVERYDAY, &format!("{SEARCH}; cat src/private/a")), "\ncode\n");
    let everywhere = format!("{SEARCH}; cd; {SEARCH}");
    assert_eq!(seen(&world, &format!("{EVERYDAY} --separate-path"), &everywhere), "\n\n");
    let moved = format!("mv keys k; mv build b; {SEARCH}");
    assert_eq!(seen(&world, &format!("{EVERYDAY} --review"), &moved), "\n");
}

#[test]
fn a_hidden_file_is_never_deleted_moved_or_overwritten() {
    let world = World::new(SETUP);
    world.configure(HIDING);
    for script in
        ["rm -rf keys private build", "mv keys moved", "mkdir -p private; echo x | tee keys/site.pem private/notes"]
    {
        let before = world.picture();
        let turn = world.turn_with(0, &format!("{EVERYDAY} --yes"), &format!("touch marker; {script}"));
        assert_eq!(world.sh(SEARCH), "./build/copy.pem ./keys/site.pem ./private/notes\n", "{script}");
        assert!(!changes(&turn).contains("pem") && !changes(&turn).contains("notes"), "{turn}");
        world.json("undo");
        assert_eq!(world.picture(), before);
    }
    let turn = world.turn_with(0, EVERYDAY, "echo x > new.pem; touch b");
    assert_eq!((&*changes(&turn), &*warnings(&turn), world.exists("new.pem")), ("create b", "wrote_hidden", false));
}

#[test]
fn git_neither_shows_an_uncommitted_version_nor_takes_a_hidden_file_for_deleted() {
    let world = World::with_git("echo old > site.pem; echo a > a");
    world.configure(HIDING);
    world.sh("echo SECRET stashed > site.pem; git stash -q; echo SECRET staged > site.pem; git add site.pem
        echo SECRET saved > site.pem");
    let objects = "git cat-file --batch-all-objects --batch 2>/dev/null | grep -ac SECRET || true";
    assert_eq!(["", EVERYDAY].map(|flags| seen(&world, flags, objects)), ["2\n", "0\n"]);

    world.sh("git reset -q; git stash drop -q");
    let turn = world.turn_with(0, EVERYDAY, "test -z \"$(git status -s)\"; echo b > a; git add -A; git commit -qam b");
    assert_eq!((turn["state"].as_str(), &*warnings(&turn)), (Some("applied"), "hidden_in_history"));
    assert_eq!(turn["warnings"][0]["paths"], json!(["site.pem"]));
    assert_eq!(
        world.sh("git show --format= --name-status; git status -s; git ls-files -t"),
        "M\ta\n M site.pem\nH a\nH site.pem\n"
    );
}

#[test]
fn a_commit_that_changes_a_hidden_file_is_held() {
    let world = World::with_git("echo old > site.pem");
    world.configure(HIDING);
    let turn = world.turn_with(3, EVERYDAY, "git rm -q --sparse --cached site.pem; git commit -qm gone");
    assert_eq!((&*reasons(&turn), &*world.read("site.pem")), ("hidden", "old\n"));
}

#[test]
fn what_an_earlier_turn_read_reaches_no_later_one_by_scratch_or_mcp() {
    let world = World::with_agent("echo build > .gitignore");
    let settings = world.read("../.config/neuron-store/config.toml");
    world.configure(&format!("{settings}\n{HIDING}"));
    world.turn("echo SECRET > site.pem; echo plain > b; mkdir build; cp site.pem build/bundle");
    for (flags, is_shown) in [("", true), (EVERYDAY, false)] {
        let mut agent = world.agent(flags);
        let patch = agent.tool("diff", json!({ "turn": "t1" })).to_string();
        assert_eq!((patch.contains("SECRET"), patch.contains("plain")), (is_shown, true), "{patch}");
        assert_eq!(agent.sh(SEARCH).contains("bundle"), is_shown);
        agent.quit();
    }
}

#[test]
fn a_conversation_that_could_read_a_hidden_file_is_neither_resumed_nor_quoted() {
    let world = World::with_agent("");
    let settings = world.read("../.config/neuron-store/config.toml");
    let output_of = |flags: &str, turn: &str| {
        world.send(&format!("--provider standin {flags}"), &format!("touch {turn}"));
        world.reach(turn, "applied");
        world.text(&format!("output {turn} --follow"))
    };
    output_of("", "t1");
    assert!(!output_of("", "t2").contains("Asked:"));
    world.configure(&format!("{settings}\n{HIDING}"));
    let recap = output_of(EVERYDAY, "t3");
    assert!(recap.contains("Asked: touch t2") && !recap.contains("All done."), "{recap}");
}

#[test]
fn the_api_masks_the_diff_of_a_file_of_secrets_until_it_is_revealed() {
    let world = World::new("printf 'A=SECRET\\nB=1\\n' | tee .env.production > .env.example");
    world.turn_with(0, "--review", "sed -i s/1/SECRET/ .env.*");
    let mut rpc = world.rpc();
    let snapshot = rpc.here("review.open", json!({ "scope": { "of": "turn", "turn": "t1" } }))["snapshot"].take();
    for (path, reveal, is_masked) in
        [(".env.production", false, true), (".env.production", true, false), (".env.example", false, false)]
    {
        let page = rpc.call("review.diff", json!({ "snapshot": snapshot, "path": path, "reveal": reveal }));
        assert_eq!(
            (page["masked"] == true, page["text"].as_str().unwrap().contains("SECRET")),
            (is_masked, !is_masked)
        );
    }
}
