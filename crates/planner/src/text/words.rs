//! Which words differ between two short texts.

use std::ops::Range;

use crate::text::lines::hunks;

/// The most bytes of two texts together that are compared by word.
const LONGEST: usize = 16 << 10;

/// Each run of letters and digits, and each other character by itself.
fn words(text: &str) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    text.as_bytes().chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect()
}

/// The ranges of bytes in `old` and in `new` that the other lacks. There are none if the two have so little in common that
/// marking those ranges would mark nearly everything.
pub fn changed_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    if old.len() + new.len() > LONGEST {
        return Default::default();
    }
    let sides = [words(old), words(new)];
    let mut changed: [Vec<Range<usize>>; 2] = Default::default();
    for hunk in hunks(&sides[0], &sides[1]).unwrap_or_default() {
        for ((side, range), found) in sides.iter().zip([hunk.before, hunk.after]).zip(&mut changed) {
            let offset = |word: u32| side[..word as usize].iter().map(|word| word.len()).sum();
            found.extend((!range.is_empty()).then(|| offset(range.start)..offset(range.end)));
        }
    }
    let common = old.trim_end().len().saturating_sub(changed[0].iter().map(Range::len).sum());
    if 4 * common < old.len().max(new.len()) { Default::default() } else { changed }
}

#[test]
fn changed_words_are_found_unless_nearly_all_are() {
    let [old, new] = changed_words("let größe = 1;\n", "let width = 1; // px\n");
    assert_eq!((old.len(), &old[0], new), (1, &(4..11), vec![4..9, 14..20]));
    assert_eq!(changed_words("tea\n", "coffee\n"), [Vec::<Range<usize>>::new(), Vec::new()]);
}
