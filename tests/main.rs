//! The real binary, with real mounts and a real sandbox. Each test has its own home, store and daemon.

mod bad_input;
mod boundary;
mod crashes;
mod daemon;
mod filesystem;
mod git;
mod history;
mod model;
mod output;
mod publishing;
mod scratch;
mod support;
mod terminal;
mod tools;
mod turns;
mod workspace;
