//! How much one snapshot takes on. A project past a limit has nearly always lost an ignore rule.

use std::cmp::Reverse;

use neuron_model::{ExceededLimit, Fault, RelPath, Result};

use crate::listing::{Listing, Totals};

/// A pass reads this much before it has seen how much there is. It then only counts, and another pass reads the rest.
const READ_UNCOUNTED: u64 = 16 << 20;
const NAMED: usize = 3;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most files that a project may track.
    pub files: u64,
    /// The most bytes that one snapshot may have to read.
    pub new_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { files: 5_000_000, new_bytes: 32 << 30 }
    }
}

impl Limits {
    pub(crate) fn allowance(&self) -> u64 {
        self.new_bytes.min(READ_UNCOUNTED)
    }

    /// Fails if the project is past a limit. The pass that made `listing` read `read` bytes, and was `cut_short` if it
    /// met too many files to go on.
    pub(crate) fn enforce(&self, listing: &Listing, cut_short: bool, read: u64) -> Result<()> {
        let refuse = |excess, weigh| Err(Fault::TooLarge { excess, largest: largest(listing, weigh) });
        if cut_short || listing.totals.files > self.files {
            refuse(ExceededLimit::Files(self.files), |totals: Totals| totals.files)
        } else if listing.totals.unread_bytes.saturating_add(read) > self.new_bytes {
            refuse(ExceededLimit::NewBytes(self.new_bytes), |totals: Totals| totals.unread_bytes)
        } else {
            Ok(())
        }
    }
}

/// The heaviest paths, each followed down for as long as one entry has most of its weight.
fn largest(listing: &Listing, weigh: fn(Totals) -> u64) -> Vec<(RelPath, u64)> {
    let mut tops: Vec<_> = listing.entries.iter().filter(|seen| weigh(seen.totals()) > 0).collect();
    tops.sort_by_key(|seen| Reverse(weigh(seen.totals())));
    let followed = tops.into_iter().take(NAMED).map(|mut seen| {
        let mut path = RelPath::root().join(&seen.name);
        while let Some(inner) = (seen.below.iter().flat_map(|below| &below.entries))
            .find(|inner| weigh(inner.totals()) > weigh(seen.totals()) / 4 * 3 && weigh(inner.totals()) > 1)
        {
            (path, seen) = (path.join(&inner.name), inner);
        }
        (path, weigh(seen.totals()))
    });
    followed.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_gives_the_default_limits() {
        let super::Limits { files, new_bytes } = super::Limits::default();
        let readme = include_str!("../../../../README.md").replace(',', "");
        assert!(readme.contains(&format!("may track {files} files and a snapshot read {} GiB", new_bytes >> 30)));
    }
}
