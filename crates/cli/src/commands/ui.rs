//! `ui`: starts the page's server, prints its address and opens a browser.

use std::io::{self, IsTerminal};

use crate::context::Context;
use crate::{Answer, exit, page, render};

#[derive(PartialEq)]
pub enum Browser {
    Open,
    LeaveClosed,
}

pub fn serve(context: &Context, port: u16, browser: Browser) -> Answer<u8> {
    let server = page::bind(context, port)?;
    let url = server.url();
    context.out.tell(serde_json::json!({ "url": url }), &url);
    if !context.out.json && io::stdout().is_terminal() {
        render::to_stderr("The page is served until you press Ctrl-C.\n");
        if browser == Browser::Open {
            page::open_on_desktop(&url);
        }
    }
    server.serve().map_err(|error| page::cannot_serve(port, &error))?;
    Ok(exit::DONE)
}
