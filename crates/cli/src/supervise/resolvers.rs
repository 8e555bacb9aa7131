//! Runs the programs that may resolve a held turn's conflicts, behind the boundary: merge drivers, and the package managers
//! of lockfiles.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use neuron_model::api::{
    Begin, BeginTrial, Choice, Document, End, EndTrial, ReadConflict, Resolve, Show, TrialState, TurnDoc, WorkspaceDoc,
};
use neuron_model::lifecycle::PublishMode;
use neuron_model::{At, Bytes, ReasonCode, Resolver, ResolverKind, TurnId, TurnState};

use super::checker::{Audience, Checker};
use super::excerpt::{Excerpt, Keep};
use super::outside::OutsidePaths;
use super::sandbox::Sandbox;
use crate::Answer;
use crate::args::Confinement;
use crate::client::Client;

/// The files that a driver is given, at the top of its view. It leaves its result in the second.
const DRIVER_FILES: [&str; 3] = [".merge_file_base", ".merge_file_mine", ".merge_file_theirs"];

/// A driver's command line, with the placeholders that git fills in.
fn driver_line(command: &[u8]) -> Vec<u8> {
    let (mut line, mut bytes) = (Vec::new(), command.iter().copied());
    while let Some(byte) = bytes.next() {
        if byte != b'%' {
            line.push(byte);
            continue;
        }
        match bytes.next() {
            Some(b'O') => line.extend(DRIVER_FILES[0].bytes()),
            Some(b'A') => line.extend(DRIVER_FILES[1].bytes()),
            Some(b'B') => line.extend(DRIVER_FILES[2].bytes()),
            // The path is in `$2`, so that no name can be taken for shell words.
            Some(b'P') => line.extend(b"\"$2\""),
            Some(b'L') => line.push(b'7'),
            Some(b'S') => line.extend(b"base"),
            Some(b'X') => line.extend(b"mine"),
            Some(b'Y') => line.extend(b"theirs"),
            Some(b'%') | None => line.push(b'%'),
            Some(other) => line.extend([b'%', other]),
        }
    }
    line
}

/// The command that runs `line` in `dir`, with `argument` as `$2`.
fn shell_in(dir: &Path, line: &[u8], argument: &Path) -> Vec<OsString> {
    let script = OsString::from_vec([b"cd \"$1\" || exit\n", line].concat());
    vec!["sh".into(), "-c".into(), script, "sh".into(), dir.into(), argument.into()]
}

