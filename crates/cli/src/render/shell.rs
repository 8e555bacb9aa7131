//! Shows text as words of a shell command.

use std::ffi::OsString;

use neuron_model::printable;

/// Always uses single quotes, as a person would type them. The `shlex` crate switches between kinds of quotes within a
/// word, which turns `s/^a/b/` into `'s/''^a/b/'`, and a quoted command is stored as its turn's message.
fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// One word of a command that the person may paste. Bytes that a terminal must not get are written as `$'\x1b'`.
pub fn quoted(bytes: &[u8]) -> String {
    if !bytes.is_empty() && bytes.iter().all(|b| b.is_ascii_alphanumeric() || b"-_./+,@".contains(b)) {
        return printable(bytes);
    }
    match str::from_utf8(bytes) {
        Ok(text) if printable(bytes) == text => single_quoted(text),
        _ => format!("$'{}'", bytes.escape_ascii()),
    }
}

/// A command as a person might have typed it, for a turn's message. Control characters are left as they are.
pub fn command_line(command: &[OsString]) -> String {
    let words = command.iter().map(|word| {
        let word = word.to_string_lossy();
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c));
        if is_plain { word.into_owned() } else { single_quoted(&word) }
    });
    words.collect::<Vec<_>>().join(" ")
}
