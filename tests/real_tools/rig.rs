//! A project, and servers beside it that a turn can reach only through its relay.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::{World, listed, wait_until};

/// A loopback address that is not in a turn's `NO_PROXY`. In the turn's own network, nothing listens there.
pub const HOST: &str = "127.0.0.2";

/// Runs a server as a user who is not root, and who can log in.
pub const AS_GUEST: &str =
    "bwrap --dev-bind / / --die-with-parent --unshare-user --uid 1000 --gid 1000 --ro-bind $SITE/../passwd /etc/passwd";

pub struct Rig {
    pub world: World,
    servers: Vec<Child>,
}

impl Rig {
    /// The directory `$SITE` is served at `http://$PLAIN` and at `https://$SECURE`. The tools trust its certificate.
    pub fn new() -> Self {
        let tools = PathBuf::from(std::env::var_os("REAL_TOOLS").expect("use make test-tools"));
        let mut world = World::with_git("printf 'node_modules\n.venv\ntarget\n' > .gitignore");
        let path = format!("{0}/bin:{0}/npm/node_modules/.bin:{1}", tools.display(), world.env["PATH"].display());
        world.env.extend([("PATH", path.into()), ("SITE", world.base.join("site")), ("REAL_TOOLS", tools.clone())]);
        world.env.insert("NODE_PATH", tools.join("npm/node_modules"));
        // Behind any proxy, npm checks the certificate of a bare address against the name `localhost`.
        world.sh(&format!(
            "mkdir $SITE; cd; echo guest:x:1000:1000::/:/bin/sh > $SITE/../passwd
            certify='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc'
            $certify -subj /CN=authority -addext keyUsage=keyCertSign -keyout authority.key -out authority.pem
            $certify -subj /CN={HOST} -addext subjectAltName=IP:{HOST},DNS:localhost -addext basicConstraints=CA:false \
                -CA authority.pem -CAkey authority.key -keyout site.key -out site.pem
            cat site.key >> site.pem"
        ));
        let trusting = [
            "SSL_CERT_FILE",
            "CURL_CA_BUNDLE",
            "NODE_EXTRA_CA_CERTS",
            "PIP_CERT",
            "GIT_SSL_CAINFO",
            "CARGO_HTTP_CAINFO",
        ];
        world.env.extend(trusting.map(|name| (name, world.home.join("authority.pem"))));
        world.write("../server.py", include_str!("server.py"));

        let mut rig = Self { world, servers: Vec::new() };
        let ports = rig.start(&format!("cd $SITE; exec python3 ~/server.py {HOST} ~/site.pem"));
        let addresses = ports.split_whitespace().map(|port| format!("{HOST}:{port}").into());
        rig.world.env.extend(["PLAIN", "SECURE"].into_iter().zip(addresses));
        rig
    }

    /// Starts a server with `script`, and returns the first line that it prints.
    pub fn start(&mut self, script: &str) -> String {
        let mut server = self.world.command("sh").args(["-ec", script]).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        self.servers.push(server);
        line.trim().into()
    }

    /// Starts a server that is to listen on `$PORT` of `host`. Returns the port once it does.
    pub fn listen(&mut self, host: &str, command: &str) -> u16 {
        let port = TcpListener::bind((host, 0)).unwrap().local_addr().unwrap().port();
        self.start(&format!("PORT={port}; echo; exec {command}"));
        wait_until(|| TcpStream::connect((host, port)).is_ok());
        port
    }

    /// Runs a turn under `everyday`. It must land, reach only `hosts`, which the shell expands, and be refused none.
    pub fn turn(&self, hosts: &str, script: &str) -> Value {
        let turn = self.world.turn_with(0, "--policy everyday", script);
        let expected = self.world.sh(&format!("printf '%s\n' {hosts} | sort -t: -k2n | xargs"));
        assert_eq!((&*listed(&turn["reached_hosts"], ""), &*listed(&turn["refused_hosts"], "")), (expected.trim(), ""));
        turn
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        for server in &mut self.servers {
            let _ = (server.kill(), server.wait());
        }
    }
}
