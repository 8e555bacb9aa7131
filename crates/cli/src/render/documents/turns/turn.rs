//! A turn, briefly after it ends and fully on request.

use neuron_model::api::TurnDoc;
use neuron_model::lifecycle::Stage;
use neuron_model::{
    Change, ChangeKind, ReasonCode, RelPath, Resolver, ResolverKind, Side, TurnId, TurnState, Unmergeable, WholeFile,
    printable,
};

use super::conflicts::Conflicts;
use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;
use crate::render::words::{self, FEW, several};

/// The summary that is printed when a turn has ended.
pub struct Summary<'a>(pub &'a TurnDoc, pub &'a Conflicts);

/// All that is known of a turn.
pub struct Details<'a>(pub &'a TurnDoc, pub &'a Conflicts);

/// The hint after a command has failed where it could write only the project.
pub struct AfterFailure;

/// A shorter summary, for an agent's own screen.
pub struct Notice<'a>(pub &'a TurnDoc);

/// How a turn ended, with no word on what to do next.
pub struct Outcome<'a>(pub &'a TurnDoc);

/// A turn's id, state and number of changes, on one line.
pub struct Headline<'a>(pub &'a TurnDoc);

pub fn tone(state: TurnState) -> Tone {
    match state {
        TurnState::Applied => Tone::Good,
        TurnState::Held | TurnState::Draft | TurnState::Running => Tone::Caution,
        TurnState::Partial => Tone::Bad,
        TurnState::NoChange | TurnState::Rejected | TurnState::Reverted | TurnState::Superseded => Tone::Faint,
    }
}

