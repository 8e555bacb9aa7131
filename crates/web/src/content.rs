//! Files' contents, for previews and downloads. `gate` sends each with a policy under which it can run nothing.

use std::io::{self, Write};
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use neuron_model::RelPath;
use neuron_model::api::{ApiError, Cat, ErrorCode, ReadFile, ReviewContent};
use serde::Deserialize;
use serde_json::json;

use crate::refusal::{Refusal, deny};
use crate::secret;
use crate::site::Site;

const LARGEST: usize = 64 << 20;

#[derive(Deserialize)]
pub struct ContentQuery {
    #[serde(default)]
    key: String,
    /// A path that is not UTF-8 is sent as a NUL followed by the path in base64.
    path: String,
    rev: Option<String>,
    snapshot: Option<String>,
    side: Option<String>,
}

/// No type of script or style sheet is among these, so the page cannot be made to load one from the project.
fn media_type(path: &RelPath) -> &'static str {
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

/// A buffer that refuses to grow past [`LARGEST`].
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

pub async fn serve(State(site): State<Arc<Site>>, Query(query): Query<ContentQuery>) -> Result<Response, Refusal> {
    let ContentQuery { key, path, rev, snapshot, side } = query;
    if !secret::matches(&key, &site.key) {
        return Ok(deny(StatusCode::UNAUTHORIZED, ErrorCode::Usage, "the address does not have this launch's key"));
    }
    let path = path.strip_prefix('\0').map_or(json!(path), |base64| json!({ "base64": base64 }));
    let path: RelPath =
        serde_json::from_value(path).map_err(|error| ApiError::new(ErrorCode::Usage, error.to_string()))?;
    let kind = media_type(&path);
    let content = site.with_daemon(move |site, mut daemon| {
        let place = site.place.clone();
        let mut out = Bounded(Vec::new());
        if let Some(snapshot) = snapshot {
            daemon.stream(ReviewContent { snapshot, path, after: side.as_deref() == Some("after") }, &mut out)?;
        } else if let Some(rev) = rev {
            daemon.stream(Cat { place, rev, path: path.into() }, &mut out)?;
        } else {
            daemon.stream(ReadFile { place, path }, &mut out)?;
        }
        Ok(out.0)
    });
    Ok(([(header::CONTENT_TYPE, kind)], content.await?).into_response())
}
