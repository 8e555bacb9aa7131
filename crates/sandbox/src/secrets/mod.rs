//! Where the person's secrets usually are: in files, in settings that also hold other things, and in variables.

pub mod files;
pub mod settings;
pub mod variables;
