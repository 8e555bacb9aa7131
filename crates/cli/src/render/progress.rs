//! The bar that a slow snapshot shows on a terminal. It clears itself away.

use indicatif::{ProgressFinish, ProgressStyle};

use super::words::size;

#[derive(Default)]
pub struct ProgressBar {
    /// Made at the first report, which the daemon sends only when a snapshot is slow.
    bar: Option<indicatif::ProgressBar>,
}

impl ProgressBar {
    pub fn update(&mut self, files: u64, bytes: u64, expected: Option<u64>) {
        let bar = self.bar.get_or_insert_with(|| {
            let template = match expected {
                Some(_) => "Taking a snapshot {bar:30} {human_pos} files, {msg} read",
                None => "Taking the first snapshot {spinner} {human_pos} files, {msg} read",
            };
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
            indicatif::ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(expected.unwrap_or(0).max(files));
        bar.set_message(size(bytes));
        bar.set_position(files);
    }
}
