//! Revisions that are times. They are fixed here, where the person's clock and time zone are.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use neuron_model::api::{ApiError, ErrorCode};

use crate::Answer;

/// Turns `@10m` or `@2026-03-01T09:00` into `@` and an exact time. Any other revision passes unchanged.
pub fn pin_down(rev: String) -> Answer<String> {
    let Some(text) = rev.strip_prefix('@') else { return Ok(rev) };
    let ago = || {
        Some(
            Timestamp::now()
                .to_zoned_datetime(TimeZone::system())
                .checked_sub(text.parse::<Span>().ok()?.abs())
                .ok()?
                .timestamp(),
        )
    };
    let local = || TimeZone::system().to_ambiguous_timestamp(text.parse().ok()?).compatible().ok();
    let time = text.parse::<Timestamp>().ok().or_else(ago).or_else(local);
    let refusal = || {
        ApiError::new(ErrorCode::Usage, format!("'{rev}' is not a time"))
            .hint("try @10m, @2h30m, @3d or @2026-03-01T09:00")
    };
    time.map(|time| format!("@{time}")).ok_or_else(refusal)
}
