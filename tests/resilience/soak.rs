//! Everything at once: turns in eight threads, a person who keeps saving, taking back, collection, reading, and kills.
//!
//! SOAK_SEED chooses what each of them does, and the scheduler how that interleaves. With SOAK_MINUTES it runs that long.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Output, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use rustix::process::Pid;
use serde_json::Value;

use crate::support::*;

const THREADS: usize = 8;
const FILES: usize = 4;
/// Of each thread, in a round.
const STEPS: usize = 6;
/// What may go wrong for no fault of the program's.
const EXCUSES: [&str; 9] = [
    "branch_mismatch",
    "daemon",
    "expired",
    "invalid_state",
    "not_found",
    "recovery_required",
    "restless",
    "stale",
    "thread_busy",
];

struct Soak {
    world: World,
    tally: Mutex<BTreeMap<String, usize>>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Soak {
    fn count(&self, what: String) {
        *self.tally.lock().entry(what).or_default() += 1;
    }

    fn judge(&self, verb: &str, output: &Output) -> Value {
        assert!(output.status.code().is_some_and(|code| code != 101), "{verb}: {output:?}");
        let document: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let error = document["error"]["code"].as_str();
        assert!(error.is_none_or(|code| EXCUSES.contains(&code)), "{verb}: {document}");
        self.count(format!("{verb} {}", error.or(document["state"].as_str()).unwrap_or("answered")));
        document
    }

    fn attempt(&self, words: &str) -> Value {
        let output = self.world.command(binary()).arg("--json").args(words.split(' ')).output().unwrap();
        self.judge(words.split(' ').next().unwrap(), &output)
    }

    /// Decides whatever waits for the person.
    fn decide_held_turn(&self, thread: &str, rng: &mut Rng) {
        let status = self.attempt("status");
        for operation in items(&status["recovery"]) {
            self.attempt(&format!("{} {}", rng.choice(["finish", "rollback"]).unwrap(), id(operation)));
        }
        for turn in items(&status["pending"]).filter(|turn| turn["thread"] == thread) {
            if rng.bool() || self.attempt(&format!("accept {}", id(turn)))["state"] != "committed" {
                self.attempt(&format!("reject {}", id(turn)));
            }
        }
    }

    fn turn(&self, number: usize, rng: &mut Rng) {
        let (mark, shared, own) = (rng.u32(..), rng.usize(..FILES), rng.usize(..20));
        let script = format!(
            "sed -i 's/^slot {number}:.*/slot {number}: {mark}/' shared{shared}
            mkdir -p own{number} ignored; echo {mark} > own{number}/{own}; echo {mark} > ignored/{own}
            rm -f own{number}/{}; echo >&2",
            rng.usize(..20)
        );
        let mut command = self.world.run(&format!("--json --yes --thread {}", thread(number)), &script);
        let mut client = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if rng.u8(..8) == 0 {
            BufReader::new(client.stderr.as_mut().unwrap()).lines().next();
            client.kill().and_then(|()| client.wait()).unwrap();
            self.count("kill client".into());
        } else if self.judge("run", &client.wait_with_output().unwrap())["error"]["code"] == "branch_mismatch" {
            self.attempt(&format!("branch keep --thread {}", thread(number)));
        }
    }

    fn work(&self, number: usize, mut rng: Rng, kills_daemon: bool, person: &Sender<()>) {
        let name = thread(number);
        for _ in 0..STEPS {
            person.send(()).unwrap();
            let earlier = || {
                let log = self.attempt(&format!("log -n 3 --thread {name}"));
                items(&log["turns"]).last().map_or("t1", id).to_owned()
            };
            match rng.u8(..20) {
                0..10 => self.turn(number, &mut rng),
                10..13 => drop(self.attempt(&format!("undo --merge --thread {name}"))),
                13 => drop(self.attempt(&format!("redo --merge --thread {name}"))),
                14..16 => drop(self.attempt(&format!("rewind {} --merge --yes", earlier()))),
                16 => drop(self.attempt("gc --keep-days 0 --keep-last 40")),
                17 => drop(self.attempt(&format!("diff {}", earlier()))),
                18 => drop(self.attempt(&format!("cat {}.base shared0", earlier()))),
                _ => drop(self.attempt("log -n 5 shared1")),
            }
            person.send(()).unwrap();
            // By one thread alone, so that the process is still the one that was named.
            if kills_daemon
                && number == 0
                && rng.u8(..3) == 0
                && let Some(pid) = self.attempt("daemon status")["pid"].as_i64()
            {
                kill(Pid::from_raw(pid as i32).unwrap());
                self.count("kill daemon".into());
            }
            self.decide_held_turn(&name, &mut rng);
        }
    }

    /// Adds a numbered line, in one of the ways in which editors save.
    fn save(&self, number: usize, rng: &mut Rng) {
        let path = self.world.project.join(format!("shared{}", rng.usize(..FILES)));
        let (line, aside) = (format!("saved {number}\n"), path.with_extension("aside"));
        let whole = || fs::read_to_string(&path).unwrap() + &line;
        match rng.u8(..4) {
            0 => File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes())),
            1 => fs::write(&path, whole()),
            2 => fs::write(&aside, whole()).and_then(|()| fs::rename(&aside, &path)),
            _ => {
                let text = whole();
                fs::rename(&path, &aside).and_then(|()| fs::write(&path, text)).and_then(|()| fs::remove_file(&aside))
            }
        }
        .unwrap();
    }

    /// The lines in rescued saves, which are then dismissed.
    fn rescued(&self) -> String {
        let (status, mut text) = (self.world.json("status"), String::new());
        for operation in items(&status["rescued"]) {
            for path in items(&operation["rescued"]) {
                text += &self.world.text(&format!("cat {}.rescued {}", id(operation), path.as_str().unwrap()));
                self.count("rescued save".into());
            }
            self.world.json(&format!("dismiss {}", id(operation)));
        }
        text
    }

    /// Processes that were started in this world.
    fn processes(&self) -> usize {
        let store = self.world.env["NEURON_STORE_HOME"].to_str().unwrap();
        let environments =
            fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("environ")));
        environments.filter(|environment| String::from_utf8_lossy(environment).contains(store)).count()
    }

    /// The daemon's descriptors, threads and resident MiB.
    fn holdings(&self) -> [usize; 3] {
        let process = format!("/proc/{}", self.world.daemon().as_raw_nonzero());
        let entries = |name| fs::read_dir(format!("{process}/{name}")).unwrap().count();
        let memory = fs::read_to_string(format!("{process}/statm")).unwrap();
        [entries("fd"), entries("task"), memory.split(' ').nth(1).unwrap().parse::<usize>().unwrap() >> 8]
    }
}

