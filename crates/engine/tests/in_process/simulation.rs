//! Random stories of one thread: messages, providers, saves, decisions and restarts.

use std::collections::BTreeMap;

use neuron_model::api::*;
use neuron_model::lifecycle::MOST_REPAIRS;
use serde_json::{Value, json};

use crate::support::*;

const SEEDS: u64 = 6;
const STEPS: usize = 120;

struct Story {
    world: World,
    random: fastrand::Rng,
    /// The provider whose turn is running, and whether the person has saved since that began.
    running: Option<(Provider, bool)>,
    sent: usize,
    /// Makes each content differ from every other.
    writes: usize,
    /// For each message, how often the person has asked for a repair.
    repairs_asked: BTreeMap<String, u64>,
}

fn sender() -> Value {
    json!({ "environment": {} })
}

impl Story {
    fn new_content(&mut self, author: &str) -> String {
        self.writes += 1;
        format!("{author} {}\n", self.writes)
    }

    /// The turn that is running or held. A turn that a running repair continues does not count.
    fn blocker(&self) -> Option<Value> {
        let pending = self.world.call::<Status>(json!({}))["pending"].take();
        let blocks = |turn: &&Value| turn["state"] != "draft" && turn["continued_by"].is_null();
        let blockers: Vec<_> = pending.as_array().unwrap().iter().filter(blocks).collect();
        assert!(blockers.len() <= 1, "{blockers:?}");
        blockers.first().map(|&turn| turn.clone())
    }

    /// Lets the engine do all that it is going to do by itself, so that the seed alone decides the story.
    fn let_engine_catch_up(&mut self) {
        if self.running.is_some() {
            return;
        }
        let world = &self.world;
        let provider = world.host.until(|| match world.host.take_launched() {
            Some(launched) => world.play(launched).ok().map(Some),
            None => (world.call::<ListThreads>(json!({}))["threads"][0]["state"] != "running").then_some(None),
        });
        self.running = provider.map(|provider| (provider, false));
    }

    fn save(&mut self) {
        let content = self.new_content("person");
        if let Some((_, has_saved)) = &mut self.running {
            *has_saved = true;
            self.world.save("a", &content);
        } else if let Some(turn) = self.blocker().filter(|turn| turn["phase"] == "waiting_for_save") {
            self.world.save("a", &content);
            self.world.reach(turn["id"].as_str().unwrap(), "waiting_for_repair");
        }
    }

    fn finish_provider(&mut self) {
        let Some((provider, has_saved)) = self.running.take() else { return };
        let (before, content) = (self.world.read("a"), self.new_content("turn"));
        let turn = provider.finish(&self.world, &content);
        let expected = if has_saved { ("held", before) } else { ("applied", content) };
        assert_eq!((turn["state"].as_str().unwrap(), self.world.read("a")), expected);
    }

    fn kill_provider(&mut self) {
        if let Some((provider, _)) = self.running.take() {
            let content = self.new_content("half");
            self.world.write(&provider.workspace, "a", &content);
            let id = provider.workspace.turn.id.to_string();
            provider.exit(Ok(()));
            self.world.reach(&id, "draft");
        }
    }

    fn decide(&mut self) {
        let Some(turn) = self.blocker().filter(|_| self.running.is_none()) else { return };
        let asked = self.repairs_asked.entry(turn["answers"].as_str().unwrap().into()).or_default();
        match self.random.u32(..4) {
            0 => drop(self.world.call::<Reject>(json!({ "turn": turn["id"] }))),
            1 => drop(self.world.call::<Cancel>(json!({ "id": turn["id"] }))),
            2 => {
                *asked += 1;
                self.world.call::<Retry>(json!({ "turn": turn["id"], "sender": sender() }));
            }
            _ => {
                *asked += 1;
                self.world.call::<Instruct>(json!({ "turn": turn["id"], "text": "again", "sender": sender() }));
            }
        }
    }

    fn restart(&mut self) {
        self.world.engine.shut_down();
        if let Some((provider, _)) = self.running.take() {
            provider.exit(Ok(()));
        }
        self.world.restart();
        self.world.call::<Resume>(json!({ "sender": sender() }));
    }

    fn step(&mut self) {
        match self.random.u32(..100) {
            0..18 => {
                self.sent += 1;
                self.world.send("a task");
            }
            18..21 if self.sent > 0 => {
                // This is refused if the message has started.
                let id = format!("m{}", self.random.usize(1..=self.sent));
                let _ = self.world.attempt::<Cancel>(json!({ "id": id, "only_if": "queued" }));
            }
            21..24 => self.kill_provider(),
            24..26 => self.restart(),
            26..34 => self.decide(),
            34..72 => self.save(),
            _ => self.finish_provider(),
        }
        self.let_engine_catch_up();
        self.blocker();
    }

    /// Returns how many turns were published, and the most repairs that saves alone brought about for one message.
    fn verify(&self) -> (usize, u64) {
        let mut turns = self.world.call::<Log>(json!({}))["turns"].as_array().unwrap().clone();
        turns.reverse();
        let first_turns = turns.iter().filter(|turn| turn["continues"].is_null());
        let started: Vec<usize> =
            first_turns.map(|turn| turn["answers"].as_str().unwrap()[1..].parse().unwrap()).collect();
        assert!(started.is_sorted_by(|a, b| a < b), "messages ran twice or out of order: {started:?}");

        let (mut published, mut most_unasked) = (0, 0);
        for number in 1..=self.sent {
            let id = format!("m{number}");
            let state = self.world.show(&id)["state"].take();
            assert_eq!(started.contains(&number), state != "queued" && state != "cancelled", "{id} is {state}");
            let own: Vec<_> = turns.iter().filter(|turn| turn["answers"] == id).collect();
            let applied = own.iter().filter(|turn| turn["state"] == "applied").count();
            let unasked = (own.len() as u64).saturating_sub(1 + self.repairs_asked.get(&id).unwrap_or(&0));
            assert!(applied <= 1 && unasked <= MOST_REPAIRS.into(), "{id}: {own:?}");
            published += applied;
            most_unasked = most_unasked.max(unasked);
        }
        (published, most_unasked)
    }
}

fn tell_story(seed: u64) -> (usize, u64) {
    let (world, random) = (World::new("base\n"), fastrand::Rng::with_seed(seed));
    let mut story = Story { world, random, running: None, sent: 0, writes: 0, repairs_asked: BTreeMap::new() };
    for _ in 0..STEPS {
        story.step();
    }
    let outcome = story.verify();
    story.world.engine.shut_down();
    outcome
}

#[test]
fn no_story_loses_a_message_or_a_save_lands_a_message_twice_or_passes_the_cap_on_repairs() {
    let start =
        |seed| std::thread::Builder::new().name(format!("seed {seed}")).spawn(move || tell_story(seed)).unwrap();
    let stories: Vec<_> = (0..SEEDS).map(start).collect();
    let outcomes: Vec<_> = stories.into_iter().map(|story| story.join().unwrap()).collect();
    let published: usize = outcomes.iter().map(|(published, _)| published).sum();
    let reaches_cap = outcomes.iter().any(|(_, unasked)| *unasked == u64::from(MOST_REPAIRS));
    assert!(published > 10 && reaches_cap, "the stories are too tame: {outcomes:?}");
}
