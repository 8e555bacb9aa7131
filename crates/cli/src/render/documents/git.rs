//! What turns and operations do in git, and the results of `commit`, `blame` and `bisect`.

use neuron_git::short_name;
use neuron_model::api::{BlameDoc, CommitDoc, GitActionsDoc, RefActionDoc, TurnDoc};
use neuron_model::{GitState, GitWork, RelPath, TurnId, TurnState, printable};
use serde::Serialize;

use crate::render::printer::{Printer, Show, Tone};
use crate::render::words::{self, FEW, count, several};

/// What `bisect` has found.
#[derive(Serialize)]
pub struct Bisection {
    /// The turn that broke the test, if exactly one can have.
    pub turn: Option<TurnId>,
    pub message: String,
    /// The turns between the last state that passes and the first that fails.
    pub suspects: Vec<TurnId>,
    /// The turns at which those two states are. Each is null if there is no such state.
    pub passes_at: Option<TurnId>,
    pub fails_at: Option<TurnId>,
    pub runs: usize,
}

fn place(repository: &RelPath) -> String {
    if repository.is_root() { String::new() } else { format!(" in {repository}") }
}

/// A ref as people call it, such as "tag v9".
fn kind_and_name(name: &str) -> String {
    let kinds = [("refs/tags/", "tag"), ("refs/heads/", "branch")];
    let named = kinds.iter().find_map(|(start, kind)| Some((kind, name.strip_prefix(start)?)));
    named.map_or_else(|| short_name(name.as_bytes()), |(kind, name)| format!("{kind} {}", printable(name.as_bytes())))
}

fn summary(work: &GitWork) -> String {
    let moved = work.refs.iter().filter(|moved| moved.name != "HEAD" || work.refs.len() == 1);
    let names =
        |names: Vec<&String>| several(&names.iter().map(|name| short_name(name.as_bytes())).collect::<Vec<_>>(), 4);
    let (moved, mut parts) = (names(moved.map(|moved| &moved.name).collect()), Vec::new());
    if !work.commits.is_empty() {
        parts.push(format!("{}, on {moved}", count(work.commits.len(), "commit")));
    } else if work.switched_to.as_ref() != Some(&moved) {
        for (act, is_new) in [("creates", true), ("moves", false)] {
            let refs = work.refs.iter().filter(|own| own.before.is_none() == is_new && own.name != "HEAD");
            let refs: Vec<_> = refs.map(|own| kind_and_name(&own.name)).collect();
            parts.extend((!refs.is_empty()).then(|| format!("{act} {}", several(&refs, 4))));
        }
        if parts.is_empty() && !moved.is_empty() {
            parts.push(format!("moves {moved}"));
        }
    }
    parts.extend(work.switched_to.as_ref().map(|branch| format!("switches to {}", printable(branch.as_bytes()))));
    if !work.deleted.is_empty() {
        parts.push(format!("deletes {}", names(work.deleted.iter().collect())));
    }
    if work.staged > 0 && parts.is_empty() {
        parts.push(format!("changes what is staged of {}", count(work.staged, "file")));
    }
    if parts.is_empty() { "a new repository".into() } else { parts.join("; ") }
}

fn ref_action(RefActionDoc { name, expected, target }: &RefActionDoc) -> String {
    let side =
        |value: &String| if value.starts_with("refs/") { short_name(value.as_bytes()) } else { format!("{value:.10}") };
    let name = short_name(name.as_bytes());
    match (expected, target) {
        (Some(expected), Some(target)) => format!("{name} {} -> {}", side(expected), side(target)),
        (None, Some(target)) => format!("{name} created at {}", side(target)),
        (expected, None) => format!("{name} deleted (was {})", expected.as_ref().map(side).unwrap_or_default()),
    }
}

