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
    world.json("snapshot");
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
fn a_published_turn_leaves_its_git_metadata_behind() {
    let world = world();
    let before = picture(&world.project.join(".git"));
    world.turn_with(0, "--yes", "echo x > .git/hooks/pre-commit; git config core.pager x; echo b > b; git add b");
    assert!(world.exists("b") && picture(&world.project.join(".git")) == before);
}

#[test]
fn nothing_outlives_its_turn() {
    let world = World::new("");
    let marker = world.base.file_name().unwrap().display().to_string();
    world.turn(&format!("mkfifo $TMPDIR/up; setsid sh -c 'trap \"\" TERM HUP; echo > $TMPDIR/up; while :; do echo x >> log; done' {marker} & read _ < $TMPDIR/up; touch log"));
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
    let script = format!(
        "test $PWD = /run/neuron-store/project; if touch {0}/a; then exit 1; fi; echo b > b",
        world.project.display()
    );
    assert_eq!(changes(&world.turn_with(0, "--separate-path -C sub", &script)), "create b");
}

#[test]
fn caches_are_borrowed_and_allowed_paths_are_really_written() {
    let world = World::new("mkdir ~/kept ~/.cargo ~/.npm; echo old > ~/.cargo/file");
    let before = picture(&world.home);
    world.turn("echo new >> ~/.cargo/file; touch ~/.npm/file; mkdir ~/.cache/tool; echo made > ~/.cache/tool/file; echo private > $TMPDIR/file; ! touch ~/other");
    assert_eq!(world.output("cat ~/.cargo/file ~/.cache/tool/file; test ! -e $TMPDIR/file"), "old\nnew\nmade\n");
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

#[test]
fn no_program_can_gain_a_capability() {
    let said = World::new("").output("grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status | cut -f2");
    assert_eq!(said, "0000000000000000\n".repeat(3) + "1\n");
}

#[test]
fn temporary_directories_and_ipc_are_the_turns_own() {
    let said = World::new("mkdir ~/temporary").sh_on(
        "--unshare-ipc --tmpfs /var/tmp --tmpfs /run",
        r#"export TMPDIR=~/temporary; export DIRS="${HOME%/*} /var/tmp /run $TMPDIR $XDG_RUNTIME_DIR"
        for dir in $DIRS; do touch $dir/outer; done; ipcmk -Q > /dev/null
        $NS run -- sh -ec 'for dir in $DIRS; do test ! -e $dir/outer; touch $dir/inner; done; ipcs -q | grep -c ^0x || true'
        for dir in $DIRS; do test ! -e $dir/inner; done; ipcs -q | grep -c ^0x"#,
    );
    assert_eq!(said, "0\n1\n");
}

#[test]
fn pipes_and_redirected_output_are_handed_over() {
    let world = World::new("");
    let said = world.sh("echo piped | $NS run -- sh -c 'cat <&7' 7<&0 </dev/null > ../output; cat ../output");
    assert_eq!(said, "piped\n");
}

#[test]
fn a_provider_and_a_workspace_command_run_behind_the_boundary() {
    let world = World::with_provider();
    let script = "if touch ~/outside; then exit 1; fi; echo b >> b";
    world.send("", script);
    world.reach("t1", "applied");
    world.sh(&format!("$NS workspace open; $NS workspace exec t2 -- sh -c '{script}'; $NS workspace capture t2"));
    assert_eq!((world.read("b"), world.exists("../outside")), ("b\nb\n".into(), false));
}

#[test]
fn no_setting_is_read_from_the_project() {
    let mut world = World::new("mkdir -p .config/neuron-store neuron-store .neuron-store");
    for dir in [".", ".config/neuron-store", "neuron-store", ".neuron-store"] {
        world.write(&format!("{dir}/config.toml"), "sandbox.allow = ['/']");
    }
    // The specification says to ignore a relative directory, which here would be the project's.
    world.env.insert("XDG_CONFIG_HOME", ".config".into());
    world.turn("true");
    world.env.insert("XDG_CONFIG_HOME", world.project.join(".config"));
    assert_eq!(world.error(125, "run -- true"), "usage", "the same file counts once the person names it");
}

#[test]
fn the_daemon_answers_no_other_user() {
    let world = World::new("");
    world.json("snapshot");
    let socket = world.json("daemon status")["socket"].take();
    // The socket is opened to everybody first, so that only the daemon's own check is left.
    let program = r#"import os, socket, sys
os.chdir(os.path.dirname(sys.argv[1])); os.chmod('.', 0o711); os.chmod('socket', 0o777)
def is_answered():
    connection = socket.socket(socket.AF_UNIX); connection.connect('socket')
    try:
        connection.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.status"}\n')
        return bool(connection.recv(1))
    except ConnectionError:
        return False
assert is_answered()
if os.geteuid() == 0:  # Only root can become another user.
    os.seteuid(1); assert not is_answered()"#;
    World::finish(world.command("python3").args(["-c", program, socket.as_str().unwrap()]), 0);
}
