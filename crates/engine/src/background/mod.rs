//! The threads that work for a project while no request is being served.

pub mod cancel;
mod jobs;
pub mod saves;
pub mod scheduler;
pub mod threads;
