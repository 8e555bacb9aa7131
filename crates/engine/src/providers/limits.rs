//! Recognises a provider that has stopped at a limit on its usage, or for want of an approval.
//!
//! Agents have no exit status for either, so the end of their output is searched.

/// How much of the end of the output is searched.
pub const SEARCHED_BYTES: usize = 2 << 10;

/// In lower case.
const PHRASES: [&str; 13] = [
    "usage limit",
    "hit your limit",
    "limit reached",
    "rate limit exceeded",
    "rate_limit_error",
    "quota exceeded",
    "exceeded your current quota",
    "insufficient_quota",
    "resource_exhausted",
    "credit balance is too low",
    "requires approval",
    "approval required",
    "approval limit",
];

/// The phrase in `output` that tells of a limit, if there is one.
pub fn limit_named_in(output: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(output).to_lowercase();
    PHRASES.into_iter().find(|phrase| text.contains(phrase))
}
