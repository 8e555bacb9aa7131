//! Mistakes and broken machines get a clear error and the right status, and leave the project alone.

use crate::support::*;

#[test]
fn mistakes_get_their_codes_and_statuses() {
    let world = World::new("echo a > a; mkdir d; echo secret > .env; echo .env > .gitignore");
    world.turn("echo b > b");
    let before = world.picture();
    for (status, code, words) in [
        (2, "not_found", "show t99"),
        (2, "not_found", "show nonsense"),
        (2, "not_found", "diff o9"),
        (2, "not_found", "apply 0123456789abcdef"),
        (2, "not_found", "accept t18446744073709551616"),
        (2, "not_found", "cat t1.base b"),
        (2, "not_found", "cat t1.base .env"),
        (2, "usage", "cat t1.base d"),
        (2, "usage", "cat t1.base ../lines"),
        (2, "usage", "log -n many"),
        (2, "usage", "-C nowhere status"),
        (2, "usage", "--thread=\t status"),
        (2, "invalid_state", "reject t1"),
        (2, "unsuitable_project", "-C / snapshot"),
        (125, "unsuitable_project", "-C .. run -- true"),
        (125, "usage", "run"),
        (125, "usage", "run --nonsense -- true"),
        (125, "usage", "run --include ../lines -- true"),
        (125, "usage", "run --allow nowhere -- true"),
    ] {
        assert_eq!(world.error(status, words), code, "{words}");
    }
    world.raw(125, "run");
    assert_eq!(listed(&world.json("log")["turns"], "id"), "t1", "no turn started");
    assert!(
        String::from_utf8_lossy(&world.raw(127, "run -- no-such-program").stderr)
            .contains("cannot run no-such-program")
    );
    assert!(world.sh("! $NS run -- 'ls | wc' 2>&1").contains("run -- sh -c"));
    assert_eq!(world.exits(126, "run -- ./a")["state"], "no_change");
    assert_eq!(world.picture(), before);
}

#[test]
fn a_store_of_a_newer_format_is_refused_by_name() {
    let world = World::new("mkdir $NEURON_STORE_HOME; echo 'neuron-store format 9' > $NEURON_STORE_HOME/format");
    let error = world.exits(1, "log")["error"].take();
    assert!(error["code"] == "store_format" && error["message"].as_str().unwrap().contains("format 9"), "{error}");
}

#[test]
fn without_bubblewrap_nothing_runs_in_a_view() {
    let mut world = World::new("mkdir ../bin; echo 0 > a; $NS snapshot");
    world.configure("workspace = 'fuse'");
    world.env.insert("PATH", world.home.join("bin"));
    assert_eq!(world.error(125, "run -- /bin/touch ran"), "no_sandbox");
    assert!(world.exits(1, "doctor").to_string().contains("apt install bubblewrap"));
    let broken = world.home.join("bin/bwrap");
    std::os::unix::fs::symlink("/bin/false", broken).unwrap();
    assert_eq!(world.error(125, "run -- /bin/touch ran"), "no_sandbox");
    assert!(!world.exists("ran") && listed(&world.json("log")["turns"], "id").is_empty());
}

#[test]
fn without_fuse_no_view_is_made_and_history_still_works() {
    let world = World::new("echo 0 > a");
    world.turn("echo 1 > a");
    world.json("daemon stop");
    world.configure("workspace = 'fuse'");
    let said = world.sh_on(
        "--dev /dev",
        "$NS --json run -- touch ran || echo status $?; $NS doctor || echo status $?; $NS undo; $NS cat t1.result a",
    );
    assert!(
        ["no_fuse", "status 125", "modprobe fuse", "status 1\n"].iter().all(|words| said.contains(words))
            && said.ends_with("1\n"),
        "{said}"
    );
    assert_eq!(world.sh("cat a; ls"), "0\na\n");
}

#[test]
fn what_cannot_be_read_is_reported_and_never_taken_for_absent() {
    let world = World::new("echo secret > closed; mkdir shut; echo in > shut/in; echo a > a; chmod 0 closed shut");
    let said = world.sh_on(
        "",
        "setpriv --ambient-caps=-all --inh-caps=-all --bounding-set=-dac_override,-dac_read_search $NS --json snapshot
        $NS run -- sh -ec 'test -e closed; if cat closed || ls shut; then exit 1; fi; echo b > a' 2>&1
        $NS run --yes -- sh -c 'rm -f closed; echo mine > closed' 2>&1 || echo status $?
        $NS reject t2; $NS cat s1 closed 2>&1 || echo status $?
        chmod 700 closed shut; $NS restore s1 --yes",
    );
    let expected = [
        r#""unreadable":["closed","shut"]"#,
        "warning: permission denied",
        "t1 applied",
        "conflicts",
        "status 3",
        "status 1",
    ];
    assert!(expected.iter().all(|words| said.contains(words)), "{said}");
    assert_eq!(world.sh("cat closed shut/in a"), "secret\nin\na\n");
}

