//! Turns start, and find their tools, on machines that are set up differently.

use std::os::unix::net::UnixListener;

use crate::support::*;

const TOOL: &str = r"printf '#!/bin/sh\necho found\n' > tool; chmod +x tool";

/// Puts the oldest bubblewrap that the distribution offers first on `PATH`. `scripts/setup` installs it.
const OLDEST_BUBBLEWRAP: &str =
    r#"mkdir ~/oldest; oldest=$(command -v bwrap-oldest); ln -s "$oldest" ~/oldest/bwrap; PATH=~/oldest:$PATH"#;

#[test]
fn path_entries_in_private_directories_work_and_show_nothing_else() {
    let world = World::new(&format!(
        "mkdir -p ~/node/bin; cd ~/node/bin; {TOOL}
        cd $XDG_RUNTIME_DIR; mkdir shells real linked lib; cp ~/node/bin/tool real; cp real/tool lib; touch secret lib/secret
        ln -s ~/node shells/1; ln -s ../shells/1 shells/2; ln -s ../lib/tool linked; ln -s loop loop; ln -s $PWD/real ~/out"
    ));
    let _listening = UnixListener::bind(world.base.join("runtime/real/socket")).unwrap();
    let script = "tool; cd $XDG_RUNTIME_DIR; test ! -e secret; test ! -e lib/secret; test ! -S real/socket
        if (echo >> ${PATH%%:*}/tool) 2>/dev/null; then exit 1; fi";
    for entry in ["shells/1/bin", "shells/2/bin", "real", "lib/../real", "linked", "../home/out"] {
        let others = "$XDG_RUNTIME_DIR:$XDG_RUNTIME_DIR/..:$XDG_RUNTIME_DIR/gone:$PATH:$XDG_RUNTIME_DIR/loop";
        let said = world.sh(&format!("PATH=$XDG_RUNTIME_DIR/{entry}:{others} $NS run -- sh -ec '{script}'"));
        assert_eq!(said, "found\n", "{entry}");
    }
}

#[test]
fn the_oldest_bubblewrap_runs_a_turn_with_every_option() {
    let world = World::with_agent("git init -q; git add a; cp .git/index ~/index; mkdir ~/kept");
    let said = world.sh(&format!(
        "{OLDEST_BUBBLEWRAP}; $NS doctor > /dev/null
        GIT_INDEX_FILE=~/index $NS shell --no-net --separate-path --allow ~/kept -- \\
            sh -ec 'git ls-files; touch b ~/kept/c ~/.cache/d; neuron-store checkpoint > /dev/null' < a
        echo 'cat /run/neuron-store/agent/note' > ~/script
        printf '[agents.sh]\\nfiles.note = \"noted\"' > ~/.config/neuron-store/config.toml; $NS run -- sh ~/script"
    ));
    assert!(said == "a\nnoted" && world.exists("b") && world.exists("../kept/c"), "{said}");
}

#[test]
fn doctor_accepts_bubblewrap_from_0_4_1_on() {
    let world = World::new("mkdir ../bin");
    for (version, status) in [("0.3.3", 1), ("0.4.1", 0), ("0.6.1", 0)] {
        let real = world.sh("command -v bwrap");
        let wrapper =
            format!("#!/bin/sh\n[ $1 != --version ] || exec echo bubblewrap {version}\nexec {} \"$@\"", real.trim());
        world.write("../bin/bwrap", wrapper);
        let said = world.sh("chmod +x ../bin/bwrap; PATH=~/bin:$PATH $NS doctor > /dev/null && echo 0 || echo $?");
        assert_eq!(said, format!("{status}\n"), "{version}");
    }
}

