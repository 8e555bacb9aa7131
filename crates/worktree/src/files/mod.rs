//! Opens, inspects and reads single paths of a project.

pub mod filesystem;
pub mod read;
pub mod root;
pub mod spelling;
pub mod stamp;
