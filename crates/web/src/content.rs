//! Files' contents, for previews and downloads. The gate gives each a policy under which it can run nothing.

use std::io::{self, Write};
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use neuron_model::RelPath;
use neuron_model::api::{ApiError, Cat, ErrorCode, ReadFile, ReviewContent};
use serde::Deserialize;
use serde_json::json;

use super::Site;
use super::gate::{is_secret, refuse};
use super::relay::{Refusal, ask};

const LARGEST: usize = 64 << 20;

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    key: String,
    /// One that is not UTF-8 is a NUL and its base64.
    path: String,
    rev: Option<String>,
    snapshot: Option<String>,
    side: Option<String>,
}

/// No script and no style sheet is among these, so the page cannot be made to load a project's.
fn kind_of(path: &RelPath) -> &'static str {
    match &*path.as_path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
        "avif" => "image/avif",
        "bmp" => "image/bmp",
        "gif" => "image/gif",
        "htm" | "html" => "text/html; charset=utf-8",
        "ico" => "image/x-icon",
        "jpeg" | "jpg" => "image/jpeg",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "webp" => "image/webp",
        _ => "application/octet-stream",
    }
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > LARGEST {
            Err(io::Error::other("it is over 64 MiB"))
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub async fn serve(State(site): State<Arc<Site>>, Query(wanted): Query<Wanted>) -> Result<Response, Refusal> {
    let Wanted { key, path, rev, snapshot, side } = wanted;
    if !is_secret(&key, &site.key) {
        return Ok(refuse(StatusCode::UNAUTHORIZED, ErrorCode::Usage, "the address does not have this launch's key"));
    }
    let path = path.strip_prefix('\0').map_or(json!(path), |base64| json!({ "base64": base64 }));
    let path: RelPath =
        serde_json::from_value(path).map_err(|error| ApiError::new(ErrorCode::Usage, error.to_string()))?;
    let kind = kind_of(&path);
    let content = ask(site, move |site, mut client| {
        let (place, mut out) = (site.place.clone(), Bounded(Vec::new()));
        match (snapshot, rev) {
            (Some(snapshot), _) => {
                client.stream(ReviewContent { snapshot, path, after: side.as_deref() == Some("after") }, &mut out)
            }
            (_, Some(rev)) => client.stream(Cat { place, rev, path: path.into() }, &mut out),
            _ => client.stream(ReadFile { place, path }, &mut out),
        }?;
        Ok(out.0)
    });
    Ok(([(header::CONTENT_TYPE, kind)], content.await?).into_response())
}
