//! The released forms of functions that now return a [`CleanUp`]. Each returns whether the intent was closed.

use neuron_model::{Operation, Result};

use crate::files::writer::Writer;
use crate::intent::Intent;
use crate::operation::execute::{ApplyError, EditorOutcome, execute, execute_with_editor};
use crate::operation::journal::HistoryWriter;
use crate::operation::settle::settle;
use crate::operation::sweep::CleanUp;

pub fn apply(
    writer: Writer<'_>,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
) -> Result<bool, ApplyError> {
    Ok(execute(writer, operation, write_history)? == CleanUp::Done)
}

pub fn apply_with(
    writer: Writer<'_>,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
    hand_over: &dyn Fn(&mut Operation) -> EditorOutcome,
) -> Result<bool, ApplyError> {
    Ok(execute_with_editor(writer, operation, write_history, hand_over)? == CleanUp::Done)
}

pub fn recover(
    writer: Writer<'_>,
    intent: &Intent,
    operation: &mut Operation,
    write_history: HistoryWriter<'_>,
) -> Result<bool> {
    Ok(settle(writer, intent, operation, write_history)? == CleanUp::Done)
}