#[test]
fn a_full_store_fails_cleanly_and_works_again_once_there_is_room() {
    let mut world = World::new("echo 0 > a; mkdir ../../small");
    let small = world.base.join("small");
    world.env.insert("NEURON_STORE_HOME", small.join("store"));
    let said = world.sh_on(
        &format!("--size {} --tmpfs {}", 32 << 20, small.display()),
        "filler=$NEURON_STORE_HOME/../filler; $NS snapshot
        head -c 40M /dev/urandom > big; $NS --json run -- true || echo status $?; rm big; $NS daemon stop; rm -r $NEURON_STORE_HOME
        $NS run -- sh -c 'cat /dev/zero > huge || rm huge' 2>&1
        $NS --json workspace open > ../turn; view=$(sed 's/.*\"path\":\"//; s/\".*//' ../turn); head -c 2M /dev/urandom > $view/new
        cat /dev/zero > $filler || true; $NS --json workspace capture t2 --yes || echo status $?
        test \"$(ls -A)\" = a; rm $filler; $NS accept t2",
    );
    let expected = [r#""code":"disk_full""#, "status 125", "No space left", "status 1\n", "o1 done"];
    assert!(expected.iter().all(|words| said.contains(words)), "{said}");
    assert_eq!(world.sh("wc -c < new").trim(), (2 << 20).to_string());
}

#[test]
fn a_full_project_disk_leaves_the_project_as_it_was_and_a_draft() {
    let world = World::new("");
    let said = world.sh_on(
        &format!("--size {} --tmpfs {1} --chdir {1}", 1 << 20, world.project.display()),
        "echo 0 > a; head -c 700K /dev/zero > filler; echo filler > .gitignore
        $NS run -- sh -c 'echo 1 > a; seq 100000 > new' 2>&1 || echo status $?
        ls -A | xargs; cat a; rm filler; $NS accept >/dev/null; cat a",
    );
    assert!(
        said.contains("t1 draft")
            && said.contains("No space left")
            && said.ends_with("status 1\n.gitignore a filler\n0\n1\n"),
        "{said}"
    );
}

#[test]
fn a_file_that_never_rests_refuses_the_turn_by_name() {
    let world = World::new("");
    let done = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let log = std::fs::File::create(world.project.join("app.log")).unwrap();
            // If the test fails, nothing sets `done`, and the scope would wait for this thread for ever.
            let start = std::time::Instant::now();
            while !done.load(std::sync::atomic::Ordering::Relaxed) && start.elapsed() < PATIENCE {
                std::os::unix::fs::FileExt::write_all_at(&log, &fastrand::u64(..).to_le_bytes(), 0).unwrap();
            }
        });
        let mut said = Vec::new();
        // A writer that loses the processor for a moment is at rest, so it may take several tries.
        wait_until(|| {
            said = world.run("--json", "true").output().unwrap().stdout;
            said.starts_with(br#"{"error""#)
        });
        world.write(".neuronignore", "*.log");
        let ignored = world.run("", "true").output().unwrap().status;
        done.store(true, std::sync::atomic::Ordering::Relaxed);
        let said = String::from_utf8_lossy(&said);
        assert!(
            ignored.success() && ["restless", "app.log", ".neuronignore"].iter().all(|words| said.contains(words)),
            "{said}"
        );
    });
}

#[test]
fn damaged_content_is_never_written_and_never_stands_in_for_the_last_good_copy() {
    let world = World::new("head -c 300K /dev/urandom > old; head -c 300K /dev/urandom > kept; cp kept ../kept");
    world.turn_with(0, "--yes", "echo small > old");
    world.turn_with(0, "--review", "rm kept");
    world.json("daemon stop");
    world.sh("for at in 100 400; do printf rot | dd of=$NEURON_STORE_HOME/packs/00000001.pack bs=1K seek=$at conv=notrunc; done");
    assert_eq!(world.exits(1, "revert t1")["state"], "rolled_back");
    assert_eq!(
        (world.error(1, "cat t1.base old"), world.sh("cat old; ls -A")),
        ("corrupt".into(), "small\nkept\nold\n".into())
    );
    world.sh("$NS daemon stop; $NS accept t2; test ! -e kept; $NS undo; cmp kept ../kept");
}
