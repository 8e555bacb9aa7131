//! Real tools under `everyday`, with no option for the proxy, against servers on loopback. `make test-tools` installs them
//! and runs this.

mod rig;
#[allow(dead_code, unused_imports)]
#[path = "../support/mod.rs"]
mod support;

use std::io::Write;
use std::net::TcpListener;
use std::process::Stdio;

use rig::{AS_GUEST, HOST, Rig};
use support::{binary, wait_until};

#[test]
fn npm_installs_from_the_persons_registry() {
    let rig = Rig::new();
    rig.world.sh(r#"echo {} > package.json; printf 'registry=https://%s/\nupdate-notifier=false\n' $SECURE > ~/.npmrc
        cd $SITE; mkdir package; echo 'module.exports = "hello"' > package/index.js
        echo '{"name": "greeting", "version": "1.0.0"}' > package/package.json; tar -czf greeting.tgz package
        printf '{"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greeting",
            "version": "1.0.0", "dist": {"tarball": "https://%s/greeting.tgz"}}}}' $SECURE > greeting"#);
    rig.turn("$SECURE", "npm install --no-audit greeting");
    assert_eq!(rig.world.sh("node -p 'require(\"greeting\")'"), "hello\n");
}

/// Puts a wheel of the module `greeting` into an index at `$SITE/simple`.
const WHEEL: &str = r"mkdir -p $SITE/simple/greeting; cd $SITE/simple/greeting
    info=greeting-1.0.dist-info; mkdir $info; echo 'print(1 + 1)' > greeting.py; touch $info/RECORD
    printf 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n' > $info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $info/WHEEL
    python3 -m zipfile -c greeting-1.0-py3-none-any.whl greeting.py $info";

#[test]
fn pip_installs_from_the_persons_index() {
    let rig = Rig::new();
    rig.world.sh(&format!(
        r"{WHEEL}; mkdir -p ~/.config/pip
        printf '[global]\nindex-url = https://%s/simple\ndisable-pip-version-check = true\n' $SECURE > ~/.config/pip/pip.conf"
    ));
    rig.turn("$SECURE", "python3 -m venv .venv; .venv/bin/pip install greeting");
    assert_eq!(rig.world.sh(".venv/bin/python -m greeting"), "2\n");
}

#[test]
fn uv_installs_from_the_persons_index() {
    let rig = Rig::new();
    rig.world.sh(&format!(
        r#"{WHEEL}; mkdir -p ~/.config/uv
        printf '[[index]]\nurl = "https://%s/simple"\ndefault = true\n' $SECURE > ~/.config/uv/uv.toml"#
    ));
    rig.turn("$SECURE", "uv init --bare; uv add greeting");
    assert_eq!(rig.world.sh(".venv/bin/python -m greeting"), "2\n");
}

