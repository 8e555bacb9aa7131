//! `checkpoint`: ends a shell's turn and begins the next.

use neuron_model::api::{ApiError, ErrorCode, StepDoc};

use crate::context::Context;
use crate::render::{self, Summary};
use crate::supervise::protocol::{self, Request};
use crate::{Answer, exit};

pub fn run(context: &Context, message: Option<String>) -> Answer<u8> {
    let StepDoc { ended, refusal, .. } = protocol::call(&Request::Checkpoint { message })?;
    let Some(turn) = ended else {
        return Err(refusal.unwrap_or_else(|| ApiError::new(ErrorCode::InvalidState, "no turn is running")));
    };
    context.out.summarise(&turn, &Summary(&turn, &Default::default()));
    let status = exit::for_turn(&turn);
    if status == exit::NEEDS_DECISION {
        render::to_stderr("Those commands are for a terminal outside this shell.\n");
    }
    if let Some(refusal) = &refusal {
        context.out.note(refusal);
    }
    Ok(status)
}
