//! What people and programs rely on: output, settings, the API and installation.

mod api;
mod compatibility;
mod installing;
mod output;
mod settings;
