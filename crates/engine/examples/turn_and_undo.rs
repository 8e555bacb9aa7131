//! Runs a turn and undoes it, with no daemon, mount or sandbox: `cargo run --example turn_and_undo`.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs;
use std::sync::Arc;

use neuron_copyfs::CopyBackend;
use neuron_engine::{Context, Engine, Options};
use neuron_model::ThreadName;
use neuron_model::api::{Begin, End, Perform, Place, PlanRequest};
use neuron_model::lifecycle::PublishMode;
use neuron_store_db::Store;

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let project = dir.path().join("project");
    fs::create_dir(&project)?;
    let file = project.join("greeting");
    fs::write(&file, "Helo\n")?;

    let store = Arc::new(Store::open(&dir.path().join("store"))?);
    let engine = Engine::start(Options::new(store.clone(), Arc::new(CopyBackend::new(store))))?;
    let context = Context::new(engine.connect());
    let (place, thread) = (Place { cwd: project.as_path().into(), home: None }, ThreadName::default());

    // The turn writes in its own workspace, and the project is untouched until the turn ends.
    let workspace = engine.call(Begin::new(place.clone(), thread.clone(), "Fix the typo".into()), &context)?;
    fs::write(workspace.view.as_path().join("greeting"), "Hello\n")?;
    let end = End {
        place: place.clone(),
        turn: workspace.turn.id,
        exit_code: Some(0),
        policy: Some(PublishMode::Auto),
        include: Vec::new(),
    };
    let turn = engine.call(end, &context)?;
    print!("After {}: {}", turn.id, fs::read_to_string(&file)?);
    assert_eq!(fs::read_to_string(&file)?, "Hello\n");

    engine.call(Perform { place, wish: PlanRequest::Undo { thread, merge: false } }, &context)?;
    print!("After undo: {}", fs::read_to_string(&file)?);
    assert_eq!(fs::read_to_string(&file)?, "Helo\n");

    engine.shut_down();
    Ok(())
}

#[test]
fn the_example_runs() {
    main().unwrap();
}
