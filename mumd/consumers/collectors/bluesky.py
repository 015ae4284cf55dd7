"""Bluesky's Jetstream, in either version."""

import contextlib
from collections.abc import Generator
from datetime import datetime
from urllib.parse import urlencode, urlsplit

import msgspec
import structlog
from websockets import Subprotocol
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from mumd.consumers import limits
from mumd.consumers.collectors.subscription import Disconnected, StreamMessage, doubling
from mumd.consumers.formats import jetstream
from mumd.errors import MumdError
from mumd.settings.collect import BlueskySettings
from mumd.settings.kafka import StartAt

BACKOFF = doubling(1, 60)
_REWIND_US = 5_000_000  # servers' clocks differ a little; the repeats are known by their ids
_GAP_US = 60_000_000  # the network is never this quiet
_EARLIEST_US = 10**15  # a smaller cursor would be taken for a sequence number


class Cursor(msgspec.Struct):
    server: str
    time_us: int
    seq: int | None = None  # version 2's, which only the server that gave it understands


class _PayloadPosition(msgspec.Struct):
    seq: int | None = None
    time: datetime | None = None
    name: str | None = None


class _EventPosition(msgspec.Struct):
    time_us: int | None = None
    payload: _PayloadPosition = msgspec.field(default_factory=_PayloadPosition)


class Jetstream:
    name, format = "bluesky", jetstream.NAME

    def __init__(self, settings: BlueskySettings, start_at: StartAt = None) -> None:
        self._url = urlsplit(settings.jetstream)
        if not self._url.path.strip("/"):
            self._url = self._url._replace(path="/subscribe")  # which servers of both versions have
        self._server = self._url.netloc.rpartition("@")[2]
        self._is_v2 = "/xrpc/" in self._url.path
        self._start = Cursor(self._server, _EARLIEST_US) if start_at == "oldest" else None
        if isinstance(start_at, datetime):
            self._start = Cursor(self._server, max(round(start_at.timestamp() * 1e6), _EARLIEST_US))

    def listen(self, cursor: str | None) -> Generator[StreamMessage | None, None, None]:
        start = msgspec.json.decode(cursor, type=Cursor) if cursor else self._start
        # Version 1 silently moves a cursor that is too old up to the oldest event that it has.
        expected_us = start.time_us if start and not self._is_v2 else None
        try:
            with self._connect(start) as socket:
                while True:
                    try:
                        message = socket.recv(timeout=1, decode=False)
                    except TimeoutError:
                        yield None
                        continue
                    reached = self._cursor_of(message)
                    if reached and expected_us:
                        if reached.time_us > expected_us + _GAP_US:
                            _warn_of_gap()
                        expected_us = None
                    yield StreamMessage(message, msgspec.json.encode(reached).decode() if reached else None)
        except (OSError, WebSocketException) as error:
            raise Disconnected(str(error) or type(error).__name__, BACKOFF) from None

    def _connect(self, cursor: Cursor | None) -> ClientConnection:
        query: dict[str, object] = {"collections" if self._is_v2 else "wantedCollections": jetstream.POSTS}
        same_server = cursor is not None and cursor.server == self._server
        by_seq = cursor is not None and cursor.seq is not None and same_server and self._is_v2
        if cursor:
            query["cursor"] = cursor.seq if by_seq else cursor.time_us - (0 if same_server else _REWIND_US)
        url = self._url._replace(query="&".join(filter(None, [self._url.query, urlencode(query)])))
        try:
            protocols = [Subprotocol("xrpc.v1.json")] if self._is_v2 else None
            return connect(
                url.geturl(), subprotocols=protocols, max_size=limits.RECORD_BYTES, close_timeout=1
            )
        except InvalidStatus as refusal:
            status = refusal.response.status_code
            if cursor and by_seq and status == 400:
                # A number older than the server keeps is refused. A time gets the oldest that it has.
                _warn_of_gap()
                return self._connect(Cursor(cursor.server, cursor.time_us))
            if status in (400, 401, 403, 404):
                raise MumdError(f"{self._server} answered HTTP {status}; check --jetstream.") from None
            raise

    def _cursor_of(self, message: bytes) -> Cursor | None:
        with contextlib.suppress(ValueError, RecursionError):
            event = msgspec.json.decode(message, type=_EventPosition)
            payload = event.payload
            if payload.name == "OutdatedCursor":
                _warn_of_gap()
            if time_us := event.time_us or (payload.time and round(payload.time.timestamp() * 1e6)):
                return Cursor(self._server, time_us, payload.seq)
        return None


def _warn_of_gap() -> None:
    structlog.get_logger().warning(
        "stream_gap", service="bluesky", cause="the cursor is older than the server keeps"
    )
