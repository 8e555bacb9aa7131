//! The index of paths gives what reading the whole history gives.

use std::fs;

use neuron_journal::Agenda;
use neuron_model::api::*;
use neuron_model::{OpId, ProjectId, TurnId};
use neuron_store_db::Batch;
use serde_json::{Value, json};

use crate::support::*;

const FILES: [&str; 3] = ["a", "d/b", "d/e/c"];

fn logs(world: &World) -> Vec<Value> {
    FILES.iter().chain(&["d"]).map(|path| world.call::<Log>(json!({ "path": path }))).collect()
}

/// The same, from a store that counts every record as one from before the index.
fn logs_without_index(world: &World) -> Vec<Value> {
    let (store, project) = (world.engine.store(), ProjectId(1));
    let put = |agenda: &Agenda| {
        let mut batch = Batch::default();
        batch.put(project, "", agenda);
        store.commit_lazily(batch).unwrap();
    };
    let agenda: Agenda = store.get(project, "").unwrap().unwrap();
    put(&Agenda { indexed_from: Some((TurnId(200), OpId(200))), ..agenda.clone() });
    let found = logs(world);
    put(&agenda);
    found
}

#[test]
fn the_log_of_a_path_is_the_same_with_and_without_the_index() {
    for seed in 1..=3 {
        let (world, random) = (World::new("0"), &mut fastrand::Rng::with_seed(seed));
        for step in 0..60 {
            // Contents come back often, which is what could make a version go unnoticed.
            let (file, content) = (FILES[random.usize(..3)], ["0", "1", "2"][random.usize(..3)]);
            match random.u8(..12) {
                _ if step == 0 => drop(world.turn(&[])),
                0..=2 => drop(world.turn(&[(file, content)])),
                3 | 4 => drop(world.turn(&[])),
                5..=7 => {
                    fs::create_dir_all(world.project.join("d/e")).unwrap();
                    world.save(file, content);
                }
                8 => drop(fs::remove_dir_all(world.project.join("d"))),
                9 => drop(world.perform("undo")),
                10 => drop(world.call::<TakeSnapshot>(json!({ "message": "" }))),
                _ => {
                    let pinned = json!({ "id": format!("t{}", random.usize(1..10)), "pinned": true });
                    let _ = world.attempt::<Pin>(pinned);
                    let rules =
                        json!({ "keep_days": 0, "keep_last": random.u8(2..9), "scratch_days": 9, "max_size": null });
                    let request = serde_json::from_value::<Collect>(json!({ "retention": rules, "dry_run": false }));
                    world.engine.call(request.unwrap(), &world.client).unwrap();
                }
            }
            assert_eq!(logs(&world), logs_without_index(&world), "seed {seed}, step {step}");
        }
    }
}
