"""Serves the current directory over HTTP and HTTPS, and its git repositories with `git http-backend`.

The arguments are the address to listen on, and a file with a certificate and its key. Prints the two ports.
"""

import http.server
import os
import ssl
import subprocess
import sys
import threading


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        if ".git/" in self.path:
            self.do_POST()
        else:
            super().do_GET()

    def do_POST(self) -> None:
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": os.getcwd(),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        answer = subprocess.check_output(["git", "http-backend"], input=sent, env={**os.environ, **request})
        head, _, body = answer.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n%b\r\nContent-Length: %d\r\n\r\n%b" % (head, len(body), body))

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self) -> None:
        """The usual method would look up the address's name."""
        self.socket.bind(self.server_address)


def main() -> None:
    address, certificate = sys.argv[1:]
    plain, secure = Server((address, 0), Handler), Server((address, 0), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    print(plain.socket.getsockname()[1], secure.socket.getsockname()[1], flush=True)
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    plain.serve_forever()


main()
