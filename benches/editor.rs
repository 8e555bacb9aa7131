//! How long a turn keeps Neovim from taking keys.

use crate::bench::Bench;
use crate::report::Report;

pub fn blocked(bench: &Bench, report: &mut Report) {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    for (how, work) in [("dirty", "merged with unsaved text"), ("clean", "saved")] {
        let printed = bench.sh(&format!(
            "rm -rf ../edited; mkdir -p ../edited/.git; cat kernel/sched/*.c | head -n 10000 > ../edited/long.c; cd ../edited
            export XDG_STATE_HOME=$PWD/../state NS='{}' HOW={how}
            nvim --clean --headless --cmd 'set runtimepath+={root}/clients/nvim' -S '{root}/benches/editor.lua'",
            env!("CARGO_BIN_EXE_neuron-store")
        ));
        let samples = printed.lines().filter_map(|line| line.split_once(' '));
        let samples: Vec<(f64, f64)> =
            samples.map(|(ours, peer)| (ours.parse().unwrap(), peer.parse().unwrap())).collect();
        let work = format!("Neovim's longest stall: 100 hunks in 10,000 lines, {work}");
        report.alone(&work, "s", samples.iter().map(|(ours, _)| *ours)).at_most(0.016);
        report.compare("… the same", "s", "`:edit` of the changed file", samples);
    }
}
