//! Which paths are version-control metadata. Metadata is never part of a manifest, and no operation writes it.

/// What git, jj, Mercurial, Sapling and Subversion keep at the top of a checkout.
const NAMES: [&[u8]; 5] = [b".git", b".jj", b".hg", b".sl", b".svn"];

/// Whether an entry with this name is version-control metadata, in whichever directory it is.
pub fn is_metadata_name(name: &[u8]) -> bool {
    NAMES.contains(&name)
}
