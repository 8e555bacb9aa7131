//! Errors and panics at each step of publishing a turn.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use neuron_apply::{Seam, Step};
use neuron_model::api::*;
use neuron_model::lifecycle::PublishMode;
use serde_json::json;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Failure {
    Error,
    /// A bug, after which the engine goes on serving.
    Panic,
}

/// Makes one step fail.
struct Countdown {
    steps_left: AtomicI64,
    failure: Failure,
}

impl Seam for Countdown {
    fn around(&self, step: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        match (step, self.failure) {
            (Step::Wait(_), _) => Ok(()),
            _ if self.steps_left.fetch_sub(1, SeqCst) != 0 => effect(),
            (_, Failure::Error) => Err(io::Error::other("an injected error")),
            // Unlike `panic!`, this prints nothing.
            (_, Failure::Panic) => resume_unwind(Box::new("an injected panic")),
        }
    }
}

#[test]
fn whichever_step_fails_a_turn_is_published_whole_or_kept_whole() {
    for failure in [Failure::Error, Failure::Panic] {
        let countdown = Arc::new(Countdown { steps_left: AtomicI64::new(-1), failure });
        let world = World::with_seam("0", countdown.clone());
        world.save("b", "0");
        let mut kept = 0;
        for step in 0.. {
            let (old, new) = (step.to_string(), (step + 1).to_string());
            let workspace = world.begin();
            world.write(&workspace, "a", &new);
            world.write(&workspace, "b", &new);
            countdown.steps_left.store(step, SeqCst);
            let _ = catch_unwind(AssertUnwindSafe(|| world.end(workspace.turn.id, Some(PublishMode::Auto))));
            let was_injected = countdown.steps_left.swap(-1, SeqCst) < 0;

            let id = workspace.turn.id.to_string();
            if let Some(operation) = world.call::<Status>(json!({}))["recovery"].get(0) {
                world.call::<Perform>(json!({ "wish": { "verb": "rollback", "operation": operation["id"] } }));
            }
            if world.show(&id)["state"] != "applied" {
                assert_eq!([world.read("a"), world.read("b")], [&*old, &*old], "{failure:?} at step {step}");
                world.perform("accept");
                kept += 1;
            }
            assert_eq!([world.read("a"), world.read("b")], [&*new, &*new], "{failure:?} at step {step}");
            assert_eq!(std::fs::read_dir(&world.project).unwrap().count(), 2, "{failure:?} at step {step}");
            if !was_injected {
                break;
            }
        }
        assert!(kept > 5, "only {kept} faults kept a turn from being published");
    }
}
