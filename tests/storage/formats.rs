//! A store written by any released version opens whole.

use crate::support::*;

fn unpack(world: &World, fixture: &[u8]) {
    std::fs::write(world.base.join("fixture"), fixture).unwrap();
    world.sh("tar -C .. --no-same-owner -xzf ../../fixture; mv ../store $NEURON_STORE_HOME");
    assert_eq!(world.json("fsck")["ok"], true);
    assert!(world.json("du")["projects"][0]["scratch_bytes"].as_u64().unwrap() > 0);
    world.json("projects attach p1");
}

#[test]
fn a_store_of_format_8_opens_whole() {
    let mut world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-8.tar.gz"));
    world.project = world.home.join("fifth");
    assert!(world.json("du")["projects"][4]["scratch_bytes"].as_u64().unwrap() > 0);
    world.json("projects attach p5");
    assert_eq!([&world.json("show t1")["workspace"], &world.json("show t3")["state"]], ["copy", "held"]);
    assert_eq!(listed(&world.json("log a")["turns"], "id"), "t3 t2 t1");
    assert_eq!(listed(&world.json("branch switch b1")["missing"], ""), "t2");
    assert_eq!(world.sh("$NS accept t3 >&2; cat a"), "2\n");
}

#[test]
fn a_store_of_format_7_opens_whole() {
    let mut world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-7.tar.gz"));
    world.project = world.home.join("fourth");
    world.json("projects attach p4");
    assert_eq!(world.json("branch list --all")["branches"][0]["purged"], true);
    assert_eq!(world.sh("cat typed; $NS undo >&2; cat typed"), "2\n0\n");
    world.turn("echo 3 > typed");
    assert_eq!(listed(&world.json("log typed")["operations"], "verb"), "accept undo save");
}

#[test]
fn a_store_of_format_6_opens_whole() {
    let mut world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-6.tar.gz"));
    world.project = world.home.join("third");
    world.json("projects attach p3");
    assert_eq!(reasons(&world.json("show t3")), "rewrites_history");
    world.sh("$NS accept t1 --commits; $NS accept t3");
    assert_eq!(world.sh("git log --format=%s main; git log --format=%s kept"), "reworded\nstart\nkept\n");
    world.sh("$NS --thread rewriting undo; $NS undo; git fsck");
    assert_eq!(world.sh("git log --format=%s; git status -s; ls"), "start\n");
}

#[test]
fn a_store_of_format_5_opens_whole() {
    let mut world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-5.tar.gz"));
    world.project = world.home.join("second");
    world.json("projects attach p2");
    let failed = world.json("show t2");
    assert_eq!((reasons(&failed), &failed["policy"]), ("check_failed".into(), &"everyday".into()));
    world.sh("touch fixed; $NS retry t2; test -e node_modules/b; $NS undo; $NS undo; $NS accept t4");
    assert_eq!(world.sh("ls -A | xargs"), ".gitignore fixed try\n");
    assert_eq!(world.json("show t3")["state"], "rejected");
}

#[test]
fn a_store_of_format_4_opens_whole() {
    let world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-4.tar.gz"));
    let states = listed(&world.json("log")["turns"], "state");
    assert!(states.starts_with("applied applied held applied no_change held superseded reverted held"), "{states}");
    assert_eq!(listed(&world.json("show t12")["warnings"], "code"), "no_longer_ignored");
    world.sh("$NS editor release; $NS revert t13");
    let user = rustix::process::geteuid();
    let owner = if user.is_root() { 1234 } else { user.as_raw() };
    assert_eq!(world.sh("cat owned; stat -c %u owned"), format!("theirs\n{owner}\n"));
}

#[test]
fn a_store_of_format_3_opens_whole() {
    let world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-3.tar.gz"));
    let states = "applied applied no_change held superseded reverted held draft rejected no_change reverted applied";
    assert_eq!(listed(&world.json("log")["turns"], "state"), states);
    assert_eq!(
        (world.json("show t11")["agent"].take(), world.json("show t12")["unsaved"][0].take()),
        ("shell".into(), "text".into())
    );
    assert_eq!(reasons(&world.exits(3, "plan revert t11")), "editor");
    assert!(String::from_utf8_lossy(&world.raw(3, "revert t11").stdout).contains("neuron-store editor release"));
    world.sh("$NS editor release; $NS revert t11; test ! -e prompted; $NS cat t12.result text | grep -q '^10!$'");
}

