"""Stand-ins for Jetstream and X on loopback, written from their documentation."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.consumers.samples import EPOCH_MS, jetstream_v1, jetstream_v2

V1_PATH, V2_PATH = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
TOKEN = "made-up-token"


class Jetstream(contextlib.AbstractContextManager):
    """Holds the events numbered `oldest` to `newest`, and hangs up after sending `hang_up_after`."""

    def __init__(self, newest, hang_up_after=None):
        self.oldest, self.newest, self.queries = 1, newest, []
        self._hang_up_after = hang_up_after
        self._server = serve(
            self._send,
            "127.0.0.1",
            0,
            process_request=self._admit,
            select_subprotocol=lambda _, offered: offered[0] if offered else None,
        )
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _admit(self, connection, request):
        query = {name: values[0] for name, values in parse_qs(urlsplit(request.path).query).items()}
        self.queries.append(query)
        if urlsplit(request.path).path not in (V1_PATH, V2_PATH):
            return connection.respond(404, "")
        # A cursor is inclusive. From 10^15 on it is a time in microseconds.
        cursor = int(query.get("cursor", self.oldest))
        if cursor < self.oldest and urlsplit(request.path).path == V2_PATH:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        connection.first = max(cursor - EPOCH_MS * 1000, self.oldest) if cursor >= 10**15 else cursor
        return None

    def _send(self, connection):
        event = jetstream_v2 if connection.request.path.startswith(V2_PATH) else jetstream_v1
        numbers = range(connection.first, self.newest + 1)[: self._hang_up_after]
        with contextlib.suppress(ConnectionClosed):
            for number in numbers:
                connection.send(json.dumps(event(number)))
            if self.newest in numbers:
                connection.recv()

    def __exit__(self, *_):
        self._server.shutdown()


class HttpService(contextlib.AbstractContextManager):
    """The handler finds it as `self.server.service`."""

    def __init__(self, handler):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.service = self
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class X(HttpService):
    """Answers each connection to the stream with the next of `script`: a status, or the bytes to send."""

    def __init__(self, script, rules=()):
        self.script, self.rules, self.queries = list(script), list(rules), []
        super().__init__(_XHandler)


class _XHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, url = self.server.service, urlsplit(self.path)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._answer(401, {"title": "Unauthorized", "detail": self.headers["Authorization"]})
        if url.path == "/2/tweets/search/stream/rules":
            page = int(parse_qs(url.query).get("pagination_token", [0])[0])  # one rule to a page
            meta = {"meta": {"next_token": str(page + 1)} if service.rules[page + 1 :] else {}}
            return self._answer(200, meta | {"data": [service.rules[page]]} if service.rules else meta)
        service.queries.append(parse_qs(url.query))
        step = service.script.pop(0) if service.script else 403
        return self._answer(step, {"title": "No"}) if isinstance(step, int) else self._answer(200, step)

    def do_POST(self):
        service, body = self.server.service, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        for rule in body.get("add", []):
            if rule["value"] == "has:links":
                error = {
                    "value": rule["value"],
                    "title": "UnprocessableEntity",
                    "details": ["Cannot stand alone."],
                }
                return self._answer(200, {"errors": [error]})
            service.rules.append(rule | {"id": rule["value"]})
        service.rules = [
            rule for rule in service.rules if rule["id"] not in body.get("delete", {}).get("ids", [])
        ]
        return self._answer(201, {"meta": {}})

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
