"""Stand-ins on loopback for a Schema Registry, an OAuth token endpoint and MSK's sign-in."""

import base64
import contextlib
import json
import socket
import ssl
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

from tests.consumers.collectors.services import HttpService
from tests.consumers.kafka.broker import PASSWORD, USER

_SASL_HANDSHAKE, _SASL_AUTHENTICATE = 17, 36


def _encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def token(scope, seconds=600):
    """An unsigned JWT, of which the test broker checks the subject, the expiry and the scope."""
    claims = {"sub": USER, "scope": scope, "iat": time.time() - 1, "exp": time.time() + seconds}
    return f"{_encoded({'alg': 'none'})}.{_encoded(claims)}."


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, body = self.server.service, self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = [unquote(part) for part in urlsplit(self.path).path.strip("/").split("/")]
        service.requests.append(self.path)
        login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if service.down or self.headers["Authorization"] != login:
            status, answer = 503 if service.down else 401, {}
        else:
            status, answer = service.answer(path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class _Service(HttpService):
    def __init__(self):
        self.down, self.requests = False, []
        super().__init__(_Handler)


class TokenEndpoint(_Service):
    seconds = 600

    def answer(self, path, body):
        form = parse_qs(body.decode())
        assert form["grant_type"] == ["client_credentials"]
        return 200, {"access_token": token(form["scope"][0], self.seconds), "expires_in": self.seconds}


class Registry(_Service):
    def __init__(self):
        super().__init__()
        self.schemas = []

    def register(self, subject, schema):
        version = 1 + sum(known["subject"] == subject for known in self.schemas)
        names = {
            "id": len(self.schemas) + 1,
            "guid": str(uuid.uuid4()),
            "subject": subject,
            "version": version,
        }
        self.schemas.append(schema | names)
        return self.schemas[-1]

    def answer(self, path, body):
        match path:
            case ["subjects", subject, "versions"]:
                return 200, self.register(subject, json.loads(body))
            case ["subjects", subject, "versions", version]:
                found = [
                    at for at in self.schemas if (at["subject"], str(at["version"])) == (subject, version)
                ]
            case ["schemas", "ids" | "guids", name]:
                found = [at for at in self.schemas if name in (str(at["id"]), at["guid"])]
            case ["associations", *_]:
                return 200, []
            case _:
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        return (200, found[0]) if found else (404, {"error_code": 40403, "message": "Schema not found"})


class IamGateway(contextlib.AbstractContextManager):
    """Amazon's side of AWS_MSK_IAM is not public. This accepts any sign-in, in front of a broker."""

    def __init__(self, broker):
        self.sign_ins, self._broker = [], broker
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(broker.certificate, broker.key)
        self._listener = tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        host, port = self._broker.address.split(":")
        with self._listener.accept()[0] as client, socket.create_connection((host, int(port))) as broker:
            requests, responses = client.makefile("rb"), broker.makefile("rb")
            while request := _frame(requests):
                kind, version, reply = int.from_bytes(request[:2]), int.from_bytes(request[2:4]), request[4:8]
                if kind == _SASL_HANDSHAKE:
                    reply += b"\0\0" + b"\0\0\0\1" + b"\0\x0bAWS_MSK_IAM"
                elif kind == _SASL_AUTHENTICATE:
                    self.sign_ins.append(json.loads(request[request.index(b'{"') : request.rindex(b"}") + 1]))
                    assert version == 2  # no tags, no error, no message, two bytes, no expiry, no tags
                    reply += b"\0" + b"\0\0" + b"\0" + b"\3{}" + bytes(8) + b"\0"
                else:
                    broker.sendall(len(request).to_bytes(4) + request)
                    reply = _frame(responses)
                client.sendall(len(reply).to_bytes(4) + reply)

    def __exit__(self, *_):
        self._listener.close()


def _frame(stream):
    with contextlib.suppress(OSError):
        return stream.read(int.from_bytes(stream.read(4)))
