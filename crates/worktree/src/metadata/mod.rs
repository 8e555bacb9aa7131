//! Which paths are version-control metadata. Metadata is never part of a manifest, and no operation writes it as a file.
//!
//! Most metadata is known by its name alone. A git directory can also have any other name, such as `.bare`, when a
//! `.git` file or link points at it; [`paths::MetadataPaths`] knows both kinds.

pub mod dirs;
pub mod outside;
pub mod paths;
