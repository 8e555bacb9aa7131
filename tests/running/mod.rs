//! Starting, ending and checking turns.

mod checks;
mod large_work;
mod shell;
mod signals;
mod terminal;
mod turns;
mod workspace;
