//! `doctor`: tests what a turn needs of the machine, by trying it where that is possible. It starts no daemon.

mod finding;
mod git;
mod machine;
mod project_filesystem;

use neuron_model::{WorkspaceChoice, WorkspaceKind, printable};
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
    /// The workspace that a turn gets unless its policy or a flag names another.
    workspace: WorkspaceKind,
    /// `None` if that workspace can have no boundary here.
    boundary: Option<Boundary>,
    /// What to read on a machine that lacks FUSE or namespaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
    #[serde(rename = "checks")]
    diagnoses: Vec<Diagnosis>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Boundary {
    Bubblewrap,
    Landlock,
}

const IN_CONTAINERS: &str = "For containers and CI, docs/containers.md has the devcontainer feature `neuron-store` \
    (examples/devcontainer) and a CI recipe (examples/ci), and says what differs there.";

impl Diagnosis {
    fn required(name: &'static str, finding: Finding) -> Self {
        Self { name, ok: finding.is_ok(), required: true, hint: finding.err() }
    }

    fn optional(name: &'static str, finding: Finding) -> Self {
        Self { required: false, ..Self::required(name, finding) }
    }
}

pub fn run(context: &Context) -> u8 {
    let (fuse, bubblewrap, namespaces) = (machine::fuse(context), machine::bubblewrap(), machine::user_namespaces());
    let workspace = match context.settings().unwrap_or_default().workspace {
        WorkspaceChoice::Auto if fuse.is_err() && !neuron_sandbox::is_inside_turn() => WorkspaceKind::Copy,
        WorkspaceChoice::Auto | WorkspaceChoice::Fuse => WorkspaceKind::Fuse,
        WorkspaceChoice::Copy => WorkspaceKind::Copy,
    };
    let (is_copy, landlock) = (workspace == WorkspaceKind::Copy, neuron_sandbox::check_landlock());
    let boundary = if namespaces.is_ok() {
        Some(Boundary::Bubblewrap)
    } else {
        (is_copy && landlock.is_ok()).then_some(Boundary::Landlock)
    };
    let hint = (fuse.is_err() || namespaces.is_err()).then_some(IN_CONTAINERS);
    let for_bubblewrap = if boundary == Some(Boundary::Landlock) { Diagnosis::optional } else { Diagnosis::required };
    let diagnoses = vec![
        Diagnosis { required: !is_copy, ..Diagnosis::optional("fuse", fuse) },
        for_bubblewrap("bubblewrap", bubblewrap),
        for_bubblewrap("user_namespaces", namespaces),
        for_bubblewrap("apparmor", machine::apparmor()),
        Diagnosis::required("store", machine::store(&context.layout.store)),
        Diagnosis::required("settings", context.settings().map(drop).map_err(|error| error.message)),
        Diagnosis::required("sandbox", machine::sandbox(context, boundary.is_some())),
        Diagnosis::required("disk_space", machine::disk_space(&context.layout.store)),
        Diagnosis::optional("git", git::diagnose(context)),
        Diagnosis::optional("landlock", machine::landlock(landlock, boundary == Some(Boundary::Landlock))),
        Diagnosis::optional("inotify", machine::inotify()),
        Diagnosis::optional("project_filesystem", project_filesystem::diagnose(&context.cwd)),
    ];
    let ok = diagnoses.iter().all(|diagnosis| diagnosis.ok || !diagnosis.required);
    context.out.print(&Report { ok, workspace, boundary, hint, diagnoses });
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
        if self.ok {
            let workspace = if self.workspace == WorkspaceKind::Copy { "a copy of the project" } else { "a FUSE view" };
            let boundary =
                if self.boundary == Some(Boundary::Landlock) { "Landlock and seccomp" } else { "bubblewrap" };
            out.line(format!("Turns can run, in {workspace} and behind {boundary}."));
        } else {
            out.line("No turn can run until that is fixed. History and undo need only the store.");
        }
        if let Some(hint) = self.hint {
            out.line(hint);
        }
    }
}
