//! Finds a secret in content of any size, and overwrites it with asterisks.

use std::io::{self, Read, Write};

use aho_corasick::AhoCorasick;

/// The text of a secret, in each form in which a file may have it: with either kind of line end, in UTF-8 and in UTF-16.
pub struct Secret {
    forms: AhoCorasick,
    /// What replaces each form. It has the same length and the same line ends, so that no other text moves.
    masks: Vec<Vec<u8>>,
}

fn encodings(text: &str) -> [Vec<u8>; 3] {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to_bytes).collect();
    [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

fn masks(text: &str) -> [Vec<u8>; 3] {
    let mask = |units: fn(char) -> usize| -> String {
        text.chars().map(|c| if matches!(c, '\r' | '\n') { c.into() } else { "*".repeat(units(c)) }).collect()
    };
    let ([utf8, ..], [_, little, big]) = (encodings(&mask(char::len_utf8)), encodings(&mask(char::len_utf16)));
    [utf8, little, big]
}

impl Secret {
    /// A shorter text is too likely to occur by chance.
    pub const SHORTEST: usize = 6;
    pub const LONGEST: usize = 64 << 10;

    /// White space around `text` is no part of the secret. `None` if the rest is too short or too long.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        if !(Self::SHORTEST..=Self::LONGEST).contains(&text.len()) {
            return None;
        }
        let texts = [text.replace('\n', "\r\n"), text];
        let forms = AhoCorasick::new(texts.iter().flat_map(|text| encodings(text))).ok()?;
        Some(Self { forms, masks: texts.iter().flat_map(|text| masks(text)).collect() })
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.forms.is_match(bytes)
    }

    pub fn is_in_stream(&self, source: impl Read) -> io::Result<bool> {
        Ok(self.forms.stream_find_iter(source).next().transpose()?.is_some())
    }

    pub fn masked(&self, bytes: &[u8]) -> Vec<u8> {
        self.forms.replace_all_bytes(bytes, &self.masks)
    }

    pub fn copy_masked(&self, source: impl Read, out: impl Write) -> io::Result<()> {
        self.forms.try_stream_replace_all(source, out, &self.masks)
    }
}

#[test]
fn a_secret_is_masked_in_each_form_and_nothing_moves() {
    let secret = Secret::new("\u{feff}pässword\r\nline\r\n").unwrap();
    assert_eq!(secret.masked("a pässword\nline, pässword\r\nline".as_bytes()), b"a *********\n****, *********\r\n****");
    let ([_, little, big], [_, masked, _]) = (encodings("pässword\nline."), encodings("********\n****."));
    assert_eq!(secret.masked(&little), masked);
    assert!(secret.is_in_stream(&[vec![0; 100_000], big].concat()[..]).unwrap() && !secret.is_in(b"password\nline"));
    assert!(Secret::new(" short\n").is_none());
}
