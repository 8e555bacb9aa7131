//! Man pages, made from the command line's own definition.

use std::path::Path;

use clap::CommandFactory;
use neuron_model::At;

use crate::args::Cli;
use crate::{Answer, exit};

pub fn write(dir: &Path) -> Answer<u8> {
    std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir)).at("write to", dir)?;
    Ok(exit::DONE)
}
