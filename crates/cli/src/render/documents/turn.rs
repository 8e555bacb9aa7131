//! A turn, briefly after it ends and fully on request.

use neuron_model::api::TurnDoc;
use neuron_model::lifecycle::Stage;
use neuron_model::{Change, ChangeKind, ReasonCode, Side, TurnState, Unmergeable, WholeFile, printable};

use super::words::{self, FEW, count, several};
use super::{Page, Show, Tone};

/// The few lines after a turn.
pub struct Summary<'a>(pub &'a TurnDoc);

/// As few as will do, for an agent's screen.
pub struct Notice<'a>(pub &'a TurnDoc);

/// One line.
pub struct Headline<'a>(pub &'a TurnDoc);

pub fn tone(state: TurnState) -> Tone {
    match state {
        TurnState::Applied => Tone::Good,
        TurnState::Held | TurnState::Draft | TurnState::Running => Tone::Caution,
        TurnState::Partial => Tone::Bad,
        TurnState::NoChange | TurnState::Rejected | TurnState::Reverted | TurnState::Superseded => Tone::Faint,
    }
}

/// "2 modified, 1 deleted".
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
    };
    let effect = match taken {
        None => "--mine or --theirs takes that side's whole file",
        Some(Side::Mine) => "your whole file is kept, and all of the turn's changes to it are dropped",
        Some(Side::Theirs) => "the turn's whole file is taken, and all of your changes to it are dropped",
    };
    format!("{path} cannot be merged ({cause}): {effect}")
}

impl Page {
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
        let state = self.paint(tone(turn.state), words::name(turn.state));
        let failed =
            turn.exit_code.filter(|&status| status != 0).map(|status| format!(" (the command exited with {status})"));
        let tally = if turn.changes.is_empty() { String::new() } else { format!(": {}", tally(&turn.changes)) };
        self.line(format!("{} {state}{}{tally}", self.paint(Tone::Strong, turn.id), failed.unwrap_or_default()));
    }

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
        if !turn.scratch.is_empty() {
            self.line(self.paint(
                Tone::Faint,
                format!("Ignored, kept as the thread's scratch: {}", several(&turn.scratch, most.max(FEW) / 2)),
            ));
        }
        for work in &turn.git {
            let place = if work.repository.is_root() { String::new() } else { format!(" in {}", work.repository) };
            let refs: Vec<_> = work.refs.iter().map(|moved| printable(moved.name.as_bytes())).collect();
            self.line(format!(
                "Git{place}, not published: {}, on {}",
                count(work.commits.len(), "commit"),
                several(&refs, 4)
            ));
            self.list(
                work.commits.iter().map(|(hash, subject)| printable(format!("{hash:.10} {subject}").as_bytes())),
                most.max(FEW) / 2,
                "",
            );
        }
        if turn.git.iter().any(|work| !work.commits.is_empty()) {
            self.next("To get the commits", format!("export {0} --bundle {0}.bundle", turn.id));
        }
        if matches!(turn.state, TurnState::Held | TurnState::Draft) && !turn.reasons.is_empty() {
            self.line("Nothing was written, because:");
            self.reasons(&turn.reasons, most / 3);
        }
        self.warnings(&turn.warnings);
        if matches!(turn.state, TurnState::Held | TurnState::Draft) {
            let lines: Vec<_> =
                turn.whole_files.iter().map(|file| self.paint(Tone::Caution, whole_file(file))).collect();
            self.list(lines.into_iter(), most / 3, &format!(" that cannot be merged (neuron-store show {})", turn.id));
        }
        if !turn.checks.is_empty() {
            self.checks(turn);
        }
        turn.rescued.iter().for_each(|(operation, path)| self.rescued(*operation, path));
        turn.failure.iter().for_each(|failure| failure.show(self));
    }

    pub(super) fn next_for_turn(&mut self, turn: &TurnDoc) {
        let id = turn.id;
        match (turn.state, turn.operation) {
            _ if let Some(next) = turn.continued_by => {
                self.next("To see the turn that continues it", format!("show {next}"))
            }
            _ if turn.phase == Stage::WaitingForRepair => self.next("A repair is due. To see how it stands", "threads"),
            (TurnState::Held | TurnState::Draft, _) => {
                let blocked = turn.reasons.iter().any(|reason| reason.code.blocks());
                self.next("To see it", format!("diff {id}"));
                if turn.reasons.iter().any(|reason| reason.code == ReasonCode::Conflict) {
                    self.next("To settle a conflict", format!("resolve {id} PATH --mine|--theirs|--tool"));
                }
                self.next(
                    if blocked { "To publish it once that is settled" } else { "To publish it" },
                    format!("accept {id}"),
                );
                self.next("To give it up", format!("reject {id}"));
            }
            (TurnState::Partial, Some(operation)) => self.next_for_torn(operation),
            (TurnState::Running, _) if turn.path.is_some() => self.next("To end it", format!("workspace capture {id}")),
            _ => {}
        }
    }
}

impl Show for Summary<'_> {
    fn show(&self, page: &mut Page) {
        let Self(turn) = self;
        page.heading(turn);
        page.body(turn, FEW);
        page.next_for_turn(turn);
        if turn.state == TurnState::Applied {
            page.next("To take it back", format!("undo{}", words::thread_option(&turn.thread)));
        }
    }
}

impl Show for Headline<'_> {
    fn show(&self, page: &mut Page) {
        page.heading(self.0);
    }
}

impl Show for Notice<'_> {
    fn show(&self, page: &mut Page) {
        let Self(turn) = self;
        page.heading(turn);
        page.body(turn, 6);
        let id = turn.id;
        match turn.state {
            TurnState::Held => page.line(format!(
                "The next prompt continues on top of it. In another terminal: neuron-store diff|accept|reject {id}"
            )),
            TurnState::Draft => page.line(format!(
                "It was interrupted, so its changes are set aside. In another terminal: neuron-store diff|accept|reject {id}"
            )),
            _ => page.next_for_turn(turn),
        }
    }
}

impl Show for TurnDoc {
    fn show(&self, page: &mut Page) {
        page.heading(self);
        let by = self.operation.map(|operation| format!(", published by {operation}")).unwrap_or_default()
            + words::keeping(self.pinned, self.restorable);
        let relations = [
            ("answers", self.answers.map(|id| id.to_string())),
            ("continues", self.continues.map(|id| id.to_string())),
            ("owned by", self.parent.map(|id| id.to_string())),
        ];
        let relations: String =
            relations.into_iter().filter_map(|(relation, id)| Some(format!(", {relation} {}", id?))).collect();
        let phase = Some(words::name(self.phase))
            .filter(|phase| *phase != words::name(self.state))
            .map(|phase| format!(", {phase}"))
            .unwrap_or_default();
        page.line(page.paint(
            Tone::Faint,
            format!("thread {}, {}{relations}{by}{phase}", self.thread, words::local_time(&self.started)),
        ));
        self.message.lines().for_each(|line| page.line(format!("    {}", printable(line.as_bytes()))));
        self.path.iter().for_each(|path| page.line(format!("Mounted at {path}")));
        page.body(self, usize::MAX);
        for revision in &self.revisions {
            page.line(format!(
                "Revision {}: {} {}",
                revision.rev,
                words::name(revision.cause),
                several(&revision.paths, FEW)
            ));
        }
        if self.checks.is_empty() && !self.changes.is_empty() {
            page.line(page.paint(Tone::Faint, "Not tested"));
        }
        page.next_for_turn(self);
    }
}
