"""A proxy on loopback that ends TLS and serves a gateway under a path prefix, as an ingress does."""

import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/tools/evenhand"


def _tls(folder):
    key, certificate = folder / "proxy.key", folder / "proxy.crt"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@contextmanager
def tls_proxy(gateway_url, folder):
    """Yields the gateway's outside address. It rewrites no answer, and any path outside the prefix is a 404."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            with closing(HTTPConnection(gateway_url.removeprefix("http://"))) as gateway:
                gateway.request(self.command, self.path.removeprefix(PREFIX), body, dict(self.headers))
                answer = gateway.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = _tls(folder).wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        # A browser opens connections that it never uses.
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}{PREFIX}"
        server.shutdown()
