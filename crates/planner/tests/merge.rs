use std::fs;
use std::process::Command;

use fastrand::Rng;
use neuron_planner::merge_text;

/// Real text, with all its repeated braces and blank lines.
const TEXTS: [&str; 4] = [
    include_str!("../src/review.rs"),
    include_str!("../src/shape.rs"),
    include_str!("../src/patch/mod.rs"),
    include_str!("../../../Cargo.lock"),
];

/// Inserts, removes, rewrites, copies and moves lines.
fn edited(text: &[&str], random: &mut Rng) -> String {
    let mut lines: Vec<String> = text.iter().map(ToString::to_string).collect();
    for _ in 0..random.usize(1..5) {
        let (at, from) = (random.usize(..lines.len()), random.usize(..lines.len()));
        let span = from..(from + random.usize(1..5)).min(lines.len());
        let block: Vec<_> = match random.u8(..5) {
            0 => vec![format!("new {}\n", random.u16(..))],
            1 => lines.drain(span).take(0).collect(),
            2 => vec![format!("changed {}", lines.remove(at))],
            3 => lines[span].to_vec(),
            _ => lines.drain(span).collect(),
        };
        let at = at.min(lines.len());
        lines.splice(at..at, block);
    }
    lines.concat()
}

#[test]
fn merging_agrees_with_git() {
    let dir = tempfile::tempdir().unwrap();
    let (cases, mut both_clean, mut verdicts_differ) = (1500, 0, 0);
    for seed in 0..cases {
        let mut random = Rng::with_seed(seed);
        let base: Vec<_> = TEXTS[seed as usize % TEXTS.len()].split_inclusive('\n').take(300).collect();
        let sides = [edited(&base, &mut random), base.concat(), edited(&base, &mut random)];
        let names = ["ours", "base", "theirs"];
        names.iter().zip(&sides).for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
        let git = Command::new("git").current_dir(&dir).args(["merge-file", "-p"]).args(names).output().unwrap();
        match (merge_text(sides[1].as_bytes(), sides[0].as_bytes(), sides[2].as_bytes()), git.status.success()) {
            (Some(merged), true) => {
                assert!(merged == git.stdout, "seed {seed}");
                both_clean += 1;
            }
            (merged, clean) => verdicts_differ += u64::from(merged.is_some() != clean),
        }
    }
    assert!(both_clean > cases / 2 && verdicts_differ < cases / 100, "{both_clean} clean, {verdicts_differ} differ");
}

#[test]
fn every_byte_of_the_representation_is_kept() {
    let merge = |base: &str, ours: &str, theirs: &str| {
        merge_text(base.as_bytes(), ours.as_bytes(), theirs.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
    };
    assert_eq!(
        merge("\u{feff}a\r\nb\r\nc", "\u{feff}A\r\nb\r\nc", "\u{feff}a\r\nb\r\nC").unwrap(),
        "\u{feff}A\r\nb\r\nC"
    );
    assert_eq!(merge("a\nb\nc", "A\nb\nc", "a\nb\nc\n").unwrap(), "A\nb\nc\n");
    assert_eq!(merge("a\nb\nc\n", "a\nB\nc\n", "a\nB\nc\n").unwrap(), "a\nB\nc\n");
    assert_eq!(merge("a\rb\rc\n", "A\rb\rc\n", "a\rb\rC\n"), None, "a lone CR ends no line");
    assert_eq!(merge("a\nb\n", "A\nb\n", "a\nB\n"), None, "changes that touch conflict");
    assert_eq!(merge("", "one\n", "two\n"), None);
}

#[test]
fn input_too_tangled_to_diff_is_a_conflict_rather_than_a_wait() {
    let tangle = |seed| {
        let mut random = Rng::with_seed(seed);
        (0..1_000_000).flat_map(|_| [random.u8(b'a'..=b'b'), b'\n']).collect::<Vec<u8>>()
    };
    let base = tangle(1);
    let (early, late) = ([&b"first\n"[..], &base].concat(), [&base, &b"last\n"[..]].concat());
    assert_eq!(merge_text(&base, &tangle(2), &late), None);
    assert!(
        merge_text(&base, &early, &late).unwrap() == [&early, &b"last\n"[..]].concat(),
        "size alone is no obstacle"
    );
}
