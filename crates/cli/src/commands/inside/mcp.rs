//! The MCP server. The agent starts it inside the turn, so it can do no more than the run's endpoint allows anyone there.

use std::net::Shutdown;
use std::sync::Arc;

use neuron_agents::SKILL;
use neuron_model::api::{ApiError, ErrorCode, plain_paths};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::supervise::protocol::{Request, call_on, connect};
use crate::{Answer, exit, render};

struct Server;

#[derive(Deserialize, JsonSchema)]
struct WhichTurn {
    /// An id from `turns`, such as t3.
    turn: String,
}

#[derive(Deserialize, JsonSchema)]
struct WhichCommand {
    /// The program and its arguments. No shell is involved.
    command: Vec<String>,
}

type Call = RequestContext<RoleServer>;
type Reply = Result<String, String>;

async fn relay(request: Request, call: Call) -> Reply {
    let stream = Arc::new(connect().map_err(|error| render::plain(&error))?);
    let own = stream.clone();
    let reply = call.ct.run_until_cancelled(tokio::task::spawn_blocking(move || call_on(&own, &request))).await;
    // If the agent has cancelled the call, closing the socket ends a check that is still running.
    let _ = stream.shutdown(Shutdown::Both);
    let mut reply = reply.and_then(Result::ok).ok_or("cancelled")?.map_err(|error| render::plain(&error))?;
    plain_paths(&mut reply);
    Ok(reply.to_string())
}

#[tool_router]
impl Server {
    /// The files that this turn has changed so far, however they were written, with a patch.
    #[tool(annotations(read_only_hint = true))]
    async fn changes(&self, call: Call) -> Reply {
        relay(Request::Changes, call).await
    }

    /// This thread's recent turns, newest first: each one's prompt, its files, and whether it is applied, held,
    /// a draft, reverted or rejected.
    #[tool(annotations(read_only_hint = true))]
    async fn turns(&self, call: Call) -> Reply {
        relay(Request::Turns, call).await
    }

    /// The patch of an earlier turn of this thread.
    #[tool(annotations(read_only_hint = true))]
    async fn diff(&self, Parameters(WhichTurn { turn }): Parameters<WhichTurn>, call: Call) -> Reply {
        relay(Request::Diff { turn: turn.parse().map_err(|error| format!("{error}"))? }, call).await
    }

    /// Runs a test on this turn's files and records the outcome for the person. The turn is marked Tested if it passes
    /// and no file changes during or after it.
    #[tool]
    async fn check(&self, Parameters(WhichCommand { command }): Parameters<WhichCommand>, call: Call) -> Reply {
        relay(Request::Check { command }, call).await
    }

    /// Which file the person's editor is in, and which files have unsaved text. Never the text itself.
    #[tool(annotations(read_only_hint = true))]
    async fn editor(&self, call: Call) -> Reply {
        relay(Request::Editor, call).await
    }
}

#[tool_handler]
impl ServerHandler for Server {
    /// The instructions are the skill without its front matter, for agents that cannot be given a skill for one run.
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("neuron-store", env!("CARGO_PKG_VERSION")))
            .with_instructions(SKILL.rsplit("---\n").next().unwrap_or(SKILL).trim())
    }
}

pub fn serve() -> Answer<u8> {
    let failed = |why: String| ApiError::new(ErrorCode::Io, format!("cannot serve MCP: {why}"));
    connect()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| failed(error.to_string()))?;
    let served = runtime.block_on(async {
        let running = Server.serve(rmcp::transport::stdio()).await.map_err(|error| failed(error.to_string()))?;
        running.waiting().await.map_err(|error| failed(error.to_string()))
    });
    // A check that is still running has nobody to report to.
    runtime.shutdown_background();
    served.map(|_| exit::DONE)
}
