//! The Neovim plugin, in a real Neovim with the real daemon.

mod blame;
mod buffers;
mod checks;
mod hooks;
mod ownership;
mod privacy;
mod recovery;
mod review;
mod sending;

use crate::support::*;

/// Its files `a` and `b` have thirty lines.
fn world() -> World {
    let world = World::with_provider();
    world.sh("cp a b");
    world
}

/// Keys that replace one line.
fn retype(line: usize, text: &str) -> String {
    format!("{line}GS{text}<Esc>")
}
