//! Version control as people set it up: filters, other layouts and formats, other tools, and git that fails.

mod branches;
mod discards;
mod failures;
mod git;
mod git_hooks;
mod ignoring;
mod layouts;
mod other_tools;
mod sensitive;
mod slow_git;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::*;

/// The codes of a document's warnings, each followed by its paths.
fn warnings(document: &Value) -> String {
    let describe = |warning: &Value| {
        let paths = warning.get("paths").map(|paths| listed(paths, "")).unwrap_or_default();
        format!("{} {paths}", warning["code"].as_str().unwrap()).trim().to_owned()
    };
    document["warnings"].as_array().into_iter().flatten().map(describe).collect::<Vec<_>>().join(", ")
}

/// Puts a shell script first on the world's `PATH` as `git`. In it, `$real` is the git that was there before.
pub fn replace_git(world: &mut World, script: &str) {
    let real = world.sh("command -v git");
    let dir = PathBuf::from(world.sh("mktemp -d ~/bin.XXXX").trim());
    let program = dir.join("git");
    std::fs::write(world.home.join("git-script"), format!("#!/bin/sh\nreal={real}{script}\n")).unwrap();
    // A file that this process has had open for writing may still be open in another test's child, and cannot be run.
    world.sh(&format!("install ~/git-script {}", program.display()));
    let path = format!("{}:{}", dir.display(), world.env["PATH"].display());
    world.env.insert("PATH", PathBuf::from(path));
}

/// As [`World::with_git`], with refs in the reftable format.
pub fn with_reftable(setup: &str) -> World {
    let mut world = World::new(setup);
    if !world.sh("git init -h 2>&1 || true").contains("--ref-format") {
        // scripts/setup provides this git. Its own directory may be closed to the user who runs the tests.
        replace_git(&mut world, "GIT_CONFIG_NOSYSTEM=1 GIT_TEMPLATE_DIR= exec newer-git \"$@\"");
        world.env.insert("GIT_CONFIG_NOSYSTEM", "1".into());
    }
    world.sh("git init -qb main --ref-format=reftable; git add -A; git commit -qm start");
    world
}

/// Runs a turn that is held, rejects it, and returns its reasons.
fn held_for(world: &World, script: &str) -> String {
    let turn = world.turn_with(3, "", script);
    world.json(&format!("reject {}", id(&turn)));
    reasons(&turn)
}