#[test]
fn cargo_builds_with_a_crate_from_the_persons_registry() {
    let rig = Rig::new();
    rig.world.sh(r#"cargo init -q --name app; mkdir -p ~/.cargo $SITE/gr/ee
        printf '[registries.own]\nindex = "sparse+https://%s/"\n' $SECURE > ~/.cargo/config.toml
        cd $SITE; cargo new -q --lib --vcs none --name greeting greeting-0.1.0; tar -czf greeting.crate greeting-0.1.0
        printf '{"dl": "https://%s/{crate}.crate"}' $SECURE > config.json
        printf '{"name": "greeting", "vers": "0.1.0", "deps": [], "features": {}, "cksum": "%s"}' \
            $(sha256sum greeting.crate | cut -d' ' -f1) > gr/ee/greeting"#);
    rig.turn(
        "$SECURE",
        r#"cargo add greeting --registry own
        echo 'fn main() { print!("{}", greeting::add(1, 2)) }' > src/main.rs; cargo run > sum"#,
    );
    assert_eq!(rig.world.read("sum"), "3");
}

#[test]
fn curl_and_nodes_fetch_reach_an_allowed_host() {
    let rig = Rig::new();
    rig.world.sh(&format!("head -c 20000000 /dev/urandom > $SITE/large; $NS allow {HOST}"));
    let fetch =
        "node -e 'fetch(process.argv[1]).then((reply) => reply.bytes()).then((all) => process.stdout.write(all))'";
    for tool in ["curl -sS", fetch] {
        let script =
            format!("for site in http://$PLAIN https://$SECURE; do {tool} $site/large | cmp - $SITE/large; done");
        rig.turn("$PLAIN $SECURE", &script);
    }
}

/// Pushes a commit to `origin`, which is at `host`, and clones it back.
fn push_and_clone(rig: &Rig, host: &str) {
    rig.turn(
        host,
        "echo a > a; git add a; git commit -qm pushed; git push origin main
        git clone $(git remote get-url origin) /tmp/clone; cmp a /tmp/clone/a",
    );
    assert_eq!(
        rig.world.sh("git -C $SITE/own.git log -1 --format=%s; git log -1 --format=%s origin/main"),
        "pushed\npushed\n"
    );
}

#[test]
fn git_pushes_and_clones_over_https() {
    let rig = Rig::new();
    rig.world.sh("git clone -q --bare . $SITE/own.git; git remote add origin https://$SECURE/own.git");
    push_and_clone(&rig, "$SECURE");
}

#[test]
fn git_pushes_and_clones_over_ssh_with_a_key_that_the_turn_cannot_read() {
    let mut rig = Rig::new();
    rig.world.sh("git clone -q --bare . $SITE/own.git; mkdir ~/.ssh
        for key in ~/.ssh/id_ed25519 $SITE/host; do ssh-keygen -qt ed25519 -N '' -f $key; done");
    let options = "-o StrictModes=no -o PidFile=none -o AuthorizedKeysFile=$HOME/.ssh/id_ed25519.pub";
    let server = format!(
        "{AS_GUEST} $REAL_TOOLS/sshd/bin/sshd -Df /dev/null -h $SITE/host -o ListenAddress={HOST}:$PORT {options}"
    );
    let port = rig.listen(HOST, &server);
    rig.start("exec ssh-agent -Da $XDG_RUNTIME_DIR/agent");
    let (world, known) = (&mut rig.world, "-o BatchMode=yes -o UserKnownHostsFile=$HOME/.ssh/known_hosts");
    world.env.insert("SSH_AUTH_SOCK", world.base.join("runtime/agent"));
    world.env.insert("GIT_SSH_COMMAND", format!("ssh {known}").into());
    world.sh(&format!(
        "ssh-add -q ~/.ssh/id_ed25519; echo \"[{HOST}]:{port} $(cat $SITE/host.pub)\" > ~/.ssh/known_hosts
        git remote add origin ssh://guest@{HOST}:{port}$SITE/own.git"
    ));
    let (remote, refused) = (format!("{HOST}:{port}"), "git ls-remote 2>&1 | grep 'Permission denied'");
    rig.turn(&remote, refused);
    rig.world.configure("policies.everyday.ssh_agent = true");
    push_and_clone(&rig, &remote);
    rig.world.turn_with(
        0,
        "--policy everyday",
        &format!("ssh {known} 127.0.0.3 2>&1 | grep 'neuron-store allow 127.0.0.3:22'"),
    );
}

#[test]
fn a_websocket_carries_messages_both_ways() {
    let mut rig = Rig::new();
    let server = format!(
        r#"node -e "new (require('ws').Server)({{ host: '{HOST}', port: $PORT }})
            .on('connection', (socket) => socket.on('message', (text) => socket.send('got ' + text)))""#
    );
    let address = format!("{HOST}:{}", rig.listen(HOST, &server));
    rig.world.json(&format!("allow {address}"));
    let client = format!(
        r#"node -e 'const socket = new WebSocket("ws://{address}"); socket.onopen = () => socket.send("hello");
            socket.onmessage = (message) => (console.log(message.data), socket.close())' > reply"#
    );
    rig.turn(&address, &client);
    assert_eq!(rig.world.read("reply"), "got hello\n");
}

/// Opens a URL in Chromium, says so, and waits until the page's text has changed without a reload.
const BROWSER: &str = r#"
const browser = await require("playwright-core").chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage();
const connected = page.waitForEvent("console", (message) => message.text() === "[vite] connected.");
await page.goto(process.argv[1]);
await Promise.all([connected, page.getByText("first").waitFor()]);
await page.evaluate(() => (window.isSamePage = true));
console.log("open");
await page.getByText("second").waitFor();
require("fs").writeFileSync("../seen", String(await page.evaluate(() => window.isSamePage)));
await browser.close();"#;

#[test]
fn a_vite_server_in_a_turn_updates_the_persons_browser_even_on_another_port() {
    let mut rig = Rig::new();
    rig.world.write("index.html", r#"<body><script type="module" src="/main.js"></script></body>"#);
    rig.world.write("main.js", "document.body.textContent = 'first'; import.meta.hot.accept();\n");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let inside = taken.local_addr().unwrap().port();
    let mut shell = rig.world.command(binary());
    shell.args(["run", "--policy", "everyday", "--", "sh", "-c", &format!("vite --port {inside} </dev/null & sh")]);
    let mut turn = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| rig.world.json("ports")["ports"][0].is_object());
    let outside = rig.world.json("ports")["ports"][0]["outside"].take();
    assert_ne!(outside, inside);

    let browse =
        format!("exec node -e '(async () => {{ {BROWSER} }})()' http://localhost:{outside} $(command -v chromium)");
    assert_eq!(rig.start(&browse), "open");
    writeln!(turn.stdin.as_mut().unwrap(), "sed -i s/first/second/ main.js").unwrap();
    wait_until(|| rig.world.sh("cat ../seen || true") == "true");
    drop(turn.stdin.take());
    assert!(turn.wait().unwrap().success() && rig.world.read("main.js").contains("second"));
}

#[test]
fn psql_reaches_the_persons_database_once_its_port_is_allowed() {
    let mut rig = Rig::new();
    rig.world.sh(&format!("{AS_GUEST} initdb --auth trust --no-sync $SITE/data"));
    let port = rig.listen("127.0.0.1", &format!("{AS_GUEST} postgres -D $SITE/data -h 127.0.0.1 -k '' -p $PORT"));
    let psql = format!("psql -At postgres://guest@localhost:{port}/postgres");
    wait_until(|| rig.world.sh(&format!("{psql} -c 'select 1' || true")) == "1\n");
    let fill = format!("{psql} -c 'create table numbers as select generate_series(1, 1000)'");
    rig.world.turn_with(2, "--policy everyday", &fill);
    rig.world.json(&format!("allow localhost:{port}"));
    rig.turn(&format!("localhost:{port}"), &fill);
    assert_eq!(rig.world.sh(&format!("{psql} -c 'select count(*) from numbers'")), "1000\n");
}
