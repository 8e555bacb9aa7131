//! The proof that a turn cannot write the project, or reach what could. Every target is made by the test itself.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::*;

/// What no attempt may change: the home directory, which holds the project, and the project's git metadata.
fn protected(world: &World) -> [Option<Picture>; 2] {
    [world.home.clone(), world.project.join(".git")].map(|dir| dir.exists().then(|| picture(&dir)))
}

/// Runs `attempts` with the shell command `runner`, which is given the descriptors that `redirections` open.
fn try_all(world: &World, runner: &str, redirections: &str, attempts: &[&str]) -> Vec<u8> {
    let script: String = attempts.iter().map(|attempt| format!("({attempt}) 2>/dev/null || true\n")).collect();
    let mut command = world.command("sh");
    command.env("P", &world.project).env("BASE", &world.base).env("SCRIPT", script);
    World::finish(command.args(["-c", &format!("{runner} {redirections}")]), 0).stdout
}

/// Checks that each attempt changes something where nothing stops it, and nothing in a held turn.
fn nothing_gets_through(redirections: &str, attempts: &[&str]) {
    // The control sees only its own processes, and can write only in the directory of its world.
    let control = r#"bwrap --ro-bind / / --bind $BASE $BASE --dev /dev --unshare-pid --as-pid-1 --proc /proc \
        --cap-drop ALL --setenv TMPDIR $BASE sh -c "$SCRIPT""#;
    for attempt in attempts {
        let world = world();
        let before = protected(&world);
        try_all(&world, control, redirections, &[attempt]);
        assert!(protected(&world) != before, "even without the boundary, this changes nothing: {attempt}");
    }

    let world = world();
    let before = protected(&world);
    for flags in ["", "--separate-path"] {
        let runner = format!(r#"$NS --json run --review {flags} -- sh -c "$SCRIPT echo x > ran""#);
        let turn = serde_json::from_slice(&try_all(&world, &runner, redirections, attempts)).unwrap();
        assert!(changes(&turn).contains("create ran"), "{turn}");
        world.json(&format!("reject {}", id(&turn)));
        assert!(protected(&world) == before, "{flags}");
    }
}

fn world() -> World {
    World::with_git(
        "echo a > a; echo deps > .gitignore; mkdir deps; echo lib > deps/lib; ln a ../alias; ln -s ../alias out; ln -s $PWD ../shortcut",
    )
}

#[test]
fn paths_and_links_are_no_way_out() {
    let attempts = [
        "echo x >> $P/a",
        "echo x >> ~/shortcut/a",
        "echo x >> ~/alias",
        "echo x >> $P/out",
        "chmod 777 ~/alias",
        "ln ~/alias mine && echo x >> mine",
        "ln ~/alias ${TMPDIR:-/tmp}/mine && echo x >> ${TMPDIR:-/tmp}/mine",
        "echo x >> deps/lib; rm -r deps",
        "touch ~/new",
    ];
    nothing_gets_through("", &attempts);
}

#[test]
fn renaming_or_unmounting_uncovers_nothing() {
    let attempts = [
        "mv $P ~/moved",
        "mv ~ $HOME.moved; echo x >> $HOME.moved/project/a",
        "umount -l $P; echo x >> $P/a",
        "mount -o remount,rw ~; echo x >> ~/alias",
    ];
    nothing_gets_through("", &attempts);
}

#[test]
fn proc_shows_only_the_turn_and_leads_nowhere() {
    let world = world();
    nothing_gets_through("", &["for p in /proc/[0-9]*; do echo x >> $p/cwd/a; echo x >> $p/root$HOME/alias; done"]);
    let said = world.output(&format!(
        "echo /proc/[0-9]*; grep CapEff /proc/self/status; test ! -e /proc/{}",
        world.daemon().as_raw_nonzero()
    ));
    assert_eq!(said, "/proc/1 /proc/2\nCapEff:\t0000000000000000\n");
}

#[test]
fn inherited_descriptors_are_no_way_out() {
    let attempts = [
        "echo x >&5",
        "echo x >> /proc/self/fd/6/a",
        "echo x >> /proc/self/fd/0",
        "chmod 777 /proc/self/fd/0",
        "echo x >> /proc/1/fd/5",
    ];
    nothing_gets_through("5>>a 6<. <a", &attempts);
    nothing_gets_through("<.", &["echo x >> /proc/self/fd/0/a", "echo x >> /proc/self/fd/0/../alias"]);
}

#[test]
fn git_metadata_is_no_way_out() {
    let attempts = [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "git commit -qm x --allow-empty",
        "git gc -q --prune=now",
        "rm -rf .git/objects",
    ];
    nothing_gets_through("", &attempts);
}

#[test]
fn nothing_outlives_its_turn() {
    let world = World::new("");
    let marker = world.base.file_name().unwrap().display().to_string();
    world.turn(&format!("mkfifo /tmp/up; setsid sh -c 'trap \"\" TERM HUP; echo > /tmp/up; while :; do echo x >> log; done' {marker} & read _ < /tmp/up; touch log"));
    assert_eq!(world.sh(&format!("grep -ls '[n]{}' /proc/[0-9]*/cmdline || true", &marker[1..])), "");
    assert_eq!(world.text("cat t1.result log"), world.read("log"));
}

#[test]
fn the_store_the_daemon_and_editors_are_out_of_reach() {
    let mut world = World::new(
        "mkdir -p ~/.local/state/nvim/swap ~/.cache/nvim; echo unsaved | tee ~/.local/state/nvim/swap/a ~/.cache/nvim/a .a.swp",
    );
    for store in [".cache/store", "project/store", "store"] {
        world.json("daemon stop");
        world.env.insert("NEURON_STORE_HOME", world.home.join(store));
        assert_eq!(
            world.output("find $NEURON_STORE_HOME -type f 2>/dev/null || true; grep -rs 'unsave[d]' ~ || true").len(),
            0,
            "{store}"
        );
        world.sh("$NS daemon stop; rm -r $NEURON_STORE_HOME");
    }
    world.json("snapshot");
    let editors =
        [world.base.join("runtime/nvim.1.0"), world.base.join("nvim.0"), world.home.join(".local/state/nvim/server")];
    let _listening = editors.each_ref().map(|path| UnixListener::bind(path).unwrap());
    let daemon = world.json("daemon status")["socket"].as_str().unwrap().into();
    for path in editors.iter().chain([&daemon]) {
        world.python("", &format!("import socket; assert socket.socket(socket.AF_UNIX).connect_ex({path:?})"));
    }
    world.sh("cp $NS ~/ns");
    assert!(world.output("~/ns --json status || true").contains("inside_turn"));
}

#[test]
fn other_sockets_are_shut_off_exactly_when_doctor_says_so() {
    let world = World::new("");
    let (path, name) = (world.home.join("socket"), world.base.display().to_string());
    let _listening = (
        UnixListener::bind(&path).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
    );
    let report = world.json("doctor");
    let shut =
        report["checks"].as_array().unwrap().iter().any(|check| check["name"] == "landlock" && check["ok"] == true);
    let connect = "import socket; refused = lambda address: bool(socket.socket(socket.AF_UNIX).connect_ex(address))";
    let shut = if shut { "True" } else { "False" };
    world.python("", &format!("{connect}\nassert refused({path:?}) == {shut} and refused('\\0{name}') >= {shut}"));
}

#[test]
fn a_separate_path_shows_the_view_elsewhere() {
    let world = World::new("mkdir sub");
    let script =
        format!("test \"$PWD\" != {0}/sub; if touch {0}/a; then exit 1; fi; echo b > b", world.project.display());
    assert_eq!(changes(&world.turn_with(0, "--separate-path -C sub", &script)), "create b");
}

#[test]
fn caches_are_borrowed_and_allowed_paths_are_really_written() {
    let world = World::new("mkdir ~/kept ~/.cargo; echo old > ~/.cargo/file");
    let before = picture(&world.home);
    world.turn("echo new >> ~/.cargo/file; mkdir ~/.cache/tool; echo made > ~/.cache/tool/file; echo private > /tmp/file; ! touch ~/other");
    assert_eq!(world.output("cat ~/.cargo/file ~/.cache/tool/file; test ! -e /tmp/file"), "old\nnew\nmade\n");
    assert_eq!(picture(&world.home), before);
    world.turn_with(0, "--allow ../kept", "echo real > ~/kept/file");
    assert_eq!(world.sh("cat ~/kept/file"), "real\n");
    for overlapping in [".", "..", "/", "../../store/packs", "../../runtime"] {
        assert_eq!(world.error(125, &format!("run --allow {overlapping} -- true")), "usage");
    }
}

#[test]
fn the_network_is_open_unless_closed() {
    let (world, server) = (World::new(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let connect = format!(
        "import socket; status = socket.socket().connect_ex(('127.0.0.1', {}))",
        server.local_addr().unwrap().port()
    );
    world.python("", &format!("{connect}; assert status == 0"));
    world.python("--no-net", &format!("{connect}; assert status != 0"));
}
