"""Records that only hold other records."""

import re
from typing import Any

import msgspec
from msgspec import Raw

from mumd.consumers.formats.base import WRAPPER, Items, Notice, Record, reads


class Envelope(Record):
    """Kafka Connect's, when its JSON converter writes schemas."""

    schema: Raw
    payload: Raw


@reads(WRAPPER, nestable=False)
def envelope(record: Envelope) -> Items:
    payload = bytes(record.payload)
    if payload == b"null":
        return [Notice("delete")]  # the post's id was in the message's key
    return [msgspec.json.decode(payload).encode() if payload.startswith(b'"') else payload]


class PandasSplit(Record):
    """pandas' to_json(orient="split")."""

    columns: list[str]
    data: list[list[Raw]]


@reads(WRAPPER)
def split(record: PandasSplit) -> Items:
    return [msgspec.json.encode(dict(zip(record.columns, row, strict=False))) for row in record.data]


def event_of(record: bytes) -> bytes | None:
    """A server-sent event, in the form that a WebSocket gives it."""
    match = re.fullmatch(rb"(?:event: ?(\S+)\s+)?data: ?(.*?)\s*", record, re.DOTALL)
    texts = match and [part.decode(errors="replace") for part in match.groups(b"message")]
    return msgspec.json.encode({"event": texts[0], "payload": texts[1]}) if texts else None


def rows_of_columns(record: dict[str, Any]) -> list[bytes]:
    """The rows of pandas' default to_json(), an object of columns that are each keyed by row number."""
    columns = list(record.values())
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    numbers = [number for number in next(iter(columns), ()) if number.isdigit()]
    return [msgspec.json.encode({name: column[row] for name, column in record.items()}) for row in numbers]
