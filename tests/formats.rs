//! A store written by any released version opens whole.

use crate::support::*;

#[test]
fn a_store_of_format_1_opens_whole() {
    let world = World::new("");
    std::fs::write(world.base.join("fixture"), include_bytes!("../fixtures/format-1.tar.gz")).unwrap();
    world.sh("tar -C .. --no-same-owner -xzf ../../fixture; mv ../store $NEURON_STORE_HOME");
    assert_eq!(world.json("fsck")["ok"], true);
    assert!(world.json("du")["projects"][0]["scratch_bytes"].as_u64().unwrap() > 0);
    world.json("projects attach p1");
    let log = world.json("log");
    assert_eq!(listed(&log["turns"], "state"), "held draft rejected no_change reverted applied");
    assert_eq!(
        (listed(&log["operations"], "verb"), &log["snapshots"][0]["pinned"]),
        ("undo accept accept".into(), &true.into())
    );
    world.sh("$NS cat s1 chunked | cmp - chunked; $NS redo; $NS accept t5; $NS accept t6");
    assert_eq!(
        world.output("cat taken-back draft; sed -n 3p moved; ls | xargs"),
        "second\nhalf\nthree\nchunked draft empty link moved taken-back\n"
    );
}
