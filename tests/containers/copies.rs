//! A copy workspace, behind bubblewrap and behind Landlock.

use crate::support::*;

/// Runs `test` behind each boundary, in a world whose turns get a copy.
fn behind_both(make: impl Fn() -> World, test: impl Fn(&World)) {
    let with_mounts = make();
    with_mounts.configure("workspace = 'copy'");
    test(&with_mounts);
    test(&make().contained());
}

#[test]
fn a_copy_turn_is_merged_and_undone() {
    behind_both(
        || World::new("cp ../lines a"),
        |world| {
            let running = world.paused("", &edit("a", 3, "agent"), "if grep person a; then exit 1; fi");
            assert_eq!(world.read("a"), lines(&[]));
            world.write("a", lines(&[(20, "person")]));
            assert_eq!(running.resume(0)["workspace"], "copy");
            assert_eq!(world.read("a"), lines(&[(3, "agent"), (20, "person")]));
            world.json("undo");
            assert_eq!((world.read("a"), world.mounts()), (lines(&[(20, "person")]), 0));
        },
    );
}

#[test]
fn a_later_turn_keeps_what_has_not_changed_even_after_a_restart() {
    let world = World::new("echo out > .gitignore; mkdir out d; echo 0 | tee d/same d/saved out/same out/saved");
    let stamps = || {
        let printed = World::finish(&mut world.run("--workspace copy", "stat -c '%i %z' */same */saved"), 0).stdout;
        String::from_utf8(printed).unwrap().lines().map(String::from).collect::<Vec<_>>()
    };
    let first = stamps();
    world.sh("$NS daemon stop; echo 1 | tee */saved");
    let is_kept: Vec<_> = first.iter().zip(stamps()).map(|(first, second)| *first == second).collect();
    assert_eq!(is_kept, [true, true, false, false]);
}

#[test]
fn the_flag_beats_the_settings_and_a_change_of_workspace_says_what_scratch_it_drops() {
    let world = World::new("echo out > .gitignore");
    world.configure("workspace = 'copy'\n[policies.viewing]\nworkspace = 'fuse'");
    assert_eq!(world.turn("echo 1 > out")["workspace"], "copy");
    assert_eq!(world.output("cat out"), "1\n");
    let turn = world.turn_with(0, "--policy viewing", "test ! -e out");
    assert_eq!((&turn["workspace"], listed(&turn["warnings"][0]["paths"], "")), (&"fuse".into(), "out".into()));
    assert_eq!(world.turn_with(0, "--policy viewing --workspace copy", "true")["workspace"], "copy");
    assert_eq!(world.json("doctor")["workspace"], "copy");
}

#[test]
fn without_fuse_a_view_is_refused_and_history_is_exported() {
    let world = World::new("echo 0 > a; mkdir ../mounted").contained();
    assert_eq!(world.error(125, "run --workspace fuse true"), "no_fuse");
    world.turn("echo 1 > a");
    let refusal = world.exits(1, "mount ../mounted");
    assert!(refusal["error"]["hint"].as_str().unwrap().contains("export"), "{refusal}");
    assert_eq!(world.sh("$NS export t1.base ../before >/dev/null; cat ../before/a"), "0\n");
    let report = world.json("doctor");
    assert_eq!([&report["workspace"], &report["boundary"]], ["copy", "landlock"]);
    assert!(world.text("doctor").contains("devcontainer feature"));
}

#[test]
fn home_and_caches_can_be_written_and_large_files_there_only_replaced() {
    let setup = "mkdir -p ~/.cache ~/.ssh; echo 0 | tee ~/notes ~/.cache/old ~/.ssh/id_rsa; truncate -s 1G ~/large";
    behind_both(
        || World::new(setup),
        |world| {
            let script = "echo 1 | tee -a ~/notes ~/new ~/.cache/old $TMPDIR/tmp/new; test ! -e ~/.ssh/id_rsa
                test $(wc -c < ~/large) = 1073741824; if echo 1 >> ~/large; then exit 1; fi
                if cat $(dirname $(readlink -f ~/large))/.ssh/id_rsa; then exit 1; fi";
            world.turn_with(0, "--policy everyday", &script.replace("$TMPDIR/tmp", "${TMPDIR:-/tmp}"));
            let script =
                "cat ~/notes ~/new ~/.cache/old ${TMPDIR:-/tmp}/new > seen; echo 2 > ~/next; mv ~/next ~/large";
            world.turn_with(0, "--policy everyday", script);
            assert_eq!(world.read("seen"), "0\n1\n1\n0\n1\n1\n");
            assert_eq!(world.sh("cat ~/notes ~/.cache/old; wc -c < ~/large; test ! -e ~/new"), "0\n0\n1073741824\n");
        },
    );
}

