//! Lets the person decide about a held turn without leaving their agent.

use std::io::Write;

use neuron_model::api::{self, Document, OperationDoc, PlanRequest, TurnDoc};
use neuron_model::{OperationState, Side, TurnState};

use super::checker::{Audience, Checker};
use super::excerpt::{Excerpt, Keep};
use super::screen::Screen;
use crate::client::Client;
use crate::render::{self, Outcome, Printer, Show};
use crate::{Answer, conflicts, page};

pub struct Question<'a> {
    pub checker: Checker<'a>,
    pub client: &'a mut Client,
    pub screen: &'a Screen<'a>,
    /// The address of the review page, once this run serves it.
    pub page: &'a mut Option<String>,
}

fn choices(turn: &TurnDoc) -> String {
    let first =
        if conflicts::is_conflicted(turn) { "In the conflicts keep [m]ine or take [t]heirs" } else { "[a]ccept" };
    format!("\n{first}, see the [d]iff, [r]eject, open the [p]age, or decide [l]ater? ")
}

impl Question<'_> {
    /// Asks until the turn is no longer held, or the person leaves it for later. Returns the turn as it is then.
    pub fn ask(&mut self, mut turn: TurnDoc) -> TurnDoc {
        let mut remark = String::new();
        while turn.state == TurnState::Held {
            self.screen.discard_input();
            self.screen.clear();
            let found = conflicts::for_summary(self.client, self.checker.place, &turn);
            self.screen.print(&(self.text(&Outcome(&turn)) + self.text(&found).trim_end() + "\n" + &remark));
            let outcome = match self.screen.ask(&choices(&turn)).as_deref() {
                None | Some("l" | "later") => break,
                Some("a" | "accept") => self.accept(&mut turn),
                Some("r" | "reject") => self.reject(&mut turn),
                Some("m" | "mine") => self.resolve(&mut turn, Side::Mine),
                Some("t" | "theirs") => self.resolve(&mut turn, Side::Theirs),
                Some("d" | "diff") => self.show_diff(&turn),
                Some("p" | "page") => self.open_page(),
                // The person may have decided in the page, or in another terminal.
                Some(_) => self.look_again(&mut turn).map(|()| String::new()),
            };
            remark = outcome.unwrap_or_else(|error| self.text(&render::with_hint(error)));
        }
        turn
    }

    fn text(&self, thing: &impl Show) -> String {
        Printer::for_stream(self.screen.terminal()).render(thing)
    }

    fn look_again(&mut self, turn: &mut TurnDoc) -> Answer<()> {
        if let Document::Turn(now) =
            self.client.call(api::Show { place: self.checker.place.clone(), id: turn.id.to_string() })?
        {
            *turn = now;
        }
        Ok(())
    }

    fn accept(&mut self, turn: &mut TurnDoc) -> Answer<String> {
        let wish = PlanRequest::accept(turn.id);
        let outcome = self.client.call(api::Perform { place: self.checker.place.clone(), wish })?;
        self.look_again(turn)?;
        match outcome {
            Document::Operation(OperationDoc { id, state: OperationState::Committed, rescued, warnings, .. }) => {
                turn.rescued = rescued.into_iter().map(|path| (id, path)).collect();
                turn.warnings.extend(warnings);
                turn.warnings.sort();
                turn.warnings.dedup();
                Ok(String::new())
            }
            Document::Plan(plan) if !plan.reasons.is_empty() => {
                // What is in the way may have come since the turn was held.
                (turn.reasons, turn.other_changes) = (plan.reasons, plan.other_changes);
                Ok("It cannot be accepted as it is.\n".into())
            }
            other => Ok(self.text(&other)),
        }
    }

    fn reject(&mut self, turn: &mut TurnDoc) -> Answer<String> {
        *turn = self.client.call(api::Reject { place: self.checker.place.clone(), turn: turn.id })?;
        Ok(String::new())
    }

    /// Takes one side in every conflict, and applies the turn unless something else holds it.
    fn resolve(&mut self, turn: &mut TurnDoc, side: Side) -> Answer<String> {
        let place = self.checker.place;
        self.client.call(api::ResolveAll { place: place.clone(), turn: turn.id, side })?;
        let merged =
            self.client.call(api::Retry { place: place.clone(), turn: turn.id, policy: None, sender: None })?;
        *turn = self.checker.run_if_due(self.client, merged, Audience::Screen(self.screen));
        Ok(String::new())
    }

    /// Shows the turn's patch, a screen at a time.
    fn show_diff(&mut self, turn: &TurnDoc) -> Answer<String> {
        let mut patch = Excerpt::new(Keep::Start);
        self.client.stream(api::Diff::of(self.checker.place.clone(), turn.id), &mut patch)?;
        let (patch, terminal) = (patch.into_text(), self.screen.terminal());
        let (lines, mut writer) =
            (Vec::from_iter(patch.trim_end().lines()), render::PatchWriter::new(terminal, terminal));
        let mut pages = lines.chunks(self.screen.rows().saturating_sub(2).max(1)).peekable();
        while let Some(page) = pages.next() {
            self.screen.clear();
            let _ = writeln!(writer, "{}", page.join("\n")).and_then(|()| writer.flush());
            let question = if pages.peek().is_some() { "Enter for more, or q: " } else { "Enter to go back: " };
            if self.screen.ask(question).is_none_or(|answer| !answer.is_empty()) {
                break;
            }
        }
        Ok(String::new())
    }

    fn open_page(&mut self) -> Answer<String> {
        let url = match self.page.clone() {
            Some(url) => url,
            None => self.page.insert(page::serve_in_background(self.checker.context)?).clone(),
        };
        page::open_on_desktop(&url);
        Ok(format!("\nThe page is at {url}\nPress Enter once you have decided there.\n"))
    }
}
