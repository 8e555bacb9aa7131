//! Searches the content of every object of a repository.

use std::io::{self, BufRead, BufReader, Read};

use crate::program::{succeeded, supervise_while};
use crate::runner::{Git, not_understood};

type Test<'a> = &'a dyn Fn(&mut dyn Read) -> io::Result<bool>;

/// Reads the output of `git cat-file --batch`.
fn search(mut batch: impl BufRead, is_wanted: Test<'_>) -> io::Result<Vec<String>> {
    let (mut found, mut header) = (Vec::new(), String::new());
    while batch.read_line(&mut header)? > 0 {
        let [name, _, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return Err(not_understood()) };
        // A newline follows the content.
        let mut content = batch.by_ref().take(size.parse::<u64>().map_err(|_| not_understood())?.saturating_add(1));
        if is_wanted(&mut content)? {
            found.push(name.into());
        }
        io::copy(&mut content, &mut io::sink())?;
        header.clear();
    }
    Ok(found)
}

impl Git {
    /// The names of the objects whose content passes `is_wanted`, whether or not a ref leads to them.
    pub fn objects_where(&self, is_wanted: Test<'_>) -> io::Result<Vec<String>> {
        let mut command = self.call(&["cat-file", "--batch-all-objects", "--batch", "--unordered", "--buffer"]).command;
        let why_to_kill = || self.cancellation.check().is_err().then(|| "git was cancelled".into());
        supervise_while(&mut command, &why_to_kill, |mut child| {
            let found = search(BufReader::new(child.stdout.take().ok_or_else(not_understood)?), is_wanted);
            succeeded(child.wait_with_output()?).and(found)
        })
    }
}
