"""Runs a command beside a few hosts, in a network namespace that the caller has made.

Each host answers HTTP on ports 80 and 8080, and the first is also a name server that knows no name. What they receive is
added to the file `received` in the directory above the home directory.
"""

import http.server
import pathlib
import socket
import subprocess
import sys
import threading

ADDRESSES = ["192.0.2.1", "192.0.2.2", "10.0.0.1"]
RECEIVED = pathlib.Path.home().parent / "received"


def note(text: str) -> None:
    with RECEIVED.open("a") as file:
        file.write(text + "\n")


class Host(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        note(f"{self.headers['Host']} {self.path} {self.headers['Proxy-Authorization']}")
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Echo\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n")
            self.wfile.write(self.rfile.readline())
            self.close_connection = True
            return
        _, _, target = self.path.partition("/redirect/")
        self.send_response(302 if target else 200)
        self.send_header("Location", f"http://{target}")
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"hello\n")

    def do_CONNECT(self) -> None:
        """As a proxy, the host answers for the destination itself."""
        note(f"CONNECT {self.path} {self.headers['Proxy-Authorization']}")
        self.send_response(200)
        self.end_headers()
        self.close_connection = False

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self) -> None:
        """The usual method would look up the machine's name."""
        self.socket.bind(self.server_address)


def serve_names(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        note(f"query {query[12:]!r}")
        server.sendto(query[:2] + b"\x81\x83" + query[4:], client)


def main() -> int:
    assert [name for _, name in socket.if_nameindex() if name.startswith(("en", "eth", "wl"))] == []
    setup = "link set lo up\n" + "".join(f"address add {address} dev lo\n" for address in ADDRESSES)
    subprocess.run(["ip", "-batch", "-"], input=setup, text=True, check=True)
    RECEIVED.touch()
    for port in [80, 8080]:
        threading.Thread(target=Server(("", port), Host).serve_forever, daemon=True).start()
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind((ADDRESSES[0], 53))
    threading.Thread(target=serve_names, args=[names], daemon=True).start()
    return subprocess.run(sys.argv[1:], check=False).returncode


sys.exit(main())