#[test]
fn a_fuse_filesystem_in_the_home_directory_is_read_in_place() {
    let world = World::new("mkdir ~/backing ~/remote; echo 0 > ~/backing/a");
    let said = world.sh_on(
        "--unshare-pid --as-pid-1 --proc /proc",
        "bindfs --no-allow-other ~/backing ~/remote
        $NS run --workspace copy --policy everyday -- sh -ec 'test -L ~/remote; test ! -L ~/backing; cat ~/remote/a'",
    );
    assert_eq!(said, "0\n");
}

#[test]
fn a_commit_in_a_linked_worktree_lands() {
    let make = || {
        let mut world = World::with_git("echo 0 > a");
        world.sh("git worktree add -qb side ../side");
        world.project = world.home.join("side");
        world
    };
    behind_both(make, |world| {
        world.turn_with(0, "--policy everyday", "echo 1 > a; git commit -qam agent");
        assert_eq!(world.sh("git log --format=%s; git status --short"), "agent\nstart\n");
    });
}

#[test]
fn a_session_captures_what_a_lasting_mapping_writes_in_each_turn() {
    let program = "import mmap, subprocess
file = open('a', 'r+b'); pages = mmap.mmap(file.fileno(), 0)
for digit in b'123':
    pages[0] = digit
    subprocess.run(['neuron-store', 'checkpoint'], check=True)";
    behind_both(
        || World::new("echo 0 > a"),
        |world| {
            World::finish(world.command(binary()).args(["shell", "--", "/usr/bin/python3", "-c", program]), 0);
            assert_eq!(world.sh("for turn in 1 2 3; do $NS cat t$turn.result a; done"), "1\n2\n3\n");
        },
    );
}

#[test]
fn a_session_keeps_what_it_writes_in_a_cache_and_is_not_told_otherwise() {
    let world = World::new("echo 0 > a").contained();
    let script = "for n in 1 2; do echo $n | tee -a ~/.cache/kept a; neuron-store checkpoint; done; cp ~/.cache/kept b";
    World::finish(world.command(binary()).args(["shell", "--policy", "everyday", "--", "sh", "-ec", script]), 0);
    assert_eq!(world.read("b"), "1\n2\n");
    for turn in ["t1", "t2", "t3"] {
        assert_eq!(world.json(&format!("show {turn}")).get("warnings"), None, "{turn}");
    }
}

#[test]
fn locked_and_very_deep_directories_do_not_stop_the_next_turn() {
    let world = World::new("echo out > .gitignore").contained();
    let program = "import os
os.makedirs('out/locked'); open('out/locked/a', 'w'); os.chmod('out/locked', 0); os.chdir('out')
for _ in range(2500): os.mkdir('d'); os.chdir('d')";
    world.python("", program);
    assert_eq!(world.output("stat -c %a out/locked"), "0\n");
    world.json("scratch clear");
    assert_eq!(world.output("ls"), "");
}

#[test]
fn a_large_cache_follows_the_persons_when_its_top_changes_and_at_once_when_more_is_hidden() {
    let world = World::new("mkdir -p ~/.cache/tool/files; cd ~/.cache/tool/files; seq 2001 | xargs touch; echo 0 > 1")
        .contained();
    assert_eq!(world.output("cat ~/.cache/tool/files/1; echo own > ~/.cache/own"), "0\n");
    world.sh("echo 1 > ~/.cache/tool/files/1");
    assert_eq!(world.output("cat ~/.cache/tool/files/1 ~/.cache/own"), "0\nown\n");
    world.sh("touch ~/.cache/tool/lock");
    assert_eq!(world.output("cat ~/.cache/tool/files/1 ~/.cache/own"), "1\nown\n");
    world.configure("policies.strict.hide = ['~/.cache/tool/files/1']");
    world.turn("test ! -e ~/.cache/tool/files/1");
}

#[test]
fn a_virtual_environment_works_in_a_turn_without_mounts_and_where_it_lands() {
    let script =
        "printf '#!%s/.venv/bin/python\\nimport os, sys; print(os.path.relpath(sys.prefix))' $PWD > .venv/bin/$name
        chmod +x .venv/bin/$name";
    let setup = "echo .venv > .gitignore; /usr/bin/python3 -m venv --without-pip .venv";
    let world = World::new(&format!("{setup}; name=old; {script}")).contained();
    assert_eq!(world.output(".venv/bin/old"), ".venv\n");
    let turn = world.turn_with(0, "--policy everyday", &format!("name=new; {script}; echo tool > requirements.txt"));
    assert_eq!((listed(&turn["dependencies"], ""), world.sh(".venv/bin/new")), (".venv".into(), ".venv\n".into()));
}

#[test]
fn a_purge_leaves_no_copy_of_the_file() {
    let world = World::new("mkdir d; echo secret-value > d/key").contained();
    world.turn("true");
    let copies = || world.sh("grep -rl secret-value $NEURON_STORE_HOME/views || true").lines().count();
    assert_eq!(copies(), 1);
    world.sh("rm d/key; $NS purge d/key --yes");
    assert_eq!((copies(), world.output("ls d")), (0, String::new()));
}
