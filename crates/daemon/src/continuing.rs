//! Turns that go on from a held or draft one: by `run --on`, or as a repair.
//!
//! The new turn has a fresh base, and its view starts as the old turn merged onto that. What does not merge shows the
//! person's version, and is carried along as a conflict until the new turn writes it.

use std::collections::HashSet;
use std::fmt::Write;
use std::time::SystemTime;

use neuron_fusefs::View;
use neuron_model::lifecycle::{Event, Generation};
use neuron_model::{Found, Present, Result, Turn};
use neuron_planner::{Delta, Frozen, Manner, diff, edit_tree, known_actions, reconcile, write_patch};
use neuron_worktree::Scan;

use crate::Answer;
use crate::book::Book;
use crate::edit::Edit;
use crate::publish::generation;

/// Linux passes no single argument longer than 128 KiB, and the task takes up to half of that.
const PATCH_ROOM: usize = 16 << 10;
const INSTRUCTION_ROOM: usize = 12 << 10;
const LEFT_OUT_ROOM: usize = 3 << 10;

impl Book<'_> {
    /// Starts `turn` from the changes of `earlier`. Returns what its view is to show, and the person's content at each
    /// path that did not merge.
    pub fn carry_over(&self, earlier: &Turn, turn: &mut Turn, scan: &Scan) -> Answer<(Scan, Vec<Generation>)> {
        let base = Frozen(self.store, turn.base);
        let original = self.original(earlier)?;
        let mut deltas = self.resolved(earlier, &original, &base)?;
        if turn.origin.is_repair {
            self.leave_out(earlier, &original, &mut deltas, &earlier.proposal.left_out)?;
        }
        let outline = reconcile(self.store, &base, &deltas, Manner::Merge)?;
        let edits: Vec<_> = outline.actions.into_iter().map(|action| (action.path, action.target.into())).collect();
        let start = edit_tree(self.store, Some(turn.base), &edits)?;

        let refused: HashSet<_> = outline.reasons.into_iter().filter_map(|reason| reason.path).collect();
        turn.proposal.carried =
            deltas.into_iter().filter(|delta| refused.contains(&delta.path)).map(Into::into).collect();
        turn.origin.start = Some(start);
        let saves = turn.proposal.carried.iter().map(|shift| generation(&base, &shift.path)).collect::<Result<_>>()?;
        Ok((scan.recast(self.store, start, SystemTime::now().into())?, saves))
    }

    /// Part of capture.
    pub fn settle_carried(&self, view: &View, turn: &mut Turn) -> Result<()> {
        if turn.origin.yields && turn.origin.start == Some(turn.result) {
            // It added nothing, and the turn that it continues still has the rest.
            (turn.result, turn.proposal.carried) = (turn.base, Vec::new());
        }
        for shift in std::mem::take(&mut turn.proposal.carried) {
            // Writing an ignored path makes only scratch, which cannot stand in for the change.
            if !view.wrote(&shift.path) || Frozen(self.store, turn.base).look(&shift.path)? == Found::Opaque {
                turn.proposal.carried.push(shift);
            }
        }
        Ok(())
    }

    /// A patch for an agent to read, cut at `most` bytes.
    pub fn short_patch(&self, deltas: &[Delta], most: usize) -> String {
        let mut room = vec![0; most];
        let mut left = &mut room[..];
        let whole = write_patch(self.store, &known_actions(deltas), &mut left).is_ok();
        let len = most - left.len();
        let text = String::from_utf8_lossy(&room[..len]).replace('\0', "?");
        format!("{}{}", &text[..text.floor_char_boundary(most)], if whole { "" } else { "\n[cut short]\n" })
    }

    /// The prompt for `turn`, which repairs `earlier`. All of it comes from saved files.
    pub fn repair_prompt(&self, earlier: &Turn, turn: &Turn) -> Answer<String> {
        let left_out = self.left_out_of_repair(earlier)?;
        let base = Frozen(self.store, turn.base);
        let conflicts: Vec<Delta> = turn.proposal.carried.iter().cloned().map(Into::into).collect();
        let saved = conflicts.iter().map(|delta| Ok(Delta { to: base.look(&delta.path)?, ..delta.clone() }));
        let saved = saved.collect::<Result<Vec<_>>>()?;
        let in_place = diff(self.store, turn.base, turn.origin.start.unwrap_or(turn.base))?;
        let patch = |deltas: &[Delta]| self.short_patch(deltas, PATCH_ROOM);
        let instructions = turn.attendance.instructions().join("\n\n");
        // The newest matter most.
        let instructions =
            &instructions[instructions.ceil_char_boundary(instructions.len().saturating_sub(INSTRUCTION_ROOM))..];

        let mut prompt = String::from(
            "Revise your earlier work on the task below. The files are as the person last saved them, with those of \
             your changes that still apply. Make each conflicting change again in a way that keeps the person's \
             changes. A conflicting file counts as settled only once you have written it.\n",
        );
        for (title, text) in [
            ("The task", &*turn.message),
            ("The person's instructions", instructions),
            ("Your changes that conflict, and are not in the files", &patch(&conflicts)),
            ("What the person saved in those files", &patch(&saved)),
            (
                "Your changes that the person has left out, and that you must not make again",
                &self.short_patch(&left_out, LEFT_OUT_ROOM),
            ),
            ("Your changes that are in the files", &patch(&in_place)),
        ] {
            if !text.is_empty() {
                let _ = write!(prompt, "\n## {title}\n\n{}\n", text.trim_end());
            }
        }
        Ok(prompt)
    }
}

impl Edit<'_> {
    /// Tells the turn that `turn` continues, if that is still waiting for it, how it ended.
    pub fn tell_continued(&mut self, turn: &Turn, event: Event) -> Result<()> {
        let earlier = turn.origin.continues.map(|id| self.book.named::<Turn>(&id)).transpose()?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.successor == Some(turn.id))
            && let Some((phase, _)) = earlier.phase.on(event)
        {
            self.put_turn(&Turn {
                phase,
                successor: earlier.successor.filter(|_| event == Event::Supersede),
                ..earlier
            });
        }
        Ok(())
    }
}
