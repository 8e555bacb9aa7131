//! Threads, messages, branches and checks.

use neuron_model::api::{BranchesDoc, MessageDoc, MessageState, TestRunDoc, ThreadDoc, ThreadsDoc, TurnDoc};
use neuron_model::lifecycle::ThreadState;

use super::lists::first_line;
use super::words::{self, FEW, quoted, several, thread_option};
use super::{Page, Show, Tone};

/// The verdict after a check.
pub struct Checked<'a>(pub &'a TurnDoc);

impl Page {
    pub(super) fn checks(&mut self, turn: &TurnDoc) {
        let (tone, label) = if turn.tested { (Tone::Good, "Tested") } else { (Tone::Caution, "Not tested") };
        self.line(self.paint(tone, label));
        for TestRunDoc { command, exit_code, changed_inputs, current, .. } in &turn.checks {
            let outcome = if *exit_code == 0 { "passed".into() } else { format!("exited with {exit_code}") };
            let caveat = match (current, changed_inputs) {
                (false, _) => ", on other content",
                (_, true) => ", and changed its own inputs",
                _ => "",
            };
            let words: Vec<_> = command.iter().map(|word| quoted(word.as_bytes())).collect();
            self.line(format!("  {}: {outcome}{caveat}", words.join(" ")));
        }
    }
}

impl Show for Checked<'_> {
    fn show(&self, page: &mut Page) {
        page.text += &format!("{} ", page.paint(Tone::Strong, self.0.id));
        page.checks(self.0);
    }
}

impl Show for MessageDoc {
    fn show(&self, page: &mut Page) {
        let turn = self.turn.map(|turn| format!(" as {turn}")).unwrap_or_default();
        page.line(format!(
            "{} {}{turn} in thread {}: {}",
            page.paint(Tone::Strong, self.id),
            words::name(self.state),
            self.thread,
            first_line(&self.text)
        ));
        if self.replayed {
            page.line("It had been sent before. Nothing was added now.");
        }
        if self.state != MessageState::Cancelled {
            page.next("To follow it", format!("output {} --follow", self.id));
        }
    }
}

impl Show for ThreadDoc {
    fn show(&self, page: &mut Page) {
        let tone = match self.state {
            ThreadState::Idle => Tone::Faint,
            ThreadState::Running => Tone::Good,
            _ => Tone::Caution,
        };
        let provider =
            self.provider.as_ref().map(|name| format!(", with {}", quoted(name.as_bytes()))).unwrap_or_default();
        let (name, state) = (page.paint(Tone::Strong, &self.name), page.paint(tone, words::name(self.state)));
        page.line(format!("{name} {state}, on {}{provider}", self.branch));
        self.turn.iter().for_each(|turn| {
            page.line(format!("  {} {}: {}", turn.id, words::name(turn.phase), first_line(&turn.message)))
        });
        page.list(
            self.queued.iter().map(|message| format!("{} queued: {}", message.id, first_line(&message.text))),
            FEW,
            " queued",
        );
        self.failure.iter().for_each(|failure| failure.show(page));
        let option = thread_option(&self.name);
        match self.state {
            ThreadState::Stalled | ThreadState::NeedsSender => {
                page.next("  To go on in this environment", format!("threads resume{option}"))
            }
            ThreadState::NeedsChoice => page.next("  To see the choice", format!("branch list{option}")),
            ThreadState::Held | ThreadState::NeedsRecovery => page.next("  To see why", "status"),
            ThreadState::Idle | ThreadState::Running => {}
        }
    }
}

impl Show for ThreadsDoc {
    fn show(&self, page: &mut Page) {
        self.threads.iter().for_each(|thread| thread.show(page));
        if self.threads.is_empty() {
            page.line("No threads yet.");
        }
    }
}

impl Show for BranchesDoc {
    fn show(&self, page: &mut Page) {
        for branch in &self.branches {
            let parent = branch.parent.map(|parent| format!(" from {parent}")).unwrap_or_default();
            let newest: Vec<_> = branch.turns.iter().rev().collect();
            let turns = if newest.is_empty() { "no turns".into() } else { several(&newest, FEW) };
            let (mark, archived) =
                (if branch.active { "*" } else { " " }, if branch.archived { " (archived)" } else { "" });
            page.line(format!("{mark} {}{parent}{archived}: {turns}", page.paint(Tone::Strong, branch.id)));
        }
        if self.needs_choice {
            page.line(
                page.paint(Tone::Caution, "The files do not match this branch, so no turn starts until you choose."),
            );
            for (label, turns) in [
                ("In the files, and not on the branch", &self.surplus),
                ("On the branch, and not in the files", &self.missing),
            ] {
                if !turns.is_empty() {
                    page.line(format!("  {label}: {}", several(turns, FEW)));
                }
            }
            page.next("To keep the files", format!("branch keep{}", thread_option(&self.thread)));
            page.next("To make them match", format!("branch restore{}", thread_option(&self.thread)));
        }
    }
}
