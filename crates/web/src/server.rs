//! `ui`: serves the review page on loopback, and passes its requests to the daemon.

mod assets;
mod content;
mod gate;
mod port;
mod relay;

use std::io::IsTerminal;
use std::process::{Command, Stdio};
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use neuron_daemon::Layout;
use neuron_model::Bytes;
use neuron_model::api::{ApiError, ErrorCode, Place, Sender, Status, Subscribe};

use self::gate::{Peer, secret};
use crate::context::{Context, sender};
use crate::{Answer, exit};

/// What the daemon takes, less room for what is added here.
const LARGEST_REQUEST: usize = 15 << 20;

/// One launch.
struct Site {
    layout: Layout,
    /// At the project's top, so that the page's paths are relative to that.
    place: Place,
    project: Bytes,
    sender: Sender,
    port: u16,
    token: String,
    /// For addresses of content, which images and frames load without a header. It can only read.
    key: String,
}

pub fn serve(context: &Context, port: u16, opens: bool) -> Answer<u8> {
    let failed = |error| {
        ApiError::new(ErrorCode::Io, format!("cannot serve on 127.0.0.1:{port}: {error}"))
            .hint("choose another --port, or none")
    };
    context.settings()?;
    // Which makes the directory a project.
    context.client()?.call(Subscribe { place: context.place(), after: None })?;
    let project = context.client()?.call(Status { place: context.place() })?.project;
    let recent = port::Recent::load(context)?;
    let listener = recent.listen(port).map_err(failed)?;
    let site = Arc::new(Site {
        layout: context.layout.clone(),
        place: Place { cwd: project.clone(), ..context.place() },
        project,
        sender: sender(),
        port: listener.local_addr().map_err(failed)?.port(),
        token: secret().map_err(failed)?,
        key: secret().map_err(failed)?,
    });

    recent.remember(context, site.port);

    let url = format!("http://127.0.0.1:{}/#token={}", site.port, site.token);
    context.out.tell(serde_json::json!({ "url": url }), &url);
    let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| std::env::var_os(name).is_some());
    if !context.out.json && std::io::stdout().is_terminal() {
        crate::render::to_stderr("The page is served until you press Ctrl-C.\n");
        if opens && has_desktop {
            // If there is no such program, the address is there to be clicked.
            let _ = Command::new("xdg-open")
                .arg(&url)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
    }

    let routes = Router::new()
        .route("/api/events", get(relay::events))
        .route("/api/session", post(relay::session))
        .route("/api/{method}", post(relay::call))
        .route("/content", get(content::serve))
        .fallback(get(assets::serve))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn_with_state(site.clone(), gate::guard))
        .with_state(site);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(async {
        listener.set_nonblocking(true)?;
        axum::serve(tokio::net::TcpListener::from_std(listener)?, routes.into_make_service_with_connect_info::<Peer>())
            .await
    });
    served.map(|()| exit::DONE).map_err(failed)
}
