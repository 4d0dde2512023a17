"""A model server on loopback, whose answers depend only on the rows that it is sent."""

import json
import math
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch


def score(row):
    return 1 / (1 + math.exp(-sum(row)))


def decision(row):
    """A row whose last input is low gets no answer, which is more common in one group."""
    return None if row[-1] < -1.2 else int(score(row) >= 0.5)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["dataframe_split"]["data"]
        answer = score if self.path.startswith("/scores") else decision
        body = json.dumps({"predictions": [answer(row) for row in rows]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    # A connection that overflowed the queue could be retried, and results count retries.
    request_queue_size = 64


@contextmanager
def serving():
    """Yields the server's URL, and allows Evenhand to call it."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            with patch.dict(os.environ, EVENHAND_ENDPOINT_HOSTS=host):
                yield f"http://{host}"
        finally:
            server.shutdown()
