//! Follows the lines of a file through its versions, to say which turn wrote each.

use std::collections::HashMap;

use neuron_model::{BlobId, TurnId};

use crate::text::lines::{hunks, lines};

/// The turn that wrote a line. `None` stands for the person.
type Author = Option<TurnId>;

/// A file's newest version so far, with the author of each line.
#[derive(Default)]
pub struct Blame {
    text: Vec<u8>,
    authors: Vec<Author>,
    /// The authors of each earlier version, for when the file goes back to exactly that.
    versions: HashMap<BlobId, Vec<Author>>,
    /// The author of each line that was removed, for when an operation brings it back.
    removed: HashMap<BlobId, Author>,
}

/// A line without its end, which git and editors convert without rewriting the line.
fn bare(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

impl Blame {
    pub fn written_by(&mut self, turn: TurnId, text: Vec<u8>) {
        self.advance(text, |_, _| Some(turn));
    }

    /// Going back to an earlier version, as `git stash pop` does, makes no line the person's.
    pub fn edited_by_person(&mut self, text: Vec<u8>) {
        if !self.go_back_to(&text) {
            self.advance(text, |_, _| None);
        }
    }

    /// The next version only brings back lines that the file has had.
    pub fn restored(&mut self, text: Vec<u8>) {
        if !self.go_back_to(&text) {
            self.advance(text, |removed, line| removed.get(&BlobId::of(line)).copied().flatten());
        }
    }

    /// Each line with its end, and its author.
    pub fn lines(&self) -> impl Iterator<Item = (&[u8], Author)> {
        lines(&self.text).into_iter().zip(self.authors.iter().copied())
    }

    fn go_back_to(&mut self, text: &[u8]) -> bool {
        let Some(authors) = self.versions.get(&BlobId::of(text)).cloned() else { return false };
        self.advance(text.to_vec(), |_, _| None);
        self.versions.insert(BlobId::of(text), authors.clone());
        self.authors = authors;
        true
    }

    fn advance(&mut self, text: Vec<u8>, author_of_new: impl Fn(&HashMap<BlobId, Author>, &[u8]) -> Author) {
        if text == self.text {
            return;
        }
        let [old, new] = [&self.text, &text].map(|text| lines(text).into_iter().map(bare).collect::<Vec<_>>());
        // Versions that are too different to diff quickly count as rewritten.
        let whole = || vec![gix_imara_diff::Hunk { before: 0..old.len() as u32, after: 0..new.len() as u32 }];
        let (mut authors, mut done) = (Vec::with_capacity(new.len()), 0);
        for hunk in hunks(&old, &new).unwrap_or_else(whole) {
            let (before, after) = (
                hunk.before.start as usize..hunk.before.end as usize,
                hunk.after.start as usize..hunk.after.end as usize,
            );
            authors.extend_from_slice(&self.authors[done..before.start]);
            authors.extend(new[after].iter().map(|line| author_of_new(&self.removed, line)));
            self.removed.extend(before.clone().map(|at| (BlobId::of(old[at]), self.authors[at])));
            done = before.end;
        }
        authors.extend_from_slice(&self.authors[done..]);
        self.versions.insert(BlobId::of(&text), authors.clone());
        (self.text, self.authors) = (text, authors);
    }
}
