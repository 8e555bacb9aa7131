//! `doctor`: tests what a turn needs of the machine, by trying it where that is possible. It starts no daemon.

mod finding;
mod git;
mod machine;
mod project_filesystem;

use neuron_model::printable;
use serde::Serialize;

use self::finding::Finding;
use crate::context::Context;
use crate::exit;
use crate::render::{Printer, Show, Tone};

/// The outcome of testing one thing.
#[derive(Serialize)]
struct Diagnosis {
    name: &'static str,
    ok: bool,
    /// Whether turns cannot run at all unless this is `ok`.
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    #[serde(rename = "checks")]
    diagnoses: Vec<Diagnosis>,
}

impl Diagnosis {
    fn required(name: &'static str, finding: Finding) -> Self {
        Self { name, ok: finding.is_ok(), required: true, hint: finding.err() }
    }

    fn optional(name: &'static str, finding: Finding) -> Self {
        Self { required: false, ..Self::required(name, finding) }
    }
}

pub fn run(context: &Context) -> u8 {
    let diagnoses = vec![
        Diagnosis::required("fuse", machine::fuse(context)),
        Diagnosis::required("bubblewrap", machine::bubblewrap()),
        Diagnosis::required("user_namespaces", machine::user_namespaces()),
        Diagnosis::required("apparmor", machine::apparmor()),
        Diagnosis::required("store", machine::store(&context.layout.store)),
        Diagnosis::required("settings", context.settings().map(drop).map_err(|error| error.message)),
        Diagnosis::required("sandbox", machine::sandbox(context)),
        Diagnosis::required("disk_space", machine::disk_space(&context.layout.store)),
        Diagnosis::optional("git", git::diagnose(context)),
        Diagnosis::optional("landlock", machine::landlock()),
        Diagnosis::optional("inotify", machine::inotify()),
        Diagnosis::optional("project_filesystem", project_filesystem::diagnose(&context.cwd)),
    ];
    let ok = diagnoses.iter().all(|diagnosis| diagnosis.ok || !diagnosis.required);
    context.out.print(&Report { ok, diagnoses });
    if ok { exit::DONE } else { exit::FAILED }
}

impl Show for Report {
    fn show(&self, out: &mut Printer) {
        for diagnosis in &self.diagnoses {
            let (tone, word) = match diagnosis {
                Diagnosis { ok: true, .. } => (Tone::Good, "ok  "),
                Diagnosis { required: true, .. } => (Tone::Bad, "FAIL"),
                _ => (Tone::Caution, "note"),
            };
            out.line(format!("{} {}", out.paint(tone, word), diagnosis.name));
            if let Some(hint) = &diagnosis.hint {
                out.line(format!("     {}", printable(hint.as_bytes())));
            }
        }
        out.line(if self.ok {
            "Turns can run."
        } else {
            "No turn can run until that is fixed. History and undo need only the store."
        });
    }
}
