//! The ways out of a turn that has only Landlock and seccomp around it.

use crate::support::*;

/// Each attempt must succeed for the person, so that its failure in a turn is the boundary's doing.
fn each_is_stopped(world: &World, flags: &str, attempts: &[&str]) {
    let paths = format!("P={}; H={}; S={}/store", world.project.display(), world.home.display(), world.base.display());
    // The turn's variables that name these paths lead to stand-ins.
    let in_turn =
        attempts.iter().map(|attempt| format!("if ({attempt}) 2>/dev/null; then exit 1; fi; echo $((n += 1)) >&2\n"));
    world.turn_with(0, flags, &format!("{paths}\n{}", in_turn.collect::<String>()));
    for attempt in attempts {
        world.sh(&format!("{paths}\n{attempt}"));
    }
}

fn python(statement: &str) -> String {
    format!("/usr/bin/python3 -c \"import fcntl, os, resource, signal, socket; {statement}\"")
}

#[test]
fn the_project_and_the_store_can_be_neither_read_nor_changed() {
    let world = World::new("echo 0 | tee a b c ../outside").contained();
    let attempts = [
        "cat $P/a",
        "ls $P",
        "echo 1 >> $P/a",
        "touch $P/new",
        "ln -s $P/a link && echo 1 >> link",
        "ln $P/a hard",
        "ln $H/outside hard-outside",
        "chmod 600 $P/a",
        "chmod 600 link",
        "chown $(id -u) $P/a",
        "touch -c -d 2001-01-01 $P/a",
        &python("os.chmod('/proc/self/fd/%d' % os.open('$P/a', os.O_PATH), 0o640)"),
        &python("os.truncate('$P/b', 0)"),
        &python("os.open('$H/outside', os.O_RDONLY | os.O_TRUNC)"),
        "rm $P/b",
        "mv $P/c taken",
        "mv $P $P.moved && mv $P.moved $P",
        "echo 1 >> $H/outside",
        "touch ~/new",
        "cat $S/format",
        "ls $S/packs",
        "touch $S/new",
        "touch $H/../in-tmp",
    ];
    each_is_stopped(&world, "--review", &attempts);
}

#[test]
fn a_turn_can_change_the_modes_and_times_of_its_own_files() {
    let world = World::new("echo 0 > a").contained();
    let script = "mkdir d; cp -a a d/b; chmod 750 d/b; ln -s b d/link; touch -h -d 2001-01-01 d/link; cp -a d $TMPDIR/e
        tar -cf $TMPDIR/t d; rm -r d; tar -xpf $TMPDIR/t; chown -h $(id -u) d/link
        test $(stat -c %a d/b) = 750; test $(stat -c %y d/link | cut -c-4) = 2001; rm -r d";
    assert_eq!(world.turn(script)["state"], "no_change");
}

#[test]
fn the_daemon_and_other_processes_are_out_of_reach() {
    let world = World::new("").contained();
    world.turn("true");
    let (daemon, socket) = (world.daemon(), world.json("daemon status")["socket"].take());
    let attempts: [&str; 6] = [
        "$NS log",
        &python(&format!("socket.socket(socket.AF_UNIX).connect('{}')", socket.as_str().unwrap())),
        &format!("kill -CONT {daemon}"),
        &format!("cat /proc/{daemon}/environ"),
        &python(&format!("resource.prlimit({daemon}, resource.RLIMIT_CORE, (0, 0))")),
        &python(&format!("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {daemon})")),
    ];
    each_is_stopped(&world, "", &attempts);
}

#[test]
fn a_turn_can_signal_its_own_processes_and_not_the_one_that_ends_them() {
    let world = World::new("").contained();
    let script = "if kill -KILL $PPID; then exit 1; fi
        trap 'echo group' USR1; kill -USR1 0
        sleep 1000 & kill $!; wait $! || echo $?";
    assert_eq!(world.output(script), "group\n143\n");
}

#[test]
fn all_that_the_command_started_ends_with_it_or_with_its_client() {
    let world = World::new("mkdir ../pids").contained();
    let (flags, start) = (
        "--allow ../pids",
        "(setsid sh -c 'echo $$; exec sleep 1000' 2>/dev/null </dev/null &) | head -n 1 > ~/pids/left",
    );
    let is_gone = || !std::path::Path::new("/proc").join(world.read("../pids/left").trim()).exists();
    world.turn_with(0, flags, start);
    assert!(is_gone());

    let running = world.paused(flags, start, "");
    assert!(!is_gone());
    kill(running.pid());
    running.end(None);
    wait_until(is_gone);
}

#[test]
fn secrets_are_hidden_at_their_real_paths_too() {
    let setup = "mkdir ~/.ssh ~/.aws; echo key | tee ~/.ssh/id_ed25519 ~/.aws/credentials ~/diary key.pem
        printf 'color=false\\n//example.com/:_authToken=abc\\n' > ~/.npmrc";
    let world = World::new(setup).contained();
    world.configure("[policies.everyday]\nhide = ['*.pem', '~/diary']");
    let attempts = [
        "cat ~/.ssh/id_ed25519",
        "cat $H/.ssh/id_ed25519",
        "cat $H/.aws/credentials",
        "cat /proc/self/root$H/diary",
        "cat key.pem",
        "cat $P/key.pem",
        "grep abc ~/.npmrc",
        "grep abc $H/.npmrc",
    ];
    each_is_stopped(&world, "--policy everyday", &attempts);
    world.turn_with(0, "--policy everyday", "grep color ~/.npmrc");
}

#[test]
fn an_agent_keeps_its_state_and_cannot_change_its_settings() {
    let world = World::new("mkdir -p ~/.tool/chats; echo 0 | tee ~/.tool/login ~/.tool/settings ~/.tool/list");
    let world = world.contained();
    world.configure(
        "[agents.tool.state.home]\npath = '~/.tool'\nread_only = ['settings', 'hooks/']
        [agents.tool.without_mounts.private_files.home]
        list = 'empty'",
    );
    let script = "cd ~/.tool; echo 1 | tee chats/first new login.new; mv login.new login
        grep empty list; lock=$(realpath list).lock; mkdir $lock; echo 1 > list; rmdir $lock
        if echo 1 >> settings; then exit 1; fi
        rm settings hooks; mkdir hooks; echo 1 | tee settings hooks/run";
    world.turn_with(0, "--agent tool", script);
    assert_eq!(world.sh("cd ~/.tool; grep -r . | sort"), "chats/first:1\nlist:0\nlogin:1\nnew:1\nsettings:0\n");
}

#[test]
fn an_index_that_cannot_be_reached_is_not_taken_for_an_empty_one() {
    let world = World::with_git("echo 0 > a; ln -s loop ../loop").contained();
    let said = world.sh("! GIT_INDEX_FILE=~/loop $NS run -- true 2>&1");
    assert!(said.contains("which GIT_INDEX_FILE names"), "{said}");
}

#[test]
fn with_neither_namespaces_nor_landlock_nothing_runs() {
    let world = World::new("");
    let without_landlock = include_str!("../support/container.py").replace("SHARED_CALLS = [", "SHARED_CALLS = [444, ");
    let mut command = world.command("/usr/bin/python3");
    command.args(["-c", &without_landlock]).arg(binary()).args(["--json", "run", "touch", "ran"]);
    let refusal = String::from_utf8(World::finish(&mut command, 125).stdout).unwrap();
    assert!(refusal.contains("no_sandbox") && refusal.contains("Landlock"), "{refusal}");
    assert_eq!((world.exists("ran"), listed(&world.json("log")["turns"], "id")), (false, String::new()));
}
