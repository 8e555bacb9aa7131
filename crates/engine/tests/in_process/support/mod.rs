//! A project, a store and an engine for one test.

mod editor;
mod host;
mod world;

pub use editor::Editor;
pub use world::{Provider, World};

/// Nine numbered lines, some replaced.
pub fn lines(replaced: &[(usize, &str)]) -> String {
    let line =
        |n| replaced.iter().find(|(at, _)| *at == n).map_or(format!("line {n}\n"), |(_, text)| format!("{text}\n"));
    (1..=9).map(line).collect()
}
