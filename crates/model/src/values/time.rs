//! Points in time.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

const NANOS: i64 = 1_000_000_000;

/// Nanoseconds since 1970. Times outside the years 1678 to 2262 are clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn new(seconds: i64, nanos: i64) -> Self {
        Self(seconds.saturating_mul(NANOS).saturating_add(nanos))
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(i64::MAX)))
    }

    /// Whether the time has no fraction of a second. That is true of every time from a filesystem that keeps only
    /// seconds, and of almost no other.
    pub fn is_whole_second(self) -> bool {
        self.0 % NANOS == 0
    }

    pub fn from_text(rfc3339: &str) -> Option<Self> {
        rfc3339.parse::<jiff::Timestamp>().ok().map(|time| Self::new(time.as_second(), time.subsec_nanosecond().into()))
    }

    /// The time in RFC 3339, in UTC, to the millisecond. Such texts sort as the times do.
    pub fn to_text(self) -> String {
        format!("{:.3}", jiff::Timestamp::from_nanosecond(self.0.into()).unwrap_or_default())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(since) => Self(0).plus(since),
            Err(before) => Self(-Self(0).plus(before.duration()).0),
        }
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        let distance = Duration::from_nanos(time.0.unsigned_abs());
        if time.0 < 0 { Self::UNIX_EPOCH - distance } else { Self::UNIX_EPOCH + distance }
    }
}
