"""Serves /healthz, /readyz and /metrics."""

import errno
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

import structlog
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from mumd.daemon.monitoring.metrics import Metrics
from mumd.daemon.monitoring.prometheus import registry_of
from mumd.errors import MumdError
from mumd.settings.monitoring import DEFAULT_PORTS, MonitoringSettings

TRAINING_SECONDS = 1800  # far beyond any training on the bounded sample: by then it has hung


@contextmanager
def monitoring(metrics: Metrics, settings: MonitoringSettings) -> Iterator[int]:
    """Serve in the background, and give the port."""
    with _listen(metrics, settings) as server:
        port = server.server_address[1]
        threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
        structlog.get_logger().info("monitoring", host=settings.monitor_host, port=port)
        try:
            yield port
        finally:
            server.shutdown()


def _listen(metrics: Metrics, settings: MonitoringSettings) -> "_Server":
    ports = [*DEFAULT_PORTS, 0] if settings.monitor_port is None else [settings.monitor_port]
    while True:
        port = ports.pop(0)
        try:
            return _Server(metrics, settings, port)
        except OSError as error:
            if not ports or error.errno != errno.EADDRINUSE:
                where = f"{settings.monitor_host} port {port}"
                advice = "change --monitor-host or --monitor-port"
                raise MumdError(f"Cannot serve metrics on {where} ({error.strerror}): {advice}.") from None


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, metrics: Metrics, settings: MonitoringSettings, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in settings.monitor_host else socket.AF_INET
        super().__init__((settings.monitor_host, port), _Handler)
        self._metrics, self._settings, self._registry = metrics, settings, registry_of(metrics)

    def answer(self, path: str) -> tuple[HTTPStatus, bytes]:
        if path == "/metrics":
            return HTTPStatus.OK, generate_latest(self._registry)
        if path not in ("/healthz", "/readyz"):
            return HTTPStatus.NOT_FOUND, b"There are /healthz, /readyz and /metrics.\n"
        silence = time.monotonic() - self._metrics.beat
        if silence > self._settings.stall_seconds + TRAINING_SECONDS * self._metrics.training:
            return HTTPStatus.SERVICE_UNAVAILABLE, b"The loop has not turned for %d seconds.\n" % silence
        if path == "/readyz" and not self._metrics.connected:
            return HTTPStatus.SERVICE_UNAVAILABLE, b"Redis or the source does not answer.\n"
        return HTTPStatus.OK, b"ok\n"

    def handle_error(self, *_: object) -> None:
        """A probe that hangs up early is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        status, body = self.server.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        """Probes would fill the log."""
