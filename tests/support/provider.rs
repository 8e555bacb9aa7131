//! A provider whose prompts are shell scripts, and a gate at which they can wait for the test.

use std::fs::File;

use serde_json::{Value, json};

use super::{World, binary, edit, lines};

/// A repair prints its prompt, then runs the script that `repair_with` gave.
const SETTINGS: &str = r#"
[providers.script]
command = ["sh", "-ec", """
pause() { echo paused; flock -s ~/gate true; }
case $1 in Revise*) printf '%s' "$1"; . ~/repair ;; *) eval "$1" ;; esac
""", "sh", "{prompt}"]
"#;

impl World {
    /// Its file `a` has thirty lines.
    pub fn with_provider() -> Self {
        let world = Self::new("cp ../lines a; touch ../gate ../repair");
        world.configure(SETTINGS);
        world
    }

    pub fn repair_with(&self, script: &str) {
        std::fs::write(self.home.join("repair"), script).unwrap();
    }

    pub fn send(&self, flags: &str, script: &str) -> Value {
        let mut command = self.command(binary());
        command.args(["--json", "send"]).args(flags.split_whitespace()).arg(script);
        serde_json::from_slice(&Self::finish(&mut command, 0).stdout).unwrap()
    }

    /// `pause` waits until this is unlocked.
    pub fn gate(&self) -> File {
        let gate = File::open(self.home.join("gate")).unwrap();
        gate.lock().map(|()| gate).unwrap()
    }

    /// Returns once the provider of that turn or message is at the gate.
    pub fn await_pause(&self, id: &str) {
        self.until("show", json!({ "id": id }), |found| found.is_object() && found["state"] != "queued");
        let (mut rpc, mut said) = (self.rpc(), String::new());
        while !said.ends_with("paused\n") {
            let piece = rpc.here("turn.output", json!({ "id": id, "from": said.len(), "wait": true }));
            said += piece["output"].as_str().unwrap();
            assert_eq!(piece["done"], false, "{said}");
        }
    }

    /// Saves `a` as an editor does, by renaming.
    pub fn save(&self, replaced: &[(usize, &str)]) {
        self.write("../saving", lines(replaced));
        std::fs::rename(self.home.join("saving"), self.project.join("a")).unwrap();
    }

    /// Leaves `t1`, for `m1`, in conflict with the person on line 3. It also edits line 25 and creates `b`.
    pub fn send_conflict(&self) {
        let gate = self.gate();
        self.send("", &format!("{}{}echo b > b; pause", edit("a", 3, "agent"), edit("a", 25, "clean")));
        self.await_pause("m1");
        self.save(&[(3, "person")]);
        gate.unlock().unwrap();
        self.reach("t1", "waiting_for_save");
    }
}