impl Checker<'_> {
    /// A sandbox that runs no agent, with the confinement of the turn's own command.
    pub(super) fn plain_sandbox(self, workspace: &WorkspaceDoc) -> Answer<Sandbox> {
        let confinement = Confinement { agent: Some("none".into()), ..self.confinement.clone() };
        Sandbox::new(self.context, workspace, &confinement, &[])
    }

    /// Gives `work` a sandbox around a past or proposed state of the project. Nothing that is written there is kept.
    pub fn in_trial<T>(
        self,
        client: &mut Client,
        turn: TurnId,
        state: TrialState,
        work: impl FnOnce(&mut Sandbox, &WorkspaceDoc) -> Answer<T>,
    ) -> Answer<T> {
        let OutsidePaths { caches, hidden, home, secrets } = OutsidePaths::of(self.context, self.confinement)?;
        let workspace =
            client.call(BeginTrial { place: self.place.clone(), turn, state, caches, hidden, home, secrets })?;
        let outcome = self.plain_sandbox(&workspace).and_then(|mut sandbox| work(&mut sandbox, &workspace));
        client.call(EndTrial { place: self.place.clone() })?;
        outcome
    }

    /// Returns the turn as it is afterwards, or the turn that continues it.
    pub(super) fn resolve_conflicts(
        self,
        client: &mut Client,
        mut turn: TurnDoc,
        audience: Audience<'_>,
    ) -> Answer<TurnDoc> {
        let of_kind = |turn: &TurnDoc, kind| -> Vec<Resolver> {
            let due = turn.resolvers.iter().filter(|resolver| resolver.automatic && resolver.kind == kind);
            due.filter(|_| turn.state == TurnState::Held).cloned().collect()
        };
        for driver in of_kind(&turn, ResolverKind::Driver) {
            if let Some(resolved) = self.run_driver(client, turn.id, &driver, audience)? {
                turn = resolved;
            }
        }
        // A lockfile can be made only from manifests that have merged. What a driver made is reviewed first.
        let lockfiles = of_kind(&turn, ResolverKind::Lockfile);
        let mut open =
            turn.reasons.iter().filter(|reason| matches!(reason.code, ReasonCode::Conflict | ReasonCode::MergeDriver));
        let has_only_lockfiles =
            open.all(|reason| lockfiles.iter().any(|lockfile| Some(&lockfile.path) == reason.path.as_ref()));
        if !lockfiles.is_empty() && has_only_lockfiles {
            self.relock(client, turn, &lockfiles, audience)
        } else {
            Ok(turn)
        }
    }

    /// `None` if the driver leaves the conflict.
    fn run_driver(
        self,
        client: &mut Client,
        turn: TurnId,
        driver: &Resolver,
        audience: Audience<'_>,
    ) -> Answer<Option<TurnDoc>> {
        let place = self.place.clone();
        let resolution = self.in_trial(client, turn, TrialState::Base, |sandbox, workspace| {
            let path = Bytes::from(workspace.project.as_path().join(driver.path.as_path()).as_path());
            let conflict = self.context.client()?.call(ReadConflict { place: place.clone(), turn, path: path.clone() });
            // A driver merges saved files that both sides still have, and never sees unsaved text.
            let Some(conflict) = conflict
                .ok()
                .filter(|conflict| !conflict.unsaved && conflict.mine.is_some() && conflict.theirs.is_some())
            else {
                return Ok(None);
            };
            let files = DRIVER_FILES.map(|name| workspace.view.as_path().join(name));
            for (file, side) in files.iter().zip([conflict.base, conflict.mine, conflict.theirs]) {
                let _ = fs::remove_file(file);
                fs::File::create_new(file)
                    .and_then(|mut file| std::io::Write::write_all(&mut file, &side.unwrap_or_default()))
                    .at("write", file)?;
            }
            audience.show(format!("Running the merge driver for {}\n", driver.path).as_bytes());
            let command = shell_in(&sandbox.top(), &driver_line(&driver.command), driver.path.as_path());
            let (ending, _) = self.run_in(sandbox, &command, &mut Excerpt::new(Keep::End), audience)?;
            // The driver may have put a link there, which would be followed outside the boundary.
            let is_merged =
                ending.status == 0 && !ending.cut_off && files[1].symlink_metadata().is_ok_and(|found| found.is_file());
            let merged = is_merged.then(|| fs::read(&files[1]).at("read", &files[1])).transpose()?;
            Ok(merged.map(|merged| (path, Choice::Content(merged.into()), conflict.seen)))
        })?;
        let resolve = |(path, choice, seen)| {
            client.call(Resolve { place, turn, path, choice, seen: Some(seen), by_driver: true })
        };
        resolution.map(resolve).transpose()
    }

    fn relock(
        self,
        client: &mut Client,
        held: TurnDoc,
        lockfiles: &[Resolver],
        audience: Audience<'_>,
    ) -> Answer<TurnDoc> {
        let (place, OutsidePaths { caches, hidden, home, secrets }) =
            (self.place, OutsidePaths::of(self.context, self.confinement)?);
        let begin = Begin::new(place.clone(), held.thread.clone(), String::new());
        let workspace =
            client.call(Begin { on: Some(held.id), relock: true, caches, hidden, home, secrets, ..begin })?;
        let run_all = || {
            let sandbox = self.plain_sandbox(&workspace)?;
            for Resolver { path, command, .. } in lockfiles {
                audience.show(format!("{path} conflicts, so it is made again: {command}\n").as_bytes());
                let words = shell_in(&sandbox.top().join(path.parent().as_path()), command, path.as_path());
                let (ending, remarks) = self.run_in(&sandbox, &words, &mut Excerpt::new(Keep::End), audience)?;
                audience.show(remarks.as_bytes());
                if ending.status != 0 || ending.cut_off {
                    return Answer::Ok(ending.status.max(1));
                }
            }
            Ok(0)
        };
        let status = run_all();
        let policy = matches!(status, Ok(0)).then_some(PublishMode::Auto);
        let exit_code = status.as_ref().ok().copied();
        let ended = client.call(End {
            place: place.clone(),
            turn: workspace.turn.id,
            exit_code,
            policy,
            include: Vec::new(),
        })?;
        if status? == 0 {
            return Ok(TurnDoc { exit_code: held.exit_code, ..ended });
        }
        match client.call(Show { place: place.clone(), id: held.id.to_string() })? {
            Document::Turn(turn) => Ok(turn),
            _ => Ok(held),
        }
    }
}
