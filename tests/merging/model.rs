//! Random turns, edits and verbs against a model small enough to be obviously right.
//!
//! Every write has content never seen before, so a path's content says who wrote it last.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::*;

type Files = BTreeMap<String, String>;
/// For each path, what it was and what it became.
type Effect = BTreeMap<String, (Option<String>, Option<String>)>;

/// What an operation did: to files, and to which turns.
#[derive(Clone, Default)]
struct Deed {
    effect: Effect,
    turns: Vec<usize>,
    /// The effect is one turn's and nothing else.
    alone: bool,
}

#[derive(Default)]
struct Stack {
    cells: Vec<Deed>,
    cursor: usize,
}

struct Turn {
    thread: usize,
    /// Forwards, as it last went in or came out by itself, and when.
    effect: (Effect, usize),
    applied: bool,
}

#[derive(Default)]
struct Model {
    files: Files,
    turns: Vec<Turn>,
    stacks: [Stack; 2],
    snapshots: Vec<Files>,
    clock: usize,
}

fn inverse(effect: &Effect) -> Effect {
    effect.iter().map(|(path, (from, to))| (path.clone(), (to.clone(), from.clone()))).collect()
}

fn between(from: &Files, to: &Files) -> Effect {
    let sides =
        from.keys().chain(to.keys()).map(|path| (path.clone(), (from.get(path).cloned(), to.get(path).cloned())));
    sides.filter(|(_, (from, to))| from != to).collect()
}

/// `None` if a path is neither as the effect found it nor as it would leave it.
fn carry(files: &Files, effect: &Effect) -> Option<Files> {
    let mut files = files.clone();
    for (path, (from, to)) in effect {
        let now = files.remove(path);
        (now == *from || now == *to).then(|| files.extend(to.clone().map(|to| (path.clone(), to))))?;
    }
    Some(files)
}

impl Model {
    /// Makes the files `target`, flips `turns`, and returns what it did.
    fn commit(&mut self, target: Files, turns: Vec<usize>, alone: bool) -> Deed {
        let effect = between(&std::mem::replace(&mut self.files, target), &self.files);
        self.clock += 1;
        for &index in &turns {
            let turn = &mut self.turns[index];
            turn.applied = !turn.applied;
            if alone {
                turn.effect = (if turn.applied { effect.clone() } else { inverse(&effect) }, self.clock);
            }
        }
        Deed { effect, turns, alone }
    }

    fn push(&mut self, thread: usize, deed: Deed) {
        let stack = &mut self.stacks[thread];
        stack.cells.truncate(stack.cursor);
        stack.cells.push(deed);
        stack.cursor += 1;
    }

    /// Undo or redo; returns the exit status.
    fn step(&mut self, thread: usize, back: bool) -> i32 {
        let stack = &self.stacks[thread];
        let Some(at) = stack.cursor.checked_sub(usize::from(back)).filter(|&at| at < stack.cells.len()) else {
            return 0;
        };
        let Deed { effect, turns, alone } = stack.cells[at].clone();
        let Some(target) = carry(&self.files, &inverse(&effect)) else { return 3 };
        self.stacks[thread].cells[at] = self.commit(target, turns, alone);
        self.stacks[thread].cursor = at + usize::from(!back);
        0
    }

    fn flip(&mut self, index: usize, applied: bool) -> i32 {
        let turn = &self.turns[index];
        let (thread, effect) = (turn.thread, if applied { turn.effect.0.clone() } else { inverse(&turn.effect.0) });
        if turn.applied != applied {
            let Some(target) = carry(&self.files, &effect) else { return 3 };
            let deed = self.commit(target, vec![index], true);
            self.push(thread, deed);
        }
        0
    }

    /// The turns that a rewind takes back, and the files if taking them back one by one works.
    fn rewound(&self, first: usize) -> (Vec<usize>, Option<Files>) {
        let is_taken =
            |index: &usize| self.turns[*index].applied && self.turns[*index].thread == self.turns[first].thread;
        let mut turns: Vec<_> = (first..self.turns.len()).filter(is_taken).collect();
        turns.sort_by_key(|&index| std::cmp::Reverse(self.turns[index].effect.1));
        let target = turns
            .iter()
            .try_fold(self.files.clone(), |files, &index| carry(&files, &inverse(&self.turns[index].effect.0)));
        (turns, target)
    }
}