impl Printer {
    /// `most` limits how many commits are listed for each repository.
    pub fn git_work(&mut self, turn: &TurnDoc, most: usize) {
        for work in &turn.git {
            let state = match work.state {
                GitState::Landed => "",
                GitState::Waiting => ", waiting on a ref of their own",
                GitState::Kept => ", not in your repository",
            };
            self.line(format!("Git{}{state}: {}", place(&work.repository), summary(work)));
            self.list(
                work.commits.iter().map(|(hash, subject)| printable(format!("{hash:.10} {subject}").as_bytes())),
                most,
                "",
            );
        }
        let is_applied = matches!(turn.state, TurnState::Applied | TurnState::NoChange);
        if is_applied && turn.git.iter().any(|work| work.state == GitState::Kept && !work.commits.is_empty()) {
            self.suggest("To bring the commits over", format!("accept {} --commits", turn.id));
        }
    }

    pub fn git_actions(&mut self, all: &[GitActionsDoc]) {
        for actions in all {
            let mut parts: Vec<_> = actions.refs.iter().map(ref_action).collect();
            for (applies, text) in [
                (actions.creates, "the repository created".into()),
                (actions.removes, "the repository removed".into()),
                (actions.stashes_added > 0, format!("{} stashed", count(actions.stashes_added, "change"))),
                (actions.stashes_dropped > 0, format!("{} dropped", count(actions.stashes_dropped, "stashed change"))),
                (actions.index > 0, format!("{} in the index", count(actions.index, "file"))),
            ] {
                if applies {
                    parts.push(text);
                }
            }
            if !parts.is_empty() {
                self.line(format!("Git{}: {}", place(&actions.repository), several(&parts, FEW)));
            }
        }
    }
}

impl Show for CommitDoc {
    fn show(&self, out: &mut Printer) {
        for line in self.output.lines() {
            out.line(printable(line.as_bytes()));
        }
        let Some(commit) = &self.commit else { return out.line("Nothing to commit: HEAD has those changes.") };
        out.line(format!(
            "Committed {}: {}",
            out.paint(Tone::Strong, format!("{commit:.10}")),
            count(self.paths.len(), "file")
        ));
        out.list(self.paths.iter().map(ToString::to_string), FEW, "");
    }
}

impl Show for BlameDoc {
    fn show(&self, out: &mut Printer) {
        let widest = self.turns.iter().map(|turn| turn.id.to_string().len()).max().unwrap_or(0).max("you".len());
        let digits = self.lines.len().to_string().len();
        for line in &self.lines {
            let author = match line.turn {
                Some(turn) => out.paint(Tone::Command, format!("{:<widest$}", turn.to_string())),
                None => out.paint(Tone::Faint, format!("{:<widest$}", "you")),
            };
            let text = printable(line.text.replace('\t', "    ").as_bytes());
            out.line(format!("{author} {} {text}", out.paint(Tone::Faint, format!("{:>digits$}", line.line))));
        }
        if !self.turns.is_empty() {
            out.line("");
        }
        for turn in &self.turns {
            let agent =
                turn.agent.as_ref().map(|agent| format!(" {}", printable(agent.as_bytes()))).unwrap_or_default();
            let id = out.paint(Tone::Command, format!("{:<widest$}", turn.id.to_string()));
            out.line(format!("{id} {}{agent}: {}", words::local_time(&turn.started), words::first_line(&turn.message)));
        }
    }
}

impl Show for Bisection {
    fn show(&self, out: &mut Printer) {
        match (self.turn, self.passes_at, self.fails_at) {
            (Some(turn), ..) => {
                out.line(format!(
                    "{} broke the test: {}",
                    out.paint(Tone::Strong, turn),
                    words::first_line(&self.message)
                ));
                out.suggest("To see it", format!("diff {turn}"));
                out.suggest("To take it back", format!("revert {turn}"));
            }
            _ if !self.suspects.is_empty() => {
                out.line(format!(
                    "One of these turns broke the test, which could not judge between them: {}",
                    several(&self.suspects, FEW)
                ));
            }
            (_, Some(before), Some(after)) => {
                out.line(format!(
                    "No turn broke the test. Something else changed the project between {before} and {after}."
                ));
            }
            (_, Some(newest), None) => out.line(format!("The test still passes at {newest}, so no turn broke it.")),
            (_, None, Some(oldest)) => {
                out.line(format!("The test fails at {oldest} already, which is as far back as it could judge."))
            }
            (_, None, None) => out.line("The test could judge no state of the project."),
        }
    }
}
