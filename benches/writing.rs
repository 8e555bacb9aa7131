//! Writing in a view and in a copy.

use std::fs::File;
use std::io::Write;

use crate::bench::{Bench, COPY, seconds, time};
use crate::report::Report;

pub fn small_files(bench: &Bench, report: &mut Report) {
    bench.warm_up();
    bench.sh("find arch drivers -type f -size -9k | LC_ALL=C sort | head -n 18000 | tar -cf ../small.tar -T -");
    // Content that the store already has would be cheaper to capture.
    bench.sh("cd ..; mkdir fresh; cd fresh; tar -xf ../small.tar; find . -type f -exec sed -i '1i /* new */' {} +");
    bench.sh("cd ..; tar -C fresh -cf small.tar .; rm -r fresh");
    let untar = format!("mkdir new && tar -C new -xf {}/small.tar", bench.home.display());
    let steps = [&untar, "rm -r new"];
    bench.turn_in(COPY, "true");
    bench.sh("sync");
    let sample = |_| {
        let [view, copy] = ["main", COPY].map(|thread| (bench.sh("sync"), bench.steps_in_turn(thread, steps)).1);
        bench.sh("sync");
        [view, copy, bench.steps(".", steps), bench.steps_in_overlay(steps)]
    };
    let samples: Vec<_> = (0..bench.runs).map(sample).collect();
    for (step, work) in ["Untar 18,000 small files", "`rm -r` them"].into_iter().enumerate() {
        report.compare_both(work, "native", samples.iter().map(|all| [0, 1, 2].map(|at| all[at][step])), [2.0, 2.0]);
        report
            .compare(work, "s", "fuse-overlayfs", samples.iter().map(|all| (all[0][step], all[3][step])))
            .at_most(1.0 / 3.0);
    }
    let whole = time(|| _ = bench.steps_in_turn("main", [&untar]));
    bench.ours(&["reject", bench.ours(&["status"])["pending"][0]["id"].as_str().unwrap()]);
    report.compare(
        "A whole turn that untars them, captured and held",
        "s",
        "native untar",
        [(whole, samples[0][2][0])],
    );
    // Content that the store has now would be cheaper to capture in the next run.
    bench.stop_daemon();
    bench.sh("rm -rf ../store");
}

pub fn large_files(_: &Bench, report: &mut Report) {
    let bench = Bench::of("large", "", 3, |bench| {
        bench.sh("echo /out > .gitignore");
        let (mut random, mut piece) = (fastrand::Rng::with_seed(1), vec![0; 1 << 20]);
        let mut file = File::create(bench.tree.join("data")).unwrap();
        for _ in 0..1024 {
            random.fill(&mut piece);
            file.write_all(&piece).unwrap();
        }
    });
    bench.forget();
    bench.ours(&["run", "--", "true"]);

    let steps = ["dd if=/dev/zero of=out bs=1M count=2048 status=none", "dd if=out bs=1M status=none", "rm out"];
    let samples = (0..5).map(|_| {
        let write_and_read = |[write, read, _]: [f64; 3]| (bench.sh("sync"), write + read).1;
        let [view, copy] = ["main", COPY].map(|thread| write_and_read(bench.steps_in_turn(thread, steps)));
        [view, copy, write_and_read(bench.steps(".", steps))]
    });
    bench.turn_in(COPY, "true");
    bench.sh("sync");
    report.compare_both("Write, then read, a 2 GiB file", "native", samples, [1.5, 1.5]);

    let (mut stored, mut times) = (Vec::new(), Vec::new());
    for run in 1..=bench.runs {
        let change =
            |file| format!("dd if=/dev/urandom of={file} bs=4k count=1 seek={} conv=notrunc status=none", run * 70_001);
        bench.sh("cp data ../copy; sync");
        let before = bench.mebibytes("store/packs") + bench.mebibytes("store/views");
        times.push((bench.steps_in_turn("main", [&change("data")])[0], bench.steps(".", [&change("../copy")])[0]));
        stored.push(bench.mebibytes("store/packs") + bench.mebibytes("store/views") - before);
        bench.ours(&["reject", bench.ours(&["status"])["pending"][0]["id"].as_str().unwrap()]);
    }
    bench.sh("rm ../copy");
    report.compare("Change 4 KiB in a 1 GiB file", "s", "native", times);
    report.alone("… stored", "MiB", stored).at_most(1.0);
}

/// The view copies an ignored file before the first write to it. Meanwhile another program makes and removes a file.
pub fn append(_: &Bench, report: &mut Report) {
    let bench = Bench::of("append", "", 3, |bench| drop(bench.sh("echo /log > .gitignore; yes | head -c 5G > log")));
    let append = "echo more >> log";
    let samples: Vec<_> = (0..bench.runs)
        .map(|_| {
            bench.forget();
            let other = "for n in $(seq 50); do touch other; rm other; done";
            let script = format!("now() {{ date +%s%N; }}; now; {other}; now; {append} & {other}; now; wait; now");
            let mut command = bench.command(env!("CARGO_BIN_EXE_neuron-store"));
            command.args(["run", "--", "sh", "-ec", &script]);
            let [start, quiet, busy, end] = seconds(&Bench::output(command));
            ((end - quiet, bench.steps(".", [append])[0]), (busy - quiet, quiet - start))
        })
        .collect();
    let copying = time(|| drop(bench.turn_in(COPY, "true")));
    let in_copy =
        (0..bench.runs).map(|_| (bench.steps_in_turn(COPY, [append])[0], bench.steps(".", ["echo more >> ../log"])[0]));
    let in_copy: Vec<_> = in_copy.collect();
    bench.forget();
    let (appending, other): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
    report.compare("The first append to a 5 GiB ignored file", "s", "native", appending).at_most(1.5);
    report.compare("Appending to it, in a copy", "s", "native", in_copy).at_most(1.5);
    report.alone("… whose first turn copies it", "s", [copying]);
    report.compare("Making and removing 50 files meanwhile", "s", "the same in a quiet view", other);
}