#[test]
fn a_store_of_format_2_opens_whole() {
    let world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-2.tar.gz"));
    let states = "no_change held superseded reverted held draft rejected no_change reverted applied";
    assert_eq!(listed(&world.json("log")["turns"], "state"), states);
    assert_eq!((world.json("show t9")["tested"].take(), world.text("output m2")), (true.into(), "said\n".into()));
    assert_eq!(world.rpc().here("events.subscribe", serde_json::json!({ "after": 0 }))["missed"], false);

    world.configure("providers.default.command = ['sh']");
    assert_eq!(world.send("--thread sent --delivery waiting", "touch queued")["replayed"], true);
    world.sh("$NS accept t9; $NS output m1 --follow; $NS --thread forked branch switch b1; $NS --thread forked align");
    assert_eq!(world.sh("cat contested rewound queued"), "turn\n");
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let world = World::new("");
    unpack(&world, include_bytes!("../../fixtures/format-1.tar.gz"));
    assert_eq!(world.sh("cat $NEURON_STORE_HOME/format"), "neuron-store format 8\n");
    let log = world.json("log");
    assert_eq!(listed(&log["turns"], "state"), "held draft rejected no_change reverted applied");
    assert_eq!(
        (listed(&log["operations"], "verb"), &log["snapshots"][0]["pinned"]),
        ("undo accept accept".into(), &true.into())
    );
    world.sh("$NS cat s1 chunked | cmp - chunked; $NS redo; $NS accept t5; $NS retry t6 --yes");
    assert_eq!(
        world.output("cat taken-back draft; sed -n 3p moved; ls | xargs"),
        "second\nhalf\nthree\nchunked draft empty link moved taken-back\n"
    );
}

#[test]
fn a_store_that_crashed_under_an_earlier_version_is_recovered() {
    let fixtures: [&[u8]; 7] = [
        include_bytes!("../../fixtures/format-1-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-3-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-4-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-5-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-6-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-7-crashed.tar.gz"),
        include_bytes!("../../fixtures/format-8-crashed.tar.gz"),
    ];
    for fixture in fixtures {
        let mut world = World::new("");
        std::fs::write(world.base.join("fixture"), fixture).unwrap();
        world.sh("tar -C .. --no-same-owner -xzf ../../fixture; mv ../store $NEURON_STORE_HOME");
        assert_eq!(world.json("fsck")["ok"], true);
        let contents = "ls -A | wc -l; sort -u f*";
        for (project, name, state, script, outcome) in [
            ("p1", "partial", "partial", format!("$NS finish o1 >&2; {contents}"), "300\nnew\nperson\n"),
            ("p2", "running", "draft", "$NS accept >&2; cat kept new".into(), "kept\nmore\nsynced\n"),
            ("p3", "applying", "held", format!("{contents}; $NS accept >&2; sort -u f*"), "300\nold\nnew\n"),
        ] {
            world.project = world.home.join(name);
            world.json(&format!("projects attach {project}"));
            assert_eq!(world.json("show t1")["state"], state);
            assert_eq!((world.sh(&script), world.json("show t1")["state"].take()), (outcome.into(), "applied".into()));
        }
        assert_eq!(world.json("fsck")["ok"], true);
    }
}

#[test]
fn files_are_recovered_from_the_packs_without_the_program() {
    let world =
        World::new("mkdir -p d/empty; cp ../lines d/a; ln -s d/a link; chmod 750 d/a; touch $(seq -f d/f%g 400)");
    world.write("large", [noise(1, 900_000), vec![0; 900_000]].concat());
    std::fs::write(world.home.join("recover.py"), include_str!("../../examples/recover.py")).unwrap();
    world.sh(r#"$NS snapshot; $NS daemon stop; rm -r $NEURON_STORE_HOME/index
        python3 ../recover.py $NEURON_STORE_HOME $(python3 ../recover.py $NEURON_STORE_HOME | grep large | cut -c1-12) ../back"#);
    assert!(picture(&world.home.join("back")) == world.picture());
}
