//! The devcontainer feature and the CI recipe in `examples`.

use std::path::{Path, PathBuf};

use crate::support::*;

/// A world that cannot make namespaces, with the feature's folder at `~/feature`, a tarball in it, and the recipe at
/// `~/run-turn`.
fn container(setup: &str) -> World {
    let world = World::with_git(setup).contained();
    std::fs::create_dir(world.home.join("feature")).unwrap();
    let install = include_str!("../../examples/devcontainer/neuron-store/install.sh");
    std::fs::write(world.home.join("feature/install.sh"), install).unwrap();
    std::fs::write(world.home.join("run-turn"), include_str!("../../examples/ci/run-turn")).unwrap();
    world.sh("cd; mkdir -p packed/bin; ln -s $NS packed/bin/neuron-store; tar -czf feature/neuron-store.tar.gz packed");
    world
}

/// Installs the feature below the world's directory, and sets the variables that its description names.
fn install(world: &mut World) {
    let root = world.base.join("root");
    world.sh(&format!("DESTDIR={} sh ~/feature/install.sh", root.display()));
    let description = include_str!("../../examples/devcontainer/neuron-store/devcontainer-feature.json");
    let description: serde_json::Value = serde_json::from_str(description).unwrap();
    let store = Path::new(description["containerEnv"]["NEURON_STORE_HOME"].as_str().unwrap());
    assert!(store.starts_with(description["mounts"][0]["target"].as_str().unwrap()), "the store outlives a rebuild");
    world.env.insert("NEURON_STORE_HOME", root.join(store.strip_prefix("/").unwrap()));
    let path = format!("{}/usr/local/bin:{}", root.display(), world.env["PATH"].display());
    world.env.insert("PATH", PathBuf::from(path));
}

#[test]
fn the_feature_installs_only_the_tarball_that_was_meant() {
    let world = container("echo 0 > a");
    let refusal = |options: &str| world.sh(&format!("! {options} DESTDIR=~/root sh ~/feature/install.sh 2>&1"));
    assert!(refusal("TARBALL=other.tar.gz").contains("other.tar.gz is not in the feature's folder"));
    assert!(refusal("TARBALL=https://localhost:1/a.tar.gz").contains("set the option sha256"));
    assert!(refusal(&format!("SHA256={}", "0".repeat(64))).contains("checksum is not"));
    assert!(!world.home.join("root").exists());
    world.sh("cd ~/feature; SHA256=$(sha256sum < neuron-store.tar.gz | cut -c-64) DESTDIR=~/root sh install.sh");
    assert!(world.home.join("root/usr/local/bin/neuron-store").exists());
}

#[test]
fn a_jobs_work_comes_home_even_if_its_command_fails() {
    let mut job = container("echo 0 > a");
    install(&mut job);
    let home = World::new(&format!("git clone -q {} .", job.project.display()));
    let file = job.base.join("work.turn");
    let run = |script: &str| job.sh(&format!("bash ~/run-turn {} sh -c '{script}' >&2 || echo $?", file.display()));

    assert_eq!((run("true"), file.exists()), (String::new(), false));
    assert_eq!(run("echo 1 > a; git commit -qam job; echo 2 > b; exit 7"), "7\n");
    assert_eq!(job.sh("git status --short; git log --format=%s"), "start\n");
    home.json(&format!("import {}", file.display()));
    home.json("accept");
    assert_eq!(home.sh("cat a b; git log --format=%s"), "1\n2\njob\nstart\n");
}