/// Changes one to three files, and returns the script that does the same.
fn mutate(files: &mut Files, random: &mut Rng, author: &str) -> String {
    let mut script = String::new();
    let count = random.usize(1..4);
    for name in random.choose_multiple(["a", "b", "c", "d", "e"], count) {
        if files.remove(name).is_none() || random.u8(..4) > 0 {
            files.insert(name.into(), format!("{author} {name}"));
        }
        script += &files.get(name).map_or(format!("rm {name}\n"), |text| format!("printf '{text}' > {name}\n"));
    }
    script
}

fn files_of(world: &World) -> Files {
    world
        .picture()
        .into_iter()
        .map(|(path, (_, content))| (path.display().to_string(), String::from_utf8(content).unwrap()))
        .collect()
}

/// Returns the project at the end, and what each turn changed.
fn play(seed: u64, workspace: &str) -> (Picture, Vec<String>) {
    let (world, mut model, random) = (World::new(""), Model::default(), &mut Rng::with_seed(seed));
    for step in 0..150 {
        let thread = usize::from(random.u8(..4) == 0);
        let index = model.turns.len().saturating_sub(1 + random.usize(..3));
        let verb = |status, words: String| drop(world.exits(status, &format!("{words} --yes --thread job{thread}")));
        match random.u8(..20) {
            choice if choice < 5 || model.turns.is_empty() => {
                let mut target = model.files.clone();
                world.turn_with(
                    0,
                    &format!("--yes --thread job{thread} --workspace {workspace}"),
                    &mutate(&mut target, random, &format!("turn {step}")),
                );
                model.turns.push(Turn { thread, effect: Default::default(), applied: false });
                let deed = model.commit(target, vec![model.turns.len() - 1], true);
                model.push(thread, deed);
            }
            5 => drop(world.sh(&mutate(&mut model.files, random, &format!("person {step}")))),
            6..=9 => verb(model.step(thread, true), "undo".into()),
            10 | 11 => verb(model.step(thread, false), "redo".into()),
            12 | 13 => verb(model.flip(index, false), format!("revert t{}", index + 1)),
            14 => verb(model.flip(index, true), format!("reapply t{}", index + 1)),
            15 | 16 => match model.rewound(index) {
                (turns, Some(target)) => {
                    verb(0, format!("rewind t{}", index + 1));
                    if !turns.is_empty() {
                        let deed = model.commit(target, turns, false);
                        model.push(model.turns[index].thread, deed);
                    }
                }
                // Folding can get past what blocks single steps, but only by leaving that path alone.
                (_, None) => {
                    let plan = world
                        .command(binary())
                        .args(["--json", "plan", "rewind", &format!("t{}", index + 1)])
                        .output()
                        .unwrap();
                    let plan: serde_json::Value = serde_json::from_slice(&plan.stdout).unwrap();
                    let is_persons = |path: &str| model.files.get(path).is_some_and(|text| text.starts_with("person"));
                    assert!(
                        !listed(&plan["actions"], "path").split(' ').any(is_persons),
                        "seed {seed}, step {step}: {plan}"
                    );
                }
            },
            17 if !model.snapshots.is_empty() => {
                let chosen = random.usize(..model.snapshots.len());
                verb(0, format!("restore s{}", chosen + 1));
                if model.snapshots[chosen] != model.files {
                    let deed = model.commit(model.snapshots[chosen].clone(), Vec::new(), false);
                    model.push(thread, deed);
                }
            }
            17 | 18 => {
                world.json("snapshot");
                model.snapshots.push(model.files.clone());
            }
            _ => kill(world.daemon()),
        }
        assert_eq!(files_of(&world), model.files, "seed {seed}, step {step}");
        let states: Vec<_> =
            model.turns.iter().rev().map(|turn| if turn.applied { "applied" } else { "reverted" }).collect();
        assert_eq!(listed(&world.json("log")["turns"], "state"), states.join(" "), "seed {seed}, step {step}");
    }
    (world.picture(), world.json("log")["turns"].as_array().unwrap().iter().map(changes).collect())
}

#[test]
fn the_project_and_its_turns_follow_the_model_in_both_workspaces() {
    for seed in 1..=3 {
        assert_eq!(play(seed, "fuse"), play(seed, "copy"), "seed {seed}");
    }
}
