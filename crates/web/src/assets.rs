//! The page's own files. `clients/web/dist` is committed, compressed, so that building this needs no Node.

use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};

use super::gate::secret;

const PAGE: &str = include_str!("../../../../clients/web/index.html");
const POLICY: &str = "default-src 'none'; script-src 'self'; worker-src 'self'; connect-src 'self'; img-src 'self' data:; \
    frame-src 'self'; style-src 'self' 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// A worker has the policy of its own script.
const SCRIPT_POLICY: &str = "default-src 'none'";

macro_rules! built {
    ($($name:literal: $kind:literal,)*) => {
        [$((concat!("/", $name), $kind, include_bytes!(concat!("../../../../clients/web/dist/", $name, ".gz")))),*]
    };
}

const BUILT: [(&str, &str, &[u8]); 5] = built! {
    "app.js": "text/javascript; charset=utf-8",
    "app.css": "text/css; charset=utf-8",
    "pdf.js": "text/javascript; charset=utf-8",
    "pdf-worker.js": "text/javascript; charset=utf-8",
    "licences.txt": "text/plain; charset=utf-8",
};

pub async fn serve(uri: Uri) -> Response {
    match (BUILT.iter().find(|(path, ..)| *path == uri.path()), secret()) {
        (Some(&(_, kind, bytes)), _) => {
            let headers = [
                (header::CONTENT_TYPE, kind),
                (header::CONTENT_ENCODING, "gzip"),
                (header::CONTENT_SECURITY_POLICY, SCRIPT_POLICY),
            ];
            (headers, bytes).into_response()
        }
        // The editor makes its own style sheet, for which it needs the nonce.
        (None, Ok(nonce)) if uri.path() == "/" => {
            let [policy, page] = [POLICY, PAGE].map(|text| text.replace("{nonce}", &nonce));
            ([(header::CONTENT_SECURITY_POLICY, policy)], Html(page)).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
