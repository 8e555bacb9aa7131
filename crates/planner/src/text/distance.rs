//! Finds out, in linear time, whether two long lists of lines are close enough to be diffed exactly.

use gix_imara_diff::{InternedInput, Token};

/// The most insertions and removals, counting only lines that occur in both versions.
const MOST_EDITS: usize = 4096;
/// The most comparisons for each line. Text that repeats itself makes the search compare a line many times.
const COMPARISONS_PER_LINE: usize = 32;

/// Whether an exact diff of `input` is quick. The time of such a diff grows with the number of lines times the number
/// of edits, and it first sets aside the lines that only one version has, so those cost nothing.
pub fn has_few_edits<T>(input: &InternedInput<T>) -> bool {
    let kinds = input.interner.num_tokens() as usize;
    let old = also_in(&input.before, &input.after, kinds);
    let new = also_in(&input.after, &input.before, kinds);
    is_within_reach(&old, &new)
}

/// The lines of `own` that occur anywhere in `other`.
fn also_in(own: &[Token], other: &[Token], kinds: usize) -> Vec<u32> {
    let mut occurs = vec![false; kinds];
    for token in other {
        occurs[token.0 as usize] = true;
    }
    own.iter().map(|token| token.0).filter(|&token| occurs[token as usize]).collect()
}

/// The greedy search of Myers' "An O(ND) Difference Algorithm", which here only counts the edits, and gives up at
/// either limit.
fn is_within_reach(old: &[u32], new: &[u32]) -> bool {
    let mut comparisons_left = COMPARISONS_PER_LINE * (old.len() + new.len());
    // For each diagonal, how many lines of `old` the best path on it has passed. A removal leads to the next diagonal
    // and an insertion to the previous one. The search starts on the one in the middle.
    let middle = MOST_EDITS + 1;
    let mut furthest = vec![0; 2 * middle + 1];
    for edits in 0..=MOST_EDITS {
        let (first, last) = (middle - edits, middle + edits);
        for diagonal in (first..=last).step_by(2) {
            let inserts = diagonal == first || (diagonal != last && furthest[diagonal - 1] < furthest[diagonal + 1]);
            let in_old = if inserts { furthest[diagonal + 1] } else { furthest[diagonal - 1] + 1 };
            let in_new = in_old + middle - diagonal;
            let (old_rest, new_rest) = (old.get(in_old..).unwrap_or_default(), new.get(in_new..).unwrap_or_default());
            let equal = old_rest.iter().zip(new_rest).take_while(|(a, b)| a == b).count();
            if equal == old_rest.len() && equal == new_rest.len() {
                return true;
            }
            if equal > comparisons_left {
                return false;
            }
            comparisons_left -= equal;
            furthest[diagonal] = in_old + equal;
        }
    }
    false
}
