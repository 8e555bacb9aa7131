//! What the encoder and the decoder share.

use std::fmt::{self, Display};

/// The first byte of an integer that does not fit in one. Each says how many bytes follow.
pub const TWO_BYTES: u8 = 251;
pub const FOUR_BYTES: u8 = 252;
pub const EIGHT_BYTES: u8 = 253;
pub const SIXTEEN_BYTES: u8 = 254;

#[derive(Debug)]
pub struct Error(Box<str>);

impl Error {
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string().into())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}
