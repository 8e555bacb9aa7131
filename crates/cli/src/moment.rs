//! REVs that are times. The command resolves them, because the daemon may not have the person's time zone.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use neuron_model::api::{ApiError, ErrorCode};

use crate::Answer;

/// Turns `@10m` or `@2026-03-01T09:00` into `@` and an exact time. Any other revision passes unchanged.
pub fn pin_down(rev: String) -> Answer<String> {
    let Some(text) = rev.strip_prefix('@') else { return Ok(rev) };
    match text.parse().ok().or_else(|| time_ago(text)).or_else(|| local_time(text)) {
        Some(time) => Ok(format!("@{time}")),
        None => Err(ApiError::new(ErrorCode::Usage, format!("'{rev}' is not a time"))
            .hint("try @10m, @2h30m, @3d or @2026-03-01T09:00")),
    }
}

fn time_ago(span: &str) -> Option<Timestamp> {
    let span = span.parse::<Span>().ok()?.abs();
    let now = Timestamp::now().to_zoned_datetime(TimeZone::system());
    Some(now.checked_sub(span).ok()?.timestamp())
}

fn local_time(text: &str) -> Option<Timestamp> {
    TimeZone::system().to_ambiguous_timestamp(text.parse().ok()?).compatible().ok()
}
