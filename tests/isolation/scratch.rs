//! Ignored files: borrowed, written to the thread's scratch, and published only on request.

use crate::support::*;

fn scratch(world: &World) -> String {
    listed(&world.json("scratch list")["scratch"], "path")
}

#[test]
fn ignored_files_are_readable_and_their_writes_last_but_are_never_published() {
    let world = World::with_git(
        "printf 'build/\n.env\n*.lock\n' > .gitignore; echo 1 | tee .env deps.lock; mkdir build; echo old > build/old",
    );
    world.sh("git add -f deps.lock");
    let turn = world.turn("cat .env build/old > seen; echo 2 | tee .env deps.lock; rm build/old; echo new > build/new");
    assert_eq!(
        (changes(&turn), listed(&turn["scratch"], "")),
        ("modify deps.lock, create seen".into(), ".env build".into())
    );
    assert_eq!(world.sh("cat seen .env; ls build"), "1\nold\n1\nold\n");
    world.sh("$NS daemon stop; touch build/mine");
    assert_eq!(world.output("cat .env; ls build"), "2\nmine\nnew\n");
    assert_eq!(world.sh("$NS run --thread other -- cat .env"), "1\n");
    world.json("scratch clear build");
    assert_eq!((scratch(&world), world.output("ls build")), (".env".into(), "mine\nold\n".into()));
    world.json("scratch clear");
    assert_eq!((scratch(&world), world.output("cat .env")), (String::new(), "1\n".into()));
}

#[test]
fn tracked_stays_tracked_borrowed_stays_scratch_and_new_follows_the_result() {
    let world = World::new("echo was > .gitignore; echo 0 | tee was tracked");
    let turn = world.turn("printf 'tracked\nnew\n' > .gitignore; echo 1 | tee was tracked new plain; mkdir env; echo '*' > env/.gitignore");
    assert_eq!(changes(&turn), "modify .gitignore, create plain, modify tracked");
    assert_eq!(listed(&turn["scratch"], ""), "env/.gitignore new was");
    assert_eq!(world.output("cat was new env/.gitignore"), "0\n1\n*\n");
}

#[test]
fn scratch_gives_way_whole_when_the_person_changes_what_it_covers() {
    for (agent, person) in [
        ("echo agent > deps/d/lib", "echo person > deps/d/lib"),
        ("echo agent > deps/d/new", "echo person > deps/d/new"),
        ("rm deps/d/lib", "echo person > deps/d/lib"),
        ("rm -r deps; mkdir deps", "echo person > deps/d/lib"),
        ("true", "rm -r deps"),
    ] {
        let world = World::new("echo deps > .gitignore; mkdir -p deps/d; echo old > deps/d/lib");
        world.turn(&format!("{agent}; touch deps/other"));
        world.sh(person);
        let look = "find . -type f | sort | xargs grep -c person || true";
        assert_eq!(world.output(look), world.sh(look), "{agent}, then {person}");
    }
}

#[test]
fn borrowed_files_are_looked_at_again_each_turn() {
    let world = World::new("echo deps > .gitignore; mkdir deps; echo one > deps/lib");
    world.output("cat deps/lib; test ! -e deps/new; touch deps/mine");
    world.sh("echo two > deps/lib; echo new > deps/new");
    assert_eq!(world.output("cat deps/lib deps/new deps/mine"), "two\nnew\n");
}

#[test]
fn a_build_is_incremental_and_never_stale() {
    let world = World::new(
        r"echo out > .gitignore; echo one > a; printf 'out/a: a\n\t@mkdir -p out; cp a out/a; echo built\n' > Makefile",
    );
    let build = || world.output("make -s; cat out/a");
    assert_eq!([build(), build()], ["built\none\n", "one\n"]);
    world.turn("echo two > a; make -sB");
    assert_eq!(build(), "two\n", "publishing gave the person's file a later time");
    world.sh("$NS daemon stop; $NS undo; touch -d 2001-01-01 a");
    assert_eq!([build(), build()], ["built\none\n", "one\n"]);
    let rejected = world.turn_with(0, "--review", "echo rejected > a; make -sB");
    world.json(&format!("reject {}", id(&rejected)));
    assert_eq!((scratch(&world), build()), ("out".into(), "built\none\n".into()));
    world.turn_with(1, "", "echo draft > a; make -sB; false");
    assert_eq!(build(), "built\none\n");
    let turn = world.paused("", "true", "make -sB");
    world.write("a", "person\n");
    turn.resume(0);
    world.turn("true");
    assert_eq!(build(), "built\nperson\n", "the raised time lasts past a turn that does not build");
}

#[test]
fn include_publishes_scratch_and_can_be_undone() {
    let world = World::new("echo out > .gitignore; mkdir -p out/old; echo 0 | tee out/old/gone out/changed out/same");
    let before = world.picture();
    world.turn("mkdir out/doc; echo 1 | tee out/doc/new out/changed; rm -r out/old");
    assert_eq!(changes(&world.turn_with(0, "--include out/doc --review", "true")), "create out/doc/new");
    world.json("accept --include out");
    assert_eq!(
        world.sh("grep -r . out | sort; ls out"),
        "out/changed:1\nout/doc/new:1\nout/same:0\nchanged\ndoc\nsame\n"
    );
    world.json("undo");
    assert_eq!(world.picture(), before);
    assert_eq!(
        changes(&world.turn_with(0, "--include out --yes", "rm -r out; mkdir out; echo 2 > out/same")),
        "delete out/changed, delete out/old/gone, modify out/same"
    );
}

#[test]
fn include_never_overwrites_what_the_person_changed_meanwhile() {
    for name in [".env", "out/new"] {
        let world = World::new("printf '.env\nout\n' > .gitignore; echo 0 > .env; mkdir out");
        let turn = world.paused(&format!("--yes --include {name}"), &format!("echo agent > {name}"), "");
        world.write(name, "person\n");
        assert_eq!((reasons(&turn.resume(3)), world.read(name)), ("conflict".into(), "person\n".into()));
    }
}
