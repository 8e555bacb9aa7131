//! The page's own files. `clients/web/dist` is committed, compressed, so that building this crate needs no Node.

use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};

use crate::secret;

const PAGE: &str = include_str!("../../../clients/web/index.html");
const POLICY: &str = "default-src 'none'; script-src 'self'; worker-src 'self'; connect-src 'self'; img-src 'self' data:; \
    frame-src 'self'; style-src 'self' 'nonce-{nonce}'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// A web worker runs under the policy that came with its script, not under the page's.
const SCRIPT_POLICY: &str = "default-src 'none'";

macro_rules! built {
    ($($name:literal: $kind:literal,)*) => {
        [$((concat!("/", $name), $kind, include_bytes!(concat!("../../../clients/web/dist/", $name, ".gz")))),*]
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
    if let Some(&(_, kind, bytes)) = BUILT.iter().find(|(path, ..)| *path == uri.path()) {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_ENCODING, "gzip"),
            (header::CONTENT_SECURITY_POLICY, SCRIPT_POLICY),
        ];
        return (headers, bytes).into_response();
    }
    // The page's text editor makes its own style sheet, for which it needs the nonce.
    if uri.path() == "/"
        && let Ok(nonce) = secret::generate()
    {
        let policy = POLICY.replace("{nonce}", &nonce);
        return ([(header::CONTENT_SECURITY_POLICY, policy)], Html(PAGE.replace("{nonce}", &nonce))).into_response();
    }
    StatusCode::NOT_FOUND.into_response()
}
