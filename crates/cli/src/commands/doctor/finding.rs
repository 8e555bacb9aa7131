//! The result of one of `doctor`'s tests.

/// The error says what is wrong and how to fix it.
pub type Finding = Result<(), String>;

pub fn fail_if(is_wrong: bool, fix: impl Into<String>) -> Finding {
    if is_wrong { Err(fix.into()) } else { Ok(()) }
}
