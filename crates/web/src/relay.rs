//! The page's requests, passed on to the daemon. It can reach only these methods and only this project, and the one way
//! in which it can write is to approve a plan.

use std::io;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use neuron_daemon::Settings;
use neuron_model::api::{ApiError, ErrorCode, Subscribe};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;

use super::Site;
use crate::Answer;
use crate::client::Client;

/// These concern no project, or name a plan or a review by a hash that only this project's answers give.
const PLACELESS: [&str; 5] = ["approveAndApply", "plan.status", "review.files", "review.diff", "text.merge"];
/// These run a provider, in the environment of `ui`.
const SENDING: [&str; 3] = ["thread.send", "threads.resume", "turn.instruct"];
const OTHERS: [&str; 23] = [
    "branch.change",
    "branch.list",
    "cancel",
    "dismiss",
    "files.list",
    "files.search",
    "log",
    "notes.changes",
    "notes.list",
    "notes.put",
    "notes.replace",
    "plan",
    "review.open",
    "show",
    "status",
    "threads.list",
    "turn.cards",
    "turn.conflict",
    "turn.output",
    "turn.reject",
    "turn.resolutions",
    "turn.resolve",
    "verify",
];

pub struct Refusal(ApiError);

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Usage => StatusCode::BAD_REQUEST,
            ErrorCode::Daemon => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        (status, Json(self.0)).into_response()
    }
}

fn gone(why: impl ToString) -> ApiError {
    ApiError::new(ErrorCode::Daemon, why.to_string())
}

/// On a thread and a connection of its own. It starts no daemon: one that is gone may have been stopped on purpose.
pub async fn ask<T: Send + 'static>(
    site: Arc<Site>,
    work: impl FnOnce(&Site, Client) -> Answer<T> + Send + 'static,
) -> Answer<T> {
    let connected =
        move || work(&site, Client::find(&site.layout, false).ok_or_else(|| gone("the daemon is not running"))?.0);
    tokio::task::spawn_blocking(connected).await.map_err(gone)?
}

/// For a page that has just been loaded, or whose person asks to reconnect. This does start the daemon.
pub async fn session(State(site): State<Arc<Site>>) -> Result<Json<Value>, Refusal> {
    let describe = move || {
        Client::start(&site.layout, false)?;
        let providers = Settings::load(site.layout.settings.as_deref()).unwrap_or_default().provider_names();
        Ok(Json(json!({ "project": site.project, "key": site.key, "providers": providers })))
    };
    tokio::task::spawn_blocking(describe).await.map_err(gone)?
}

pub async fn call(
    State(site): State<Arc<Site>>,
    Path(method): Path<String>,
    Json(mut params): Json<Map<String, Value>>,
) -> Result<Json<Box<RawValue>>, Refusal> {
    let [is_placeless, is_sending, is_other] = [&PLACELESS[..], &SENDING, &OTHERS].map(|list| list.contains(&&*method));
    if !(is_placeless || is_sending || is_other) {
        return Err(ApiError::new(ErrorCode::NotFound, format!("the page has no method {method:?}")).into());
    }
    params.extend((!is_placeless).then(|| ("place".into(), json!(site.place))));
    params.extend(is_sending.then(|| ("sender".into(), json!(site.sender))));
    Ok(Json(ask(site, move |_, mut client| client.exchange(&method, params, &mut io::sink())).await?))
}

/// A line at once, and more whenever there are events, until the daemon goes.
pub async fn events(State(site): State<Arc<Site>>) -> Result<Response, Refusal> {
    let subscribe = |site: &Site, mut client: Client| {
        client.call(Subscribe { place: site.place.clone(), after: None }).map(|_| client.into_stream())
    };
    let stream = ask(site, subscribe).await?;
    let stream = stream.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(stream)).map_err(gone)?;
    // The page reads what it shows afresh, so it need not be told what they were.
    let lines = futures_util::stream::unfold((stream, true), async |(mut stream, is_first)| {
        let goes_on = is_first || stream.read(&mut [0; 1 << 14]).await.is_ok_and(|len| len > 0);
        goes_on.then_some((Ok::<_, io::Error>("\n"), (stream, false)))
    });
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(lines)).into_response())
}
