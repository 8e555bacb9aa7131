//! Shows office documents as PDF, by way of the machine's own LibreOffice.
//!
//! A turn may have written the document, so LibreOffice runs in a sandbox with no network and a new profile, and can write
//! only the directory that holds a copy of the document.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use neuron_client::Connection;
use neuron_model::At;
use neuron_model::api::{ApiError, ErrorCode};
use rustix::fs::{Mode, OFlags};

use crate::Answer;
use crate::content::Version;
use crate::refusal::Refusal;
use crate::site::Site;

/// The first argument with which this binary runs the rest of its arguments in that sandbox.
pub const CONVERT_ARGUMENT: &str = "--convert-for-page";

/// The most bytes of a document, and of the PDF that is made from it.
const LARGEST: u64 = 64 << 20;
/// The exit status with which the sandbox says that it could not be set up.
const NO_SANDBOX: i32 = 125;

fn find_libreoffice() -> Answer<PathBuf> {
    which::which("soffice").or_else(|_| which::which("libreoffice")).map_err(|_| {
        ApiError::new(ErrorCode::NotFound, "this kind of file is shown through LibreOffice, which is not on PATH").hint(
            "install it, on Debian or Ubuntu with `sudo apt install libreoffice-writer libreoffice-calc libreoffice-impress`",
        )
    })
}

/// `None` unless `path` is a plain file of at most [`LARGEST`] bytes. The sandbox wrote it, so a link is not followed.
fn read_result(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let (mut file, mut bytes) = (File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?), Vec::new());
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST)?;
    file.read_to_end(&mut bytes).ok().map(|_| bytes)
}

fn convert(site: &Site, mut daemon: Connection, version: &Version) -> Answer<Bytes> {
    let (program, parent, path) = (find_libreoffice()?, &site.layout.runtime, &version.path);
    if version.size > LARGEST {
        return Err(ApiError::new(ErrorCode::Limit, format!("{path} is over 64 MiB")));
    }
    let dir = tempfile::Builder::new().prefix("document-").tempdir_in(parent).at("create a directory in", parent)?;
    let name = format!("document.{}", version.extension());
    let mut copy = File::create(dir.path().join(&name)).at("create a file in", dir.path())?;
    daemon.stream(version.read(site, 0..version.size), &mut copy)?;
    drop(daemon);

    let mut command = Command::new(std::env::current_exe().at("find", "/proc/self/exe")?);
    command.arg(CONVERT_ARGUMENT).arg(&program).current_dir(dir.path()).stdin(Stdio::null());
    // The sandbox has a /tmp of its own.
    command.args([
        "-env:UserInstallation=file:///tmp/profile",
        "--headless",
        "--convert-to",
        "pdf",
        "--outdir",
        "out",
        &name,
    ]);
    // A relative store would be another one in the converter's directory, and this one would not be hidden.
    let output = command.env("NEURON_STORE_HOME", &site.layout.store).output().at("run", &program)?;
    if output.status.code() == Some(NO_SANDBOX) {
        let why = String::from_utf8_lossy(&output.stderr);
        return Err(ApiError::new(ErrorCode::NoSandbox, format!("LibreOffice was not run: {}", why.trim())));
    }
    read_result(&dir.path().join("out/document.pdf")).map(Into::into).ok_or_else(|| {
        ApiError::new(ErrorCode::Corrupt, format!("LibreOffice could not show {path}")).hint(
            "the file may be damaged, protected by a password or too long, or LibreOffice's Writer, Calc or Impress may be missing",
        )
    })
}

pub async fn serve(State(site): State<Arc<Site>>, version: Version) -> Result<Bytes, Refusal> {
    let pdf = site.with_daemon(move |site, daemon| {
        site.conversions.get_or_make(version.hash, || convert(site, daemon, &version))
    });
    Ok(pdf.await?)
}
