//! Copy workspaces, the boundary without namespaces, and turns that travel.

mod copies;
mod no_namespaces;
mod no_namespaces_network;
mod recipes;
mod turn_files;
