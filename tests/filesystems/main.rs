//! What is particular to each kind of filesystem, on the real ones. `make test-filesystems` runs this as root.

mod names;
mod owners;
#[allow(dead_code, unused_imports)]
#[path = "../support/mod.rs"]
mod support;
mod writing;
