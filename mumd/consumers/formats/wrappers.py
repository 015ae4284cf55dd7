"""Records that only hold other records."""

from typing import Any

import msgspec
from msgspec import Raw

from mumd.consumers.formats.base import WRAPPER, Items, Notice, OtherFormat, Record, reads


class Envelope(Record):
    """Kafka Connect's, when its JSON converter writes schemas."""

    schema: Raw
    payload: Raw


@reads(WRAPPER)
def envelope(record: Envelope) -> Items:
    payload = bytes(record.payload)
    if payload == b"null":
        return [Notice("delete")]  # the post's id was in the message's key
    return [msgspec.json.decode(payload).encode() if payload.startswith(b'"') else payload]


class Split(Record):
    """pandas' to_json(orient="split")."""

    columns: list[str]
    data: list[list[Raw]]


@reads(WRAPPER)
def split(record: Split) -> Items:
    return [msgspec.json.encode(dict(zip(record.columns, row, strict=False))) for row in record.data]


def _lists_under(key: str) -> None:
    def members(record: Any) -> Items:
        inner = [bytes(member) for member in record.members]
        # A post may have such a list too, of its replies or its links.
        if record.text is not None or not all(member.startswith(b"{") for member in inner):
            raise OtherFormat
        return inner or [Notice("empty_page")]

    fields: list[Any] = [("members", list[Raw]), ("text", Any, None)]
    reads(WRAPPER, msgspec.defstruct("Listing", fields, rename={"members": key}))(members)


# The search APIs' pages, and what people call a list of posts that they save.
for _key in ("statuses", "results", "data", "tweets", "posts", "items", "records"):
    _lists_under(_key)


def rows_of_columns(record: dict[str, Any]) -> list[bytes]:
    """The rows of pandas' default to_json(), an object of columns that are each keyed by row number."""
    columns = list(record.values())
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    numbers = [number for number in next(iter(columns), ()) if number.isdigit()]
    return [msgspec.json.encode({name: column[row] for name, column in record.items()}) for row in numbers]
