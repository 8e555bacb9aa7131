//! What has come of a verb just now, with the best command to type next.

use neuron_model::PlanState;
use neuron_model::api::{Document, PlanDoc, PlanRequest, RewindMode};

use super::turns::conflicts::Conflicts;
use crate::render::printer::{Printer, Show};
use crate::render::shell::quoted;
use crate::render::words::{self, FEW, thread_option};

pub struct VerbOutcome {
    /// An operation, or a plan that was not carried out.
    pub document: Document,
    pub merging: Option<Merging>,
    /// The conflicts that keep a turn from being accepted.
    pub conflicts: Conflicts,
}

/// What the same verb would do with `--merge`.
pub struct Merging {
    pub request: PlanRequest,
    pub plan: PlanDoc,
}

/// The words of a command that has `--merge`, without that flag.
fn command(request: &PlanRequest) -> String {
    match request {
        PlanRequest::Undo { thread, .. } => format!("undo{}", thread_option(thread)),
        PlanRequest::Redo { thread, .. } => format!("redo{}", thread_option(thread)),
        PlanRequest::Align { thread, .. } => format!("align{}", thread_option(thread)),
        PlanRequest::Revert { id, .. } => format!("revert {}", quoted(id.as_bytes())),
        PlanRequest::Reapply { turn, .. } => format!("reapply {turn}"),
        PlanRequest::Rewind { turn, after, mode, .. } => {
            let mode = if *mode == RewindMode::Both { String::new() } else { format!(" --mode {}", words::name(mode)) };
            format!("rewind {turn}{}{mode}", if *after { " --after" } else { "" })
        }
        _ => "…".into(),
    }
}

impl Show for VerbOutcome {
    fn show(&self, out: &mut Printer) {
        match &self.document {
            Document::Operation(operation) => out.operation(operation, !operation.replayed),
            Document::Plan(plan) if plan.state == PlanState::Blocked => {
                out.blocked(plan);
                self.conflicts.show(out);
                match &self.merging {
                    Some(Merging { plan: merged, .. }) if merged.state == PlanState::Blocked => {
                        out.line("--merge would not help:");
                        out.reasons(&merged.reasons, &merged.other_changes, FEW);
                        out.unblocking(merged);
                    }
                    Some(Merging { request, .. }) => {
                        out.suggest("To do it and keep those changes", format!("{} --merge", command(request)));
                    }
                    None => out.unblocking(plan),
                }
            }
            other => other.show(out),
        }
    }
}
