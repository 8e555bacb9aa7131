//! A plan: the files and lines that it would write, what blocks it, and what would unblock it.

use neuron_model::api::{ActionDoc, EntryDoc, EntryType, PlanDoc};
use neuron_model::{ActionKind, PlanState, Reason, ReasonCode, Verb};

use crate::render::printer::{Printer, Show, Tone};
use crate::render::shell::quoted;
use crate::render::words::{self, FEW, Tense, count};

/// A plan without the suggestion to `apply` it, for when the person is about to be asked.
pub struct Impact<'a>(pub &'a PlanDoc);

fn is_dir(side: &Option<EntryDoc>) -> bool {
    side.as_ref().is_some_and(|entry| entry.r#type == EntryType::Directory)
}

impl Printer {
    fn action(&self, action: &ActionDoc) -> String {
        let (tone, letter) = match action.kind {
            ActionKind::Create => (Tone::Good, "A"),
            ActionKind::Modify => (Tone::Caution, "M"),
            ActionKind::Delete => (Tone::Bad, "D"),
        };
        let slash =
            if is_dir(&action.target) || (action.target.is_none() && is_dir(&action.expected)) { "/" } else { "" };
        let lines = action.lines.map(|lines| format!("  +{} -{}", lines.added, lines.removed)).unwrap_or_default();
        let shape = match (&action.expected, &action.target) {
            (Some(old), Some(new)) if old.r#type != new.r#type => {
                format!("  {} -> {}", words::name(old.r#type), words::name(new.r#type))
            }
            (Some(old), Some(new)) if old.mode != new.mode => format!("  mode {:o} -> {:o}", old.mode, new.mode),
            _ => String::new(),
        };
        format!("{} {}{slash}{}", self.paint(tone, letter), action.path, self.paint(Tone::Faint, lines + &shape))
    }

    /// Says that the plan is blocked, and by what.
    pub fn blocked(&mut self, plan: &PlanDoc) {
        let verb = words::name(plan.verb).replace("rollback", "roll back");
        let act = if plan.turns.is_empty() { verb } else { words::effect(plan.verb, &plan.turns, Tense::Present) };
        self.line(format!("{} Nothing was written, because:", self.paint(Tone::Bad, format!("Cannot {act}."))));
        self.reasons(&plan.reasons, &plan.other_changes, FEW);
        self.warnings(&plan.warnings);
    }

    /// Says what would unblock a blocked plan, other than merging.
    pub fn unblocking(&mut self, plan: &PlanDoc) {
        let has = |code| plan.reasons.iter().any(|reason| reason.code == code);
        let conflicts = plan.reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict);
        let paths: Vec<_> = conflicts.filter_map(|reason| reason.path.as_ref()).collect();
        if plan.reasons.contains(&Reason::general(ReasonCode::Conflict)) {
            self.line("Use git to merge or cherry-pick the commits.");
        } else if let (Verb::Accept, [mark], [path, ..]) = (plan.verb, &plan.turns[..], &paths[..]) {
            self.next_for_conflicts(mark.turn);
            let path = if paths.len() == 1 { quoted(path.as_bytes()) } else { "PATH".into() };
            self.suggest("To leave it out, from the top", format!("accept {} --exclude={path}", mark.turn));
        } else if !paths.is_empty() {
            let in_the_way = plan.other_changes.iter().filter(|other| paths.contains(&&other.path));
            if let Some(newest) = in_the_way.flat_map(|other| &other.turns).max() {
                self.suggest(&format!("To take back {newest} first"), format!("revert {newest}"));
            }
            self.suggest("To find an earlier version of a whole file", "log PATH");
        }
        if plan.reasons.contains(&Reason::general(ReasonCode::Editor)) {
            self.suggest("The project's editor has lost its connection. If it is gone", "editor release");
        } else if has(ReasonCode::Editor) {
            self.line("Save or discard that text first.");
        }
        if has(ReasonCode::Busy) {
            self.line(format!(
                "Thread {}, or a turn that it owns, is running or held. Wait for it, or accept or reject it.",
                plan.thread
            ));
        }
    }
}

impl Show for Impact<'_> {
    fn show(&self, out: &mut Printer) {
        let Self(plan) = self;
        let verb = words::name(plan.verb);
        if plan.state == PlanState::Empty {
            return out.line(format!("Nothing to {}.", verb.replace("rollback", "roll back")));
        }
        if plan.state == PlanState::Blocked {
            out.blocked(plan);
            return out.unblocking(plan);
        }
        let lines = || plan.actions.iter().filter_map(|action| action.lines);
        let added: u64 = lines().map(|lines| u64::from(lines.added)).sum();
        let removed: u64 = lines().map(|lines| u64::from(lines.removed)).sum();
        let deleted = plan.actions.iter().filter(|action| action.kind == ActionKind::Delete).count();
        let deleted = if deleted > 0 { format!(" ({deleted} deleted)") } else { String::new() };
        let subject = if plan.turns.is_empty() { verb } else { words::effect(plan.verb, &plan.turns, Tense::Present) };
        let title = out.paint(Tone::Strong, format!("Plan {:.12}", plan.id));
        out.line(format!(
            "{title}, to {subject}: {}{deleted}, +{added} -{removed} lines",
            count(plan.actions.len(), "path")
        ));
        for action in &plan.actions {
            out.line(format!("  {}", out.action(action)));
        }
        if let Some(branch) = plan.branch {
            out.line(format!("Thread {} goes on in branch {branch}.", plan.thread));
        }
        if !plan.skipped.is_empty() {
            out.line(format!("Left alone, because somebody else changed them: {}", words::several(&plan.skipped, FEW)));
        }
        out.dependencies(&plan.dependencies);
        out.git_actions(&plan.git);
        out.warnings(&plan.warnings);
    }
}

impl Show for PlanDoc {
    fn show(&self, out: &mut Printer) {
        Impact(self).show(out);
        match self.operation {
            Some(operation) => out.suggest("To see how applying it ended", format!("show {operation}")),
            None if self.state == PlanState::Ready => out.suggest("To carry it out", format!("apply {:.12}", self.id)),
            None => {}
        }
    }
}
