//! The real binary, with real mounts and a real sandbox. Each test has its own home, store and daemon.

mod bad_input;
mod boundary;
mod browsing;
mod collection;
mod crashes;
mod daemon;
mod damage;
mod filesystem;
mod formats;
mod git;
mod history;
mod model;
mod output;
mod projects;
mod publishing;
mod scratch;
mod settings;
mod support;
mod terminal;
mod tools;
mod turns;
mod watcher;
mod workspace;
