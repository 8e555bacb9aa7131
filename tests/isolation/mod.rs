//! What a turn sees, and what it can reach.

mod barrier;
mod boundary;
mod filesystem;
mod machines;
mod scratch;
mod tools;
