//! Runs the target that $FUZZ_TARGET names, after writing its seeds to $FUZZ_SEEDS.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());

fn write_seeds() {
    let dir = std::path::PathBuf::from(std::env::var_os("FUZZ_SEEDS").unwrap());
    for (number, seed) in neuron_fuzz::seeds(&TARGET).iter().enumerate() {
        std::fs::write(dir.join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    neuron_fuzz::run(&TARGET, bytes);
});