#[test]
fn doctor_fails_when_the_sandbox_of_a_turn_would() {
    let world = World::new("mkdir ../bin");
    let failed = |report: serde_json::Value| {
        let checks = report["checks"].as_array().unwrap().iter();
        checks.filter(|check| check["ok"] == false && check["required"] == true).cloned().collect::<serde_json::Value>()
    };
    // This bubblewrap makes the namespaces, and then cannot mount what a turn needs.
    let real = world.sh("command -v bwrap");
    let wrapper =
        format!("#!/bin/sh\ncase $* in *--tmpfs*) echo no mount >&2; exit 1; esac\nexec {} \"$@\"", real.trim());
    world.write("../bin/bwrap", wrapper);
    let report = world.sh("chmod +x ../bin/bwrap; PATH=~/bin:$PATH $NS --json doctor || true");
    let failures = failed(serde_json::from_str(&report).unwrap());
    assert!(listed(&failures, "name") == "sandbox" && listed(&failures, "hint").contains("no mount"), "{failures}");

    world.configure("sandbox.allow = ['/']");
    assert_eq!(listed(&failed(world.exits(1, "doctor")), "name"), "sandbox");
    assert_eq!(world.json("daemon status")["running"], false);
}

#[test]
fn resolv_conf_is_read_through_any_links() {
    for choice in ["", OLDEST_BUBBLEWRAP] {
        let said = World::new("").sh_on(
            &format!("{OWN_ETC} --tmpfs /run --tmpfs /var --symlink /run /var/run"),
            &format!(
                "{choice}
                mkdir /run/net /run/real; echo 'search test' > /run/real/resolv.conf; touch /run/real/other
                ln -s ../real/resolv.conf /run/net/first; ln -s /var/run/net/first /run/net/second
                for target in /var/run/real/resolv.conf ../run/real/resolv.conf /var/run/net/second /var/run/gone; do
                    ln -sf $target /etc/resolv.conf
                    $NS run -- sh -ec 'cat /etc/resolv.conf 2>/dev/null || echo none; test ! -e /run/real/other'
                done"
            ),
        );
        assert_eq!(said, "search test\n".repeat(3) + "none\n");
    }
}

#[test]
fn ssh_accepts_roots_configuration_files_in_an_ordinary_users_turn() {
    let world = World::new("");
    let machine = "mount -t tmpfs -o mode=755 ssh /etc/ssh; cd /etc/ssh; mkdir ssh_config.d policies
        echo 'Include /etc/ssh/ssh_config.d/*.conf' > ssh_config
        printf 'Port 2222\\nInclude policies/user\\n' > ssh_config.d/a.conf; echo 'User nested' > policies/user
        echo 'HostName linked' > policies/host; ln -s /etc/ssh/policies/host ssh_config.d/b.conf; cd ~/project";
    // With -G, ssh only prints its settings.
    let script = "$NS run -- ssh -G example | grep -E '^(user|hostname|port) ' | sort";
    let said = if rustix::process::geteuid().is_root() {
        world.sh_as_user(machine, script)
    } else {
        // Only root can make files that are root's, so here they are the user's own.
        world.sh_on("", &format!("{machine}\n{script}"))
    };
    assert_eq!(said, "hostname linked\nport 2222\nuser nested\n");
}

#[test]
fn views_are_mounted_in_tmp_where_fusermount_refuses_the_runtime_directory() {
    let world = World::new("mkdir ../bin ../history");
    // This refuses what Ubuntu's AppArmor profile does: other directories, and further mount flags.
    let wrapper = format!(
        "#!/bin/sh
        case $* in -u*) ;; *{}*|*noatime*) echo 'fusermount3: mount failed: Permission denied' >&2; exit 1 ;; esac
        exec {} \"$@\"",
        world.base.display(),
        world.sh("command -v fusermount3").trim()
    );
    world.write("../bin/fusermount3", wrapper);
    let said = world.sh_as_user(
        "",
        "chmod +x ../bin/fusermount3; PATH=~/bin:$PATH
        $NS doctor > /dev/null; $NS run -- touch a; $NS mount ~/history 2>&1 || true",
    );
    assert!(world.exists("a") && said.contains("only below your home"), "{said}");
}
