//! Lets the person decide about a held turn without leaving their agent.

use neuron_model::api::{self, Choice, Document, OperationDoc, PlanRequest, TurnDoc};
use neuron_model::{At, Bytes, OperationState, ReasonCode, RelPath, TurnState};

use super::checker::{Audience, Checker};
use super::excerpt::{Excerpt, Keep};
use super::screen::Screen;
use crate::client::Client;
use crate::render::{self, Outcome, Printer, Show};
use crate::{Answer, page};

pub struct Question<'a> {
    pub checker: Checker<'a>,
    pub client: &'a mut Client,
    pub screen: &'a Screen<'a>,
    /// The address of the review page, once this run serves it.
    pub page: &'a mut Option<String>,
}

fn conflicts(turn: &TurnDoc) -> impl Iterator<Item = &RelPath> {
    turn.reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict).filter_map(|reason| reason.path.as_ref())
}

fn choices(turn: &TurnDoc) -> String {
    let publish =
        if conflicts(turn).next().is_some() { "In the conflicts keep [m]ine or take [t]heirs" } else { "[a]ccept" };
    format!("\n{publish}, see the [d]iff, [r]eject, open the [p]age, or decide [l]ater? ")
}

impl Question<'_> {
    /// Asks until the turn is no longer held, or the person leaves it for later. Returns the turn as it is then.
    pub fn ask(&mut self, mut turn: TurnDoc) -> TurnDoc {
        let mut remark = String::new();
        while turn.state == TurnState::Held {
            self.screen.discard_input();
            self.screen.clear();
            self.screen.print(&(self.text(&Outcome(&turn)) + &remark));
            let outcome = match self.screen.ask(&choices(&turn)).as_deref() {
                None | Some("l" | "later") => break,
                Some("a" | "accept") => self.accept(&mut turn),
                Some("r" | "reject") => self.reject(&mut turn),
                Some("m" | "mine") => self.resolve(&mut turn, &Choice::Mine),
                Some("t" | "theirs") => self.resolve(&mut turn, &Choice::Theirs),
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
        let (exclude, exclude_hunks, include) = Default::default();
        let wish = PlanRequest::Accept {
            turn: Some(turn.id),
            thread: turn.thread.clone(),
            exclude,
            exclude_hunks,
            include,
            commits: false,
        };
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
                turn.reasons = plan.reasons;
                Ok("It cannot be accepted as it is.\n".into())
            }
            other => Ok(self.text(&other)),
        }
    }

    fn reject(&mut self, turn: &mut TurnDoc) -> Answer<String> {
        *turn = self.client.call(api::Reject { place: self.checker.place.clone(), turn: turn.id })?;
        Ok(String::new())
    }

    /// Takes one side in every conflict, and publishes the turn unless something else holds it.
    fn resolve(&mut self, turn: &mut TurnDoc, choice: &Choice) -> Answer<String> {
        let place = self.checker.place;
        let project = self.client.call(api::FindProject { place: place.clone(), project: None })?.path;
        for path in conflicts(turn) {
            let path = Bytes::from(project.as_path().join(path.as_path()).as_path());
            self.client.call(api::Resolve {
                by_driver: false,
                place: place.clone(),
                turn: turn.id,
                path,
                choice: choice.clone(),
                seen: None,
            })?;
        }
        let merged =
            self.client.call(api::Retry { place: place.clone(), turn: turn.id, policy: None, sender: None })?;
        *turn = self.checker.run_if_due(self.client, merged, Audience::Screen(self.screen));
        Ok(String::new())
    }

    /// Shows the turn's patch, a screen at a time.
    fn show_diff(&mut self, turn: &TurnDoc) -> Answer<String> {
        let mut patch = Excerpt::new(Keep::Start);
        self.client.stream(
            api::Diff { place: self.checker.place.clone(), from: turn.id.to_string(), to: None, hide: Vec::new() },
            &mut patch,
        )?;
        let patch = patch.into_text();
        let (lines, mut writer) = (
            Vec::from_iter(patch.trim_end().lines()),
            render::PatchWriter::new(self.screen.terminal().try_clone().at("use", "/dev/tty")?),
        );
        let mut pages = lines.chunks(self.screen.rows().saturating_sub(2).max(1)).peekable();
        while let Some(page) = pages.next() {
            self.screen.clear();
            let _ = std::io::Write::write_all(&mut writer, (page.join("\n") + "\n").as_bytes());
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
