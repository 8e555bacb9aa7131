//! What people and programs rely on: output, settings, the API and installation.

mod api;
mod compatibility;
mod deciding;
mod installing;
mod output;
mod screens;
mod settings;

/// With UPDATE=1, writes a file of the repository and returns true.
fn update(path: &str, text: &str) -> bool {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    std::env::var_os("UPDATE").map(|_| std::fs::write(file, text).unwrap()).is_some()
}

fn top_level_commands(world: &crate::support::World) -> Vec<String> {
    let words = world.sh("NEURON_STORE_COMPLETE=fish $NS -- neuron-store '' | cut -f1");
    words.lines().filter(|word| !word.starts_with('-')).map(Into::into).collect()
}
