//! What a private network and its proxy cost, beside the same policy with an open network.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::bench::{Bench, time};
use crate::builds::npm_project;
use crate::report::Report;

const POLICIES: &str = "[policies.everyday]\nhosts = [\"127.0.0.2\"]\ndependencies = []\n\
    [policies.open]\nbase = \"everyday\"\nnetwork = \"open\"\n";

/// Serves the packages in npm's cache, and points the lockfile at them. The address is not in a turn's `NO_PROXY`.
const REGISTRY: &str = r#"
const cache = `${process.env.npm_config_cache}/_cacache/content-v2/sha512`;
const server = http.createServer((request, response) => response.end(fs.readFileSync(cache + request.url.slice(0, -4))));
server.listen(0, "127.0.0.2", () => {
  const lock = JSON.parse(fs.readFileSync("package-lock.json"));
  for (const entry of Object.values(lock.packages).filter((entry) => entry.integrity)) {
    const hash = Buffer.from(entry.integrity.replace("sha512-", ""), "base64").toString("hex");
    entry.resolved = `http://127.0.0.2:${server.address().port}/${hash.replace(/(..)(..)/, "$1/$2/")}.tgz`;
  }
  fs.writeFileSync("package-lock.json", JSON.stringify(lock));
  console.log(`http://127.0.0.2:${server.address().port}`);
});
process.stdin.resume().on("end", process.exit);"#;

/// The seconds that a whole turn takes.
fn turn(bench: &Bench, policy: &str, script: &str) -> f64 {
    let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
    // A proxy of the machine's own must not carry either side's requests.
    command.env("NO_PROXY", "127.0.0.2").env("no_proxy", "127.0.0.2");
    command.args(["run", "--policy", policy, "--", "sh", "-ec", script]);
    time(|| drop(Bench::output(command)))
}

fn install(report: &mut Report) {
    let bench = npm_project("proxy");
    bench.configure(POLICIES);
    let mut node = bench.command("node");
    let mut registry = node.args(["-e", REGISTRY]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(registry.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let script = format!("npm ci --registry {url} --cache /var/tmp/cache --ignore-scripts --no-audit --no-fund");
    let install = |policy| {
        bench.ours(&["run", "--", "true"]);
        bench.ours(&["scratch", "clear"]);
        bench.sh("sync");
        turn(&bench, policy, &script)
    };
    let samples: Vec<_> = (0..2 * bench.runs - 1).map(|_| (install("everyday"), install("open"))).collect();
    report.compare("`npm ci` through the proxy", "s", "an open network", samples).at_most(1.1);
    drop(registry.stdin.take());
    registry.wait().unwrap();
}

pub fn proxy(_: &Bench, report: &mut Report) {
    install(report);
    let bench = Bench::generated(100, 10);
    bench.configure(POLICIES);
    bench.warm_up();
    let edit = |policy| {
        let seconds = turn(&bench, policy, &bench.edit());
        bench.ours(&["undo"]);
        seconds
    };
    let samples: Vec<_> = (0..41).map(|_| (edit("everyday"), edit("open"))).collect();
    bench.configure("");
    let added = samples.iter().map(|(private, open)| 1000.0 * (private - open)).collect::<Vec<_>>();
    report.compare("A turn with a private network", "s", "an open network", samples);
    report.alone("What that network adds to the turn", "ms", added).at_most(10.0);
}