/// Counts changes by kind, such as "2 modified, 1 deleted".
pub fn tally(changes: &[Change]) -> String {
    let kinds = [
        (ChangeKind::Create, "created"),
        (ChangeKind::Modify, "modified"),
        (ChangeKind::Rename, "renamed"),
        (ChangeKind::Delete, "deleted"),
    ];
    let counted = kinds.map(|(kind, word)| (changes.iter().filter(|change| change.kind == kind).count(), word));
    counted
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{number} {word}"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Says that a side of this conflict is taken whole, and why.
fn whole_file(WholeFile { path, cause, taken }: &WholeFile) -> String {
    let cause = match cause {
        Unmergeable::NotAFile => "it is deleted, or is not a plain file, on one side",
        Unmergeable::NoBase => "the two sides share no earlier version",
        Unmergeable::Large => "it is over 2 MiB",
        Unmergeable::Binary => "it is binary",
        Unmergeable::TooDifferent => "too many of its lines were rearranged",
        Unmergeable::Attribute => "its git attributes say so",
        Unmergeable::Lockfile => "it is a lockfile",
    };
    let effect = match taken {
        None => "--mine or --theirs takes that side's whole file",
        Some(Side::Mine) => "your whole file is kept, and all of the turn's changes to it are dropped",
        Some(Side::Theirs) => "the turn's whole file is taken, and all of your changes to it are dropped",
    };
    format!("{path} cannot be merged ({cause}): {effect}")
}

impl Printer {
    fn change(&self, change: &Change) -> String {
        let (tone, letter) = match change.kind {
            ChangeKind::Create => (Tone::Good, "A"),
            ChangeKind::Modify => (Tone::Caution, "M"),
            ChangeKind::Rename => (Tone::Command, "R"),
            ChangeKind::Delete => (Tone::Bad, "D"),
        };
        let from = change.from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
        format!("{} {from}{}", self.paint(tone, letter), change.path)
    }

    fn heading(&mut self, turn: &TurnDoc) {
        let state = if turn.state == TurnState::NoChange && !turn.scratch.is_empty() {
            "changed only ignored files".into()
        } else {
            self.paint(tone(turn.state), words::name(turn.state))
        };
        let failed =
            turn.exit_code.filter(|&status| status != 0).map(|status| format!(" (the command exited with {status})"));
        let tally = if turn.changes.is_empty() { String::new() } else { format!(": {}", tally(&turn.changes)) };
        self.line(format!("{} {state}{}{tally}", self.paint(Tone::Strong, turn.id), failed.unwrap_or_default()));
    }

    /// Everything that a turn changed or ran into. `most` limits how many paths each list has.
    fn body(&mut self, turn: &TurnDoc, most: usize) {
        // Deletions have a list of their own, so that no number of other changes can push them out of sight.
        let (deleted, others): (Vec<_>, Vec<_>) =
            turn.changes.iter().partition(|change| change.kind == ChangeKind::Delete);
        for (changes, rest) in [(others, ""), (deleted, " deleted")] {
            let lines: Vec<_> = changes.into_iter().map(|change| self.change(change)).collect();
            self.list(lines.into_iter(), most, &format!("{rest} (neuron-store show {})", turn.id));
        }
        if !turn.unsaved.is_empty() {
            self.line(format!("In your editor, and not saved: {}", several(&turn.unsaved, most)));
        }
        self.dependencies(&turn.dependencies);
        if turn.state == TurnState::Applied {
            self.merged_with(&turn.other_changes, most.max(FEW) / 2);
        }
        self.scratch(turn, most.max(FEW) / 2);
        self.git_work(turn, most.max(FEW) / 2);
        self.refused_hosts(turn, most.max(FEW) / 2);
        if matches!(turn.state, TurnState::Held | TurnState::Draft) && !turn.reasons.is_empty() {
            self.line("Nothing was written, because:");
            self.reasons(&turn.reasons, &turn.other_changes, most / 3);
        }
        self.warnings(&turn.warnings);
        if matches!(turn.state, TurnState::Held | TurnState::Draft) {
            let lines: Vec<_> =
                turn.whole_files.iter().map(|file| self.paint(Tone::Caution, whole_file(file))).collect();
            self.list(lines.into_iter(), most / 3, &format!(" that cannot be merged (neuron-store show {})", turn.id));
        }
        if !turn.checks.is_empty() {
            self.checks(turn);
            self.failed_check_output(turn, most.min(40));
        }
        for (operation, path) in &turn.rescued {
            self.rescued(*operation, path);
        }
        if let Some(failure) = &turn.failure {
            failure.show(self);
        }
    }

    /// A line for each dependency directory, however many files it has.
    pub fn dependencies(&mut self, dirs: &[RelPath]) {
        for dir in dirs {
            self.line(format!("  {} {dir}/ (dependencies)", self.paint(Tone::Caution, "M")));
        }
    }

    fn scratch(&mut self, turn: &TurnDoc, most: usize) {
        let Some(first) = turn.scratch.first() else { return };
        let paths = several(&turn.scratch, most);
        if turn.state == TurnState::Rejected {
            return self.line(self.paint(Tone::Faint, format!("Ignored, and dropped with the turn: {paths}")));
        }
        self.line(self.paint(Tone::Faint, format!("Ignored, so not copied to your project: {paths}")));
        if turn.state == TurnState::NoChange {
            let path = if turn.scratch.len() == 1 { quoted(first.as_bytes()) } else { "PATH".into() };
            self.suggest("To copy it after all, from the top", format!("accept {} --include={path}", turn.id));
        }
    }

    pub fn next_for_conflicts(&mut self, turn: TurnId) {
        self.suggest("To settle each conflict", format!("resolve {turn}"));
        self.suggest("To take one side in all", format!("resolve {turn} --all --mine|--theirs"));
    }

    pub fn next_for_turn(&mut self, turn: &TurnDoc) {
        let id = turn.id;
        if let Some(next) = turn.continued_by {
            return self.suggest("To see the turn that continues it", format!("show {next}"));
        }
        if turn.phase == Stage::WaitingForRepair {
            return self.suggest("A repair is due. To see how it stands", "threads");
        }
        match (turn.state, turn.operation) {
            (TurnState::Held | TurnState::Draft, _) => {
                let blocked = turn.reasons.iter().any(|reason| reason.code.blocks());
                self.suggest("To see it", format!("diff {id}"));
                let has_check = |code| matches!(code, ReasonCode::Unchecked | ReasonCode::CheckFailed);
                if turn.state == TurnState::Held && turn.reasons.iter().any(|reason| has_check(reason.code)) {
                    self.suggest("To run its check again, and apply it if that passes", format!("retry {id}"));
                }
                for Resolver { path, command, .. } in
                    turn.resolvers.iter().filter(|resolver| resolver.kind == ResolverKind::Lockfile)
                {
                    let dir = if path.parent().is_root() { String::new() } else { format!(", in {}", path.parent()) };
                    self.suggest(&format!("To make {path} again{dir}"), format!("run --on {id} -- {command}"));
                }
                if turn.reasons.iter().any(|reason| reason.code == ReasonCode::Conflict) {
                    self.next_for_conflicts(id);
                } else {
                    let purpose = if blocked { "To apply it once that is out of the way" } else { "To apply it" };
                    self.suggest(purpose, format!("accept {id}"));
                }
                self.suggest("To give it up", format!("reject {id}"));
            }
            (TurnState::Partial, Some(operation)) => self.next_for_interrupted(operation),
            (TurnState::Running, _) if turn.path.is_some() => {
                self.suggest("To end it", format!("workspace capture {id}"))
            }
            (TurnState::Running, _) => {
                self.suggest("To see what it has written so far", format!("diff {id}"));
                self.suggest("To stop it", format!("cancel {id}"));
            }
            (TurnState::Reverted, _) if turn.restorable => self.suggest("To put it back", format!("reapply {id}")),
            _ => {}
        }
    }
}

impl Show for AfterFailure {
    fn show(&self, out: &mut Printer) {
        out.suggest("If it met \"Read-only file system\"", "run --allow PATH -- …");
    }
}

impl Show for Summary<'_> {
    fn show(&self, out: &mut Printer) {
        let Self(turn, conflicts) = self;
        out.heading(turn);
        out.body(turn, FEW);
        conflicts.show(out);
        out.next_for_turn(turn);
        if turn.state == TurnState::Applied {
            out.suggest("To take it back", format!("undo{}", words::thread_option(&turn.thread)));
        }
    }
}

