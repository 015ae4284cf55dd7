"""Avro records as JSON, so that they are recognised like the records of any other format."""

import zlib
from collections.abc import Iterator
from typing import IO, Any

import fastavro
import msgspec
from fastavro.schema import SchemaParseException

from mumd.consumers.errors import BadInput

MAGIC = b"Obj\x01"
# fastavro has no error of its own for bad data.
DECODING_ERRORS = (
    ArithmeticError,
    EOFError,
    LookupError,
    MemoryError,
    RecursionError,
    SchemaParseException,
    TypeError,
    ValueError,
    zlib.error,
)


def as_json(record: Any) -> bytes:
    """A record that is only a string is taken to be JSON already."""
    return record.replace("\n", " ").encode() if isinstance(record, str) else msgspec.json.encode(record)


def json_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """A line for each record of an Avro container file."""
    count = 0
    try:
        for record in fastavro.reader(stream):
            yield as_json(record) + b"\n"
            count += 1
    except DECODING_ERRORS as error:
        raise BadInput(f"is a damaged Avro file after {count:,} records ({error})") from None
