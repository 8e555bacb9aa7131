//! A first run, completions, man pages, and a new binary under a running daemon.

use crate::support::*;

/// What bash offers after `words`.
fn completions(world: &World, words: &str) -> String {
    let script = format!(
        r#"PATH=${{NS%/*}}:$PATH; source <(neuron-store completions bash); COMP_WORDS=(neuron-store {words})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); $(complete -p neuron-store | sed 's/.*-F //; s/ .*//') _ "${{COMP_WORDS[-1]}}"
        echo "${{COMPREPLY[@]}}""#
    );
    String::from_utf8(World::finish(world.command("bash").args(["-c", &script]), 0).stdout).unwrap().trim().into()
}

#[test]
fn a_shell_completes_commands_and_the_projects_ids() {
    let world = World::new("mkdir ../other");
    assert_eq!(completions(&world, "revert t"), "");
    assert!(!world.env["NEURON_STORE_HOME"].exists());
    world.sh("$NS run -- touch a; $NS run -- touch b; $NS snapshot; $NS -C ../other run -- touch c");
    for (words, offered) in [
        ("rewi", "rewind"),
        ("rewind t", "t2 t1"),
        ("plan revert o", "o2 o1"),
        ("run --on t", "t2 t1"),
        ("cat t1", "t1.base t1.result"),
        ("restore s", "s1"),
        ("-C ../other show t", "t1"),
    ] {
        assert_eq!(completions(&world, words), offered, "{words}");
    }
}

#[test]
fn a_first_run_names_the_one_command_that_this_distribution_needs() {
    let world = World::new("mkdir ../bin");
    for (release, programs, command) in [
        ("ID=linuxmint\nID_LIKE=\"ubuntu debian\"", "", "apt install bubblewrap fuse3"),
        ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "fusermount3", "dnf install bubblewrap"),
        ("ID=arch", "", "pacman -S bubblewrap fuse3"),
        ("ID='opensuse-leap'\nID_LIKE='suse opensuse'", "", "zypper install bubblewrap fuse3"),
        ("ID=\"", "", "install bubblewrap and fuse3 with your package manager"),
    ] {
        world.write("../os-release", release);
        let script = format!(
            "cp ~/os-release /etc; rm -f ~/bin/*; for name in {programs}; do ln -s $(command -v $name) ~/bin; done
            PATH=~/bin $NS run --workspace fuse -- /bin/touch ran 2>&1 || test $? = 125"
        );
        let said = world.sh_on(OWN_ETC, &script);
        assert!(said.contains(&format!("hint: to get what is missing: {command}; ")), "{said}");
    }
    assert!(!world.exists("ran"));
}

#[test]
fn a_first_run_without_the_fuse_device_says_how_to_get_it() {
    let said = World::new("").sh_on("--dev /dev", "$NS run --workspace fuse -- true 2>&1 || test $? = 125");
    assert!(said.contains("modprobe fuse (a container needs --device /dev/fuse)"), "{said}");
}

#[test]
fn each_command_has_a_man_page() {
    let world = World::new("$NS man-pages man");
    assert!(world.read("man/neuron-store.1").contains(r"neuron\-store\-run(1)"));
    assert!(world.read("man/neuron-store-workspace-open.1").contains(".TH neuron-store-workspace-open 1"));
}

#[test]
fn upgrading_under_a_running_daemon_loses_nothing() {
    let world = World::new("cp ../lines a; mkfifo ../to ../from; cp $NS ../ns; touch -d yesterday ../ns");
    let said = world.sh(r#"
        pid() { ../ns --json daemon status | grep -o '"pid": *[0-9]*'; }
        ../ns run -- touch before
        old=$(pid)
        ../ns run -- sh -c 'sed -i 1s/.*/turn/ a; echo; read _' < ../to > ../from &
        exec 3> ../to 4< ../from; read _ <&4
        cp $NS ../new; mv ../new ../ns
        sed -i 30s/.*/person/ a
        ../ns run --thread other -- touch during
        test "$(pid)" = "$old"
        echo >&3; wait $!
        sed -n '1p;30p' a
        while ../ns status > /dev/null; test "$(pid)" = "$old"; do :; done
        ../ns undo > /dev/null
        sed -n '1p;30p' a; ls"#);
    assert_eq!(said, "turn\nperson\nline 1\nperson\na\nbefore\nduring\n");
    assert_eq!(world.json("fsck")["ok"], true);
}
