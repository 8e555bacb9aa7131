//! One type per kind of id. Text forms exist only for JSON and the terminal.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::values::bytes::{Bytes, printable};

/// The error for text that is not the kind of id or name that was expected.
#[derive(Debug, thiserror::Error)]
#[error("'{text}' is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    pub(crate) fn new(text: &str, expected: &'static str) -> Self {
        Self { text: printable(text.as_bytes()), expected }
    }
}

macro_rules! text_schema {
    ($name:ident, $pattern:expr) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "pattern": $pattern })
            }
        }
    };
}

macro_rules! hash_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; 32]);

        text_schema!($name, "^[0-9a-f]{64}$");

        impl $name {
            pub fn of(bytes: &[u8]) -> Self {
                Self(blake3::hash(bytes).into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&blake3::Hash::from(self.0).to_hex())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{self:.12}")
            }
        }

        impl FromStr for $name {
            type Err = ParseError;
            fn from_str(text: &str) -> Result<Self, ParseError> {
                blake3::Hash::from_hex(text).map(|hash| Self(hash.into())).map_err(|_| ParseError::new(text, "a hash"))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_bytes(&self.0) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return String::deserialize(deserializer)?.parse().map_err(de::Error::custom);
                }
                Bytes::deserialize(deserializer)?[..].try_into().map(Self).map_err(de::Error::custom)
            }
        }
    };
}

macro_rules! counted_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        text_schema!($name, concat!("^", $prefix, "[0-9]+$"));

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}{}", $prefix, self.0))
            }
        }

        impl FromStr for $name {
            type Err = ParseError;
            fn from_str(text: &str) -> Result<Self, ParseError> {
                let digits = text.strip_prefix($prefix).filter(|rest| rest.bytes().all(|b| b.is_ascii_digit()));
                digits.and_then(|digits| digits.parse().ok()).map(Self).ok_or_else(|| ParseError::new(text, $expected))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_u64(self.0) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return String::deserialize(deserializer)?.parse().map_err(de::Error::custom);
                }
                u64::deserialize(deserializer).map(Self)
            }
        }
    };
}

hash_id!(
    /// The BLAKE3 hash of a file's content.
    BlobId
);
hash_id!(
    /// The BLAKE3 hash of an encoded directory listing. A project's root tree is called a manifest.
    TreeId
);
hash_id!(
    /// The hash of everything a plan would do and assumes.
    PlanId
);
counted_id!(
    /// A project's number. It counts up per store.
    #[derive(Default)]
    ProjectId, 'p', "a project id"
);
counted_id!(
    /// A turn's number. It counts up per project.
    #[derive(Default)]
    TurnId, 't', "a turn id such as t1"
);
counted_id!(
    /// An operation's number. It counts up per project.
    #[derive(Default)]
    OpId, 'o', "an operation id such as o1"
);
counted_id!(
    /// A snapshot's number. It counts up per project.
    #[derive(Default)]
    SnapshotId, 's', "a snapshot id such as s1"
);

counted_id!(
    /// A message's number. It counts up per project.
    MessageId, 'm', "a message id such as m1"
);
counted_id!(
    /// A branch's number. It counts up per thread.
    BranchId, 'b', "a branch id such as b1"
);

impl Default for BranchId {
    /// The branch that every thread starts on.
    fn default() -> Self {
        Self(1)
    }
}

/// The name of a line of turns. It is never used as a file name, so any visible text will do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ThreadName(String);

impl ThreadName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for ThreadName {
    fn default() -> Self {
        Self("main".into())
    }
}

impl TryFrom<String> for ThreadName {
    type Error = ParseError;
    fn try_from(text: String) -> Result<Self, ParseError> {
        if (1..=255).contains(&text.len()) && !text.chars().any(char::is_control) {
            Ok(Self(text))
        } else {
            Err(ParseError::new(&text, "a thread name (1 to 255 bytes, no control characters)"))
        }
    }
}

impl FromStr for ThreadName {
    type Err = ParseError;
    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for ThreadName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(self.0.as_bytes()))
    }
}
