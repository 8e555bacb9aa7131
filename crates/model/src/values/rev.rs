//! What a person can name on the command line.

use std::str::FromStr;

use crate::values::ids::{MessageId, OpId, ParseError, SnapshotId, TurnId};
use crate::values::time::Time;

/// The name of a stored tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rev {
    Snapshot(SnapshotId),
    Base(TurnId),
    Result(TurnId),
    /// The state before an operation. `Before`, `After` and `Rescued` hold only the operation's paths.
    Before(OpId),
    After(OpId),
    Rescued(OpId),
    /// The project as it was last known to be at that time. Written `@` and an RFC 3339 time.
    At(Time),
    /// A revision of a turn's proposal, written `t1.r2`. The first is its result.
    Revision(TurnId, usize),
}

impl FromStr for Rev {
    type Err = ParseError;
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let rev = match text.split_once('.') {
            _ if text.starts_with('@') => Time::from_text(&text[1..]).map(Self::At),
            None => text.parse().ok().map(Self::Snapshot),
            Some((id, "base")) => id.parse().ok().map(Self::Base),
            Some((id, "result")) => id.parse().ok().map(Self::Result),
            Some((id, "before")) => id.parse().ok().map(Self::Before),
            Some((id, "after")) => id.parse().ok().map(Self::After),
            Some((id, "rescued")) => id.parse().ok().map(Self::Rescued),
            Some((id, suffix)) => {
                let digits = suffix.strip_prefix('r').filter(|digits| digits.bytes().all(|b| b.is_ascii_digit()));
                id.parse()
                    .ok()
                    .zip(digits.and_then(|digits| digits.parse().ok()))
                    .map(|(id, number)| Self::Revision(id, number))
            }
        };
        rev.ok_or_else(|| {
            ParseError::new(text, "a revision (s1, t1.base, t1.result, t1.r2, o1.before, o1.after, o1.rescued, @10m)")
        })
    }
}

/// A record in a project's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Id {
    Turn(TurnId),
    Operation(OpId),
    Snapshot(SnapshotId),
    Message(MessageId),
    /// The first bytes of a plan's hash: at least four, at most all.
    Plan(Vec<u8>),
}

impl FromStr for Id {
    type Err = ParseError;
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let plan = || {
            let is_hex = (8..=64).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_hexdigit());
            let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
            is_hex.then(|| (0..text.len()).step_by(2).map(byte).collect::<Option<_>>()).flatten().map(Self::Plan)
        };
        (text.parse().ok().map(Self::Turn))
            .or_else(|| text.parse().ok().map(Self::Operation))
            .or_else(|| text.parse().ok().map(Self::Snapshot))
            .or_else(|| text.parse().ok().map(Self::Message))
            .or_else(plan)
            .ok_or_else(|| {
                ParseError::new(text, "the id of a turn (t1), operation (o1), snapshot (s1), message (m1) or plan")
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_or_are_refused() {
        assert_eq!("t12.base".parse::<Rev>().unwrap(), Rev::Base(TurnId(12)));
        assert_eq!("00ff10ab".parse::<Id>().unwrap(), Id::Plan(vec![0, 0xff, 0x10, 0xab]));
        for bad in ["", "t", "t+1", "t1.", "o1.base", "t99999999999999999999", "00ff", "é0ff10ab0", "s1.result"] {
            assert!(bad.parse::<Rev>().is_err() && bad.parse::<Id>().is_err(), "{bad}");
        }
    }
}
