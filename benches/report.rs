//! Medians, spread and ratios, as a table and as JSON.

use std::path::Path;

use serde::Serialize;

#[derive(Serialize)]
struct Figure {
    median: f64,
    least: f64,
    most: f64,
    runs: usize,
}

#[derive(Serialize)]
struct Row {
    work: String,
    unit: &'static str,
    ours: Figure,
    peer: Option<(String, Figure)>,
}

#[derive(Default)]
pub struct Report(Vec<Row>);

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
            _ => (1.0, unit, usize::from(self.median < 100.0)),
        };
        let [median, least, most] =
            [self.median, self.least, self.most].map(|value| format!("{:.digits$}", value * scale));
        if least == most { format!("{median} {unit}") } else { format!("{median} {unit} ({least}–{most})") }
    }
}

impl Report {
    /// Each sample is ours and the peer's, taken one after the other.
    pub fn compare(
        &mut self,
        work: &str,
        unit: &'static str,
        peer: &str,
        samples: impl IntoIterator<Item = (f64, f64)>,
    ) {
        let (ours, theirs) = samples.into_iter().unzip();
        self.0.push(Row {
            work: work.into(),
            unit,
            ours: Figure::of(ours),
            peer: Some((peer.into(), Figure::of(theirs))),
        });
    }

    pub fn alone(&mut self, work: &str, unit: &'static str, samples: impl IntoIterator<Item = f64>) {
        self.0.push(Row { work: work.into(), unit, ours: Figure::of(samples.into_iter().collect()), peer: None });
    }

    pub fn print(&self, json: &Path) {
        println!("| Work | Runs | neuron-store | Beside | Peer | Ours ÷ peer |\n|---|---|---|---|---|---|");
        for Row { work, unit, ours, peer } in &self.0 {
            let peer = peer.as_ref().map_or("| |".into(), |(name, theirs)| {
                format!("{name} | {} | {:.2}", theirs.text(unit), ours.median / theirs.median)
            });
            println!("| {work} | {} | {} | {peer} |", ours.runs, ours.text(unit));
        }
        std::fs::write(json, serde_json::to_vec_pretty(&self.0).unwrap()).unwrap();
        println!("\nAs JSON: {}", json.display());
    }
}
