//! How `.gitattributes` files say that a path is merged.

use std::io;
use std::path::Path;

use gix_attributes::search::{MetadataCollection, Outcome};
use gix_attributes::{Search, StateRef};
use neuron_model::RelPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeAttribute {
    Text,
    /// The lines of both sides are kept.
    Union,
    /// The file is never merged.
    Binary,
    /// The name of a merge driver in git's configuration.
    Driver(String),
}

/// `files` are the `.gitattributes` of the directories above `path`, outermost first, each with its directory.
pub fn merge_attribute(files: &[(RelPath, Vec<u8>)], path: &RelPath) -> io::Result<MergeAttribute> {
    let mut names = MetadataCollection::default();
    let mut search = Search::new_globals(Vec::<&Path>::new(), &mut Vec::new(), &mut names)?;
    for (number, (dir, text)) in files.iter().enumerate() {
        let source = dir.as_path().join(".gitattributes");
        // Git reads macros only at the top.
        search.add_patterns_buffer(text, source, Some(Path::new("")), &mut names, number == 0)?;
    }
    let mut outcome = Outcome::default();
    outcome.initialize_with_selection(&names, ["merge"]);
    let case = gix_attributes::glob::pattern::Case::Sensitive;
    search.pattern_matching_relative_path(path.as_bytes().into(), case, Some(false), &mut outcome);
    Ok(match outcome.iter_selected().next().map(|found| found.assignment.state) {
        Some(StateRef::Unset) => MergeAttribute::Binary,
        Some(StateRef::Value(name)) => match &*name.as_bstr().to_string() {
            "text" => MergeAttribute::Text,
            "union" => MergeAttribute::Union,
            "binary" => MergeAttribute::Binary,
            name => MergeAttribute::Driver(name.into()),
        },
        _ => MergeAttribute::Text,
    })
}