impl Show for Headline<'_> {
    fn show(&self, out: &mut Printer) {
        out.heading(self.0);
    }
}

impl Show for Outcome<'_> {
    fn show(&self, out: &mut Printer) {
        out.heading(self.0);
        out.body(self.0, FEW);
    }
}

impl Show for Notice<'_> {
    fn show(&self, out: &mut Printer) {
        let Self(turn) = self;
        out.heading(turn);
        out.body(turn, 6);
        let id = turn.id;
        match turn.state {
            TurnState::Held => out.line(format!(
                "The next prompt continues on top of it. In another terminal: neuron-store diff|accept|reject {id}"
            )),
            TurnState::Draft => out.line(format!(
                "It was interrupted, so its changes are set aside. In another terminal: neuron-store diff|accept|reject {id}"
            )),
            _ => out.next_for_turn(turn),
        }
    }
}

impl Show for TurnDoc {
    fn show(&self, out: &mut Printer) {
        Details(self, &Conflicts::default()).show(out);
    }
}

impl Show for Details<'_> {
    fn show(&self, out: &mut Printer) {
        let Self(turn, conflicts) = *self;
        out.heading(turn);
        let by = turn.operation.map(|operation| format!(", applied by {operation}")).unwrap_or_default()
            + words::retention_remark(turn.pinned, turn.restorable);
        let relations = [
            ("answers", turn.answers.map(|id| id.to_string())),
            ("continues", turn.continues.map(|id| id.to_string())),
            ("owned by", turn.parent.map(|id| id.to_string())),
        ];
        let relations: String =
            relations.into_iter().filter_map(|(relation, id)| Some(format!(", {relation} {}", id?))).collect();
        let phase = words::phase(turn.phase);
        let phase = if phase == words::name(turn.state) { String::new() } else { format!(", {phase}") };
        out.line(out.paint(
            Tone::Faint,
            format!("thread {}, {}{relations}{by}{phase}", turn.thread, words::local_time(&turn.started)),
        ));
        for line in turn.message.lines() {
            out.line(format!("    {}", printable(line.as_bytes())));
        }
        if let Some(path) = &turn.path {
            out.line(format!("Mounted at {path}"));
        }
        out.body(turn, usize::MAX);
        out.reached_hosts(turn);
        for revision in &turn.revisions {
            out.line(format!(
                "Revision {}: {} {}",
                revision.rev,
                words::name(revision.cause),
                several(&revision.paths, FEW)
            ));
        }
        if turn.checks.is_empty() && !turn.changes.is_empty() {
            out.line(out.paint(Tone::Faint, "Not tested"));
        }
        conflicts.show(out);
        out.next_for_turn(turn);
    }
}
