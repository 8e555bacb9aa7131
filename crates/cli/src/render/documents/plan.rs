//! A plan as an impact sheet: files, lines, what blocks it, and what would unblock it.

use neuron_model::api::{ActionDoc, EntryDoc, EntryType, PlanDoc};
use neuron_model::{ActionKind, PlanState, Reason, ReasonCode, Verb};

use super::words::{self, FEW, count};
use super::{Page, Show, Tone};

/// The sheet without the command that applies it.
pub struct Impact<'a>(pub &'a PlanDoc);

fn is_dir(side: &Option<EntryDoc>) -> bool {
    side.as_ref().is_some_and(|entry| entry.r#type == EntryType::Directory)
}

impl Page {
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

    fn unblocking(&mut self, plan: &PlanDoc) {
        let has = |code| plan.reasons.iter().any(|reason| reason.code == code);
        if has(ReasonCode::Changed) {
            self.line("To keep those later changes and take back only the rest, add --merge.");
        }
        if has(ReasonCode::Conflict) && plan.verb == Verb::Accept {
            self.line("Change those files so that they no longer conflict, `resolve` them, or leave them out with --exclude PATH.");
        } else if has(ReasonCode::Conflict) {
            self.line(
                "Move or change what is in the way. `neuron-store restore REV PATH` brings back a whole file instead.",
            );
        }
        if plan.reasons.contains(&Reason::general(ReasonCode::Editor)) {
            self.next("The project's editor has lost its connection. If it is gone", "editor release");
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
    fn show(&self, page: &mut Page) {
        let Self(plan) = self;
        let verb = words::name(plan.verb);
        if plan.state == PlanState::Empty {
            return page.line(format!("Nothing to {}.", verb.replace("rollback", "roll back")));
        }
        let lines = plan.actions.iter().filter_map(|action| action.lines);
        let (added, removed) =
            lines.fold((0, 0), |(a, r), lines| (a + u64::from(lines.added), r + u64::from(lines.removed)));
        let deleted = plan.actions.iter().filter(|action| action.kind == ActionKind::Delete).count();
        let deleted = if deleted > 0 { format!(" ({deleted} deleted)") } else { String::new() };
        let blocked = plan.reasons.iter().filter(|reason| reason.path.is_some()).count();
        let blocked = if blocked > 0 { format!("; {blocked} more blocked") } else { String::new() };
        let subject = [verb, words::turns(&plan.turns)].join(" ");
        let title = page.paint(Tone::Strong, format!("Plan {:.12}", plan.id));
        page.line(format!(
            "{title} {}: {}{deleted}, +{added} -{removed} lines{blocked}",
            subject.trim(),
            count(plan.actions.len(), "path")
        ));
        plan.actions.iter().for_each(|action| page.line(format!("  {}", page.action(action))));
        plan.branch.iter().for_each(|branch| page.line(format!("Thread {} goes on in branch {branch}.", plan.thread)));
        if !plan.skipped.is_empty() {
            page.line(format!(
                "Left alone, because somebody else changed them: {}",
                words::several(&plan.skipped, FEW)
            ));
        }
        if plan.state == PlanState::Blocked {
            page.line(format!("{} Nothing was written.", page.paint(Tone::Bad, "Blocked.")));
            page.reasons(&plan.reasons, FEW);
            page.unblocking(plan);
        }
        page.warnings(&plan.warnings);
    }
}

impl Show for PlanDoc {
    fn show(&self, page: &mut Page) {
        Impact(self).show(page);
        match self.operation {
            Some(operation) => page.next("To see how applying it ended", format!("show {operation}")),
            None if self.state == PlanState::Ready => page.next("To carry it out", format!("apply {:.12}", self.id)),
            None => {}
        }
    }
}
