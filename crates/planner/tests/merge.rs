use std::fs;
use std::process::Command;

use fastrand::Rng;
use neuron_model::api::MergeRegion;
use neuron_planner::{merge_regions, merge_text};

/// Real text, with all its repeated braces and blank lines.
const TEXTS: [&str; 4] = [
    include_str!("../src/review/mod.rs"),
    include_str!("../src/plans/directories.rs"),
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

/// Merges edits at both ends of `base` with an edit in its middle.
fn assert_distant_edits_merge(base: &[String]) {
    let with = |edits: &[(usize, &str)]| {
        let mut lines: Vec<_> = base.iter().map(String::as_str).collect();
        for &(at, line) in edits {
            lines[at] = line;
        }
        lines.concat().into_bytes()
    };
    let (first, middle, last) = ((0, "first\n"), (base.len() / 2, "middle\n"), (base.len() - 1, "last\n"));
    assert!(merge_text(&with(&[]), &with(&[middle]), &with(&[first, last])) == Some(with(&[first, middle, last])));
}

#[test]
fn distant_edits_merge_in_a_long_file_whether_or_not_its_lines_repeat() {
    let mut random = Rng::with_seed(1);
    assert_distant_edits_merge(&(0..120_000).map(|number| format!("{number}\n")).collect::<Vec<_>>());
    assert_distant_edits_merge(&(0..300_000).map(|_| format!("{}\n", random.u8(..10))).collect::<Vec<_>>());
}

#[test]
fn a_long_file_merges_with_any_number_of_new_lines_and_with_a_moved_block() {
    let base: Vec<_> = (0..120_000).map(|number| format!("{number}\n")).collect();
    let mut theirs = base.clone();
    for line in theirs.iter_mut().step_by(4) {
        line.insert_str(0, "changed ");
    }
    theirs[..100_000].rotate_left(1000);
    let with_mine = |lines: &[String]| lines.concat().replace("\n60002\n", "\nmine\n").into_bytes();
    let merged = merge_text(base.concat().as_bytes(), &with_mine(&base), theirs.concat().as_bytes());
    assert!(merged == Some(with_mine(&theirs)));
}

#[test]
fn regions_hold_each_sides_exact_bytes() {
    let regions = merge_regions([b"a\nb\nc\nd\n=======", b"A\nb\nc\nd\nmine", b"a\nb\nC\nd\n=======\ntheirs"]);
    let conflict =
        MergeRegion::Conflict { base: "=======".into(), mine: "mine".into(), theirs: "=======\ntheirs".into() };
    assert_eq!(regions, Some(vec![MergeRegion::Merged { text: "A\nb\nC\nd\n".into() }, conflict]));
    assert_eq!(merge_regions([b"a\n", b"\0", b"b\n"]), None);
}
