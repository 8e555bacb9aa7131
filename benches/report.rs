//! Medians, spread and ratios, as a table and as JSON.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Figure {
    pub median: f64,
    least: f64,
    most: f64,
    runs: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub work: String,
    pub unit: String,
    pub ours: Figure,
    pub peer: Option<(String, Figure)>,
    /// The most that the ratio may be or, with no peer, the figure.
    pub target: Option<f64>,
}

#[derive(Default)]
pub struct Report(pub Vec<Row>);

impl Figure {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        Self {
            median: samples[samples.len() / 2],
            least: samples[0],
            most: samples[samples.len() - 1],
            runs: samples.len(),
        }
    }

    fn text(&self, unit: &str) -> String {
        let (scale, unit, digits) = match unit {
            "s" if self.median < 1.0 => (1000.0, "ms", usize::from(self.median < 0.1)),
            "s" => (1.0, "s", 2),
            _ => (1.0, unit, usize::from(self.median < 100.0) + usize::from(self.median < 1.0)),
        };
        let [median, least, most] =
            [self.median, self.least, self.most].map(|value| format!("{:.digits$}", value * scale));
        if least == most { format!("{median} {unit}") } else { format!("{median} {unit} ({least}–{most})") }
    }
}

impl Row {
    pub fn at_most(&mut self, target: f64) {
        self.target = Some(target);
    }

    pub fn ratio(&self) -> Option<f64> {
        self.peer.as_ref().map(|(_, theirs)| self.ours.median / theirs.median)
    }

    pub fn misses(&self) -> bool {
        self.target.is_some_and(|target| self.ratio().unwrap_or(self.ours.median) > target)
    }

    fn line(&self) -> String {
        let Self { work, unit, ours, .. } = self;
        let peer = self.peer.as_ref().zip(self.ratio());
        let peer = peer.map_or("| |".into(), |((name, theirs), ratio)| {
            format!("{name} | {} | {ratio:.*}", theirs.text(unit), if ratio < 0.2 { 3 } else { 2 })
        });
        let target = self.target.map_or(String::new(), |target| {
            let unit = if self.peer.is_some() { String::new() } else { format!(" {unit}") };
            format!("{}{unit} {}", (target * 1000.0).round() / 1000.0, if self.misses() { "**missed**" } else { "met" })
        });
        format!("| {work} | {} | {} | {peer} | {target} |\n", ours.runs, ours.text(unit))
    }
}

pub fn table<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    let head =
        "| Work | Runs | neuron-store | Beside | Peer | Ours ÷ peer | At most |\n|---|---|---|---|---|---|---|\n";
    rows.into_iter().fold(head.into(), |table, row| table + &row.line())
}

impl Report {
    /// Each sample is ours and the peer's, taken one after the other.
    pub fn compare(
        &mut self,
        work: &str,
        unit: &str,
        peer: &str,
        samples: impl IntoIterator<Item = (f64, f64)>,
    ) -> &mut Row {
        let (ours, theirs): (Vec<_>, _) = samples.into_iter().unzip();
        let row = self.alone(work, unit, ours);
        row.peer = Some((peer.into(), Figure::of(theirs)));
        row
    }

    /// Each sample has the seconds in a view, in a copy and for the peer. `targets` are those of the view and the copy.
    pub fn compare_both(
        &mut self,
        work: &str,
        peer: &str,
        samples: impl IntoIterator<Item = [f64; 3]>,
        targets: [f64; 2],
    ) {
        let samples: Vec<_> = samples.into_iter().collect();
        for (at, work) in [work, &format!("{work}, in a copy")].into_iter().enumerate() {
            self.compare(work, "s", peer, samples.iter().map(|sample| (sample[at], sample[2]))).at_most(targets[at]);
        }
    }

    pub fn alone(&mut self, work: &str, unit: &str, samples: impl IntoIterator<Item = f64>) -> &mut Row {
        let ours = Figure::of(samples.into_iter().collect());
        self.0.push_mut(Row { work: work.into(), unit: unit.into(), ours, peer: None, target: None })
    }

    /// Replaces the measurement's rows in the JSON file, and returns the latest rows of every measurement.
    pub fn keep(self, name: &str, json: &Path) -> BTreeMap<String, Vec<Row>> {
        let earlier = fs::read(json).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut all: BTreeMap<String, Vec<Row>> = earlier.unwrap_or_default();
        all.insert(name.into(), self.0);
        fs::write(json, serde_json::to_vec_pretty(&all).unwrap()).unwrap();
        all
    }
}
