//! Moves refs, HEAD and the list of stashes.

use std::io;

use neuron_model::{Bytes, Move, Position, RefMove, RefValue, Stash};

use crate::queries::STASH;
use crate::runner::{Call, Git};

/// The name that our entries in a reflog have.
pub const REFLOG_NAME: &str = "neuron-store";

fn object_of(side: &Option<RefValue>) -> Option<&str> {
    side.as_ref()?.object()
}

/// The words that git's own `switch` uses, from which `git switch -` finds the earlier branch.
fn switch_message(Move { expected, target }: &Move<Position>) -> Bytes {
    let name = |position: &Position| match (&position.branch, &position.commit) {
        (Some(branch), _) => branch.strip_prefix(b"refs/heads/").unwrap_or(branch).to_vec(),
        (None, commit) => commit.clone().unwrap_or_default().into_bytes(),
    };
    [b"checkout: moving from ".to_vec(), name(expected), b" to ".to_vec(), name(target)].concat().into()
}

impl Git {
    /// A command that writes refs. It waits a little for a ref that another git has locked.
    fn ref_writer(&self, arguments: &[&str]) -> Call<'_> {
        let call = self.call(&[&["-c", "core.filesRefLockTimeout=2000"], arguments].concat());
        call.env("GIT_COMMITTER_NAME", REFLOG_NAME).env("GIT_COMMITTER_EMAIL", "")
    }

    /// Makes all of `moves` or none, each only if its ref is as expected.
    pub(crate) fn move_refs(&self, moves: &[&RefMove], message: &str) -> io::Result<()> {
        // Git cannot delete `a` and create `a/b` in one transaction.
        let is_above =
            |upper: &[u8], lower: &[u8]| lower.strip_prefix(upper).is_some_and(|rest| rest.starts_with(b"/"));
        let created: Vec<_> =
            moves.iter().filter(|(_, moved)| moved.expected.is_none()).map(|(name, _)| name).collect();
        let is_in_the_way = |(name, moved): &&&RefMove| {
            moved.target.is_none() && created.iter().any(|other| is_above(name, other) || is_above(other, name))
        };
        let (first, rest): (Vec<&&RefMove>, Vec<_>) = moves.iter().partition(is_in_the_way);
        for group in [first, rest] {
            let mut commands = Vec::new();
            for (name, Move { expected, target }) in group {
                let old = match expected {
                    Some(RefValue::Symbolic(_)) => String::new(),
                    _ => object_of(expected).map_or_else(|| self.repository.hash_kind().null().to_string(), Into::into),
                };
                let (verb, values) = match target {
                    Some(RefValue::Object(new)) => ("update", format!("{new}\0{old}\0")),
                    Some(RefValue::Symbolic(_)) => continue,
                    None => ("delete", format!("{old}\0")),
                };
                commands
                    .extend([format!("option no-deref\0{verb} ").as_bytes(), name, b"\0", values.as_bytes()].concat());
            }
            if !commands.is_empty() {
                self.ref_writer(&["update-ref", "-m", message, "-z", "--stdin"]).input(commands).run()?;
            }
        }
        for (name, moved) in moves {
            if let Some(RefValue::Symbolic(other)) = &moved.target {
                self.ref_writer(&["symbolic-ref", "--"]).arg(name.as_os_str()).arg(other.as_os_str()).run()?;
            }
        }
        Ok(())
    }

    /// Points HEAD at the target's branch, or at its commit if it has no branch.
    pub(crate) fn move_head(&self, head: &Move<Position>) -> io::Result<()> {
        let message = switch_message(head);
        match &head.target {
            Position { branch: Some(branch), .. } => self
                .ref_writer(&["symbolic-ref", "-m"])
                .arg(message.as_os_str())
                .arg("HEAD")
                .arg(branch.as_os_str())
                .run(),
            Position { commit: Some(commit), .. } => self
                .ref_writer(&["update-ref", "--no-deref", "-m"])
                .arg(message.as_os_str())
                .arg("HEAD")
                .arg(commit)
                .run(),
            _ => Ok(()),
        }
    }

    /// Makes the list of stashes `wanted`. It is `now` before.
    pub(crate) fn set_stashes(&self, mut now: Vec<Stash>, wanted: &[Stash]) -> io::Result<()> {
        // Git can only add a stash on top, so those above a new one are dropped, and added again.
        while !wanted.ends_with(&now) {
            let at = now.iter().position(|stash| !wanted.contains(stash)).unwrap_or(0);
            let dropped = now.remove(at);
            if now.is_empty() {
                self.ref_writer(&["update-ref", "-d", STASH, &dropped.commit]).run()?;
            } else {
                self.ref_writer(&["reflog", "delete", "--updateref", "--rewrite", &format!("{STASH}@{{{at}}}")])
                    .run()?;
            }
        }
        for Stash { commit, message } in wanted[..wanted.len() - now.len()].iter().rev() {
            self.ref_writer(&["update-ref", "--create-reflog", "-m"])
                .arg(message.as_os_str())
                .arg(STASH)
                .arg(commit)
                .run()?;
        }
        Ok(())
    }
}