fn thread(number: usize) -> String {
    format!("thread{number}")
}

#[test]
#[allow(clippy::print_stderr)]
fn every_saved_line_outlives_everything_at_once() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (seed, length) = (setting("SOAK_SEED").unwrap_or(1), setting("SOAK_MINUTES").map(Duration::from_mins));
    let world = World::with_git("printf 'ignored\n*.aside\n' > .gitignore");
    for file in 0..FILES {
        let slots = (0..THREADS).map(|number| format!("slot {number}:\nbelow {number}\nand between\n"));
        world.write(&format!("shared{file}"), slots.collect::<String>());
    }
    let (soak, mut rng, start) = (Soak { world, tally: Mutex::default() }, Rng::with_seed(seed), Instant::now());
    let (mut saved, mut rescued, mut holdings) = (0, BTreeSet::new(), Vec::new());
    let numbers = |text: &str| -> BTreeSet<usize> {
        text.lines().filter_map(|line| line.strip_prefix("saved ")?.parse().ok()).collect()
    };

    for round in 0.. {
        let progress = length.map_or(f64::from(round) / 6.0, |length| start.elapsed().div_duration_f64(length));
        if progress >= 1.0 {
            break;
        }
        // Only a daemon that lives on can be seen to grow.
        let kills_daemon = progress < 0.5;
        std::thread::scope(|scope| {
            let (person, occasions) = mpsc::channel();
            for number in 0..THREADS {
                let (soak, rng, person) = (&soak, rng.fork(), person.clone());
                scope.spawn(move || soak.work(number, rng, kills_daemon, &person));
            }
            drop(person);
            for () in occasions {
                soak.save(saved, &mut rng);
                saved += 1;
            }
        });
        soak.decide_held_turn("main", &mut rng);
        rescued.extend(numbers(&soak.rescued()));
        let present = numbers(&soak.world.sh("cat shared?"));
        let lost: Vec<_> = (0..saved).filter(|number| !present.contains(number) && !rescued.contains(number)).collect();
        assert!(lost.is_empty(), "seed {seed}, round {round}: lines {lost:?} are lost");
        wait_until(|| soak.processes() == 1);
        assert!(soak.world.mounts() <= THREADS);
        holdings.extend((!kills_daemon).then(|| soak.holdings()));
    }

    let tally = soak.tally.lock().clone();
    eprintln!("seed {seed}: {saved} lines saved\n{tally:#?}");
    let peaks = holdings
        .chunks(holdings.len().div_ceil(4))
        .map(|quarter| [0, 1, 2].map(|kind| quarter.iter().map(|held| held[kind]).max().unwrap()));
    let peaks: Vec<_> = peaks.collect();
    eprintln!("the last daemon's most descriptors, threads and MiB, by quarter of its life: {peaks:?}");
    for wanted in ["run applied", "undo committed", "gc answered", "kill client", "kill daemon"] {
        assert!(tally.contains_key(wanted), "there was no {wanted}");
    }
    assert_eq!(soak.world.json("fsck")["ok"], true);
    assert_eq!(soak.world.sh("find . -name '.neuron-tmp-*'"), "");
    soak.world.json("daemon stop");
    assert_eq!((soak.processes(), soak.world.mounts()), (0, 0));

    // Its caches fill in the first half, which a short run has no time for.
    let kinds = if length.is_some() { 3 } else { 2 };
    let (middle, last) = (peaks[(peaks.len() - 1) / 2], peaks[peaks.len() - 1]);
    assert!((0..kinds).all(|kind| last[kind] <= middle[kind] * 5 / 4 + 32), "the daemon keeps growing");
    assert!(last[2] < 200, "the daemon takes {} MiB", last[2]);
}
