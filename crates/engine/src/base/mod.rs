//! What every other module may use.

pub mod context;
pub mod errors;
pub mod locks;
pub mod notifier;
pub mod parallel;
pub mod paths;
pub mod policies;
pub mod reservations;
pub mod settings;
pub mod write_tree;

pub type Answer<T> = Result<T, neuron_model::api::ApiError>;

/// The stack that a thread needs to call the engine. Capturing recurses once for each level of directories.
pub const STACK_SIZE: usize = 64 << 20;

/// Starts a thread that may call the engine.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let span = tracing::debug_span!(parent: None, "background", name);
    std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(move || span.in_scope(work)).map(drop)
}
