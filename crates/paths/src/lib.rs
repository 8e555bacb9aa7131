//! Looks up paths on the machine: programs on `PATH`, and where symbolic links lead. Nothing here knows of a project.

mod links;
mod programs;

pub use links::{LinkTrace, resolve_links, trace_links};
pub use programs::{find_program, find_program_also_in};
