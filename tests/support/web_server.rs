//! A web server of the person's.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

/// Starts a server on loopback that answers each HTTP request with `text`. Returns its port.
pub fn serve_text(text: &str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, response) = (listener.local_addr().unwrap().port(), format!("HTTP/1.0 200 OK\r\n\r\n{text}"));
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let _ = client.write_all(response.as_bytes());
        }
    });
    port
}
