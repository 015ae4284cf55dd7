"""Avro records as JSON, so that they are recognised like the records of any other format."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import fastavro
import msgspec

from mumd.consumers.errors import BadInput, BadRecord
from mumd.errors import MumdError

MAGIC = b"Obj\x01"


@contextmanager
def raising(fault: Exception) -> Iterator[None]:
    """fastavro has no error of its own for bad data, and each of its codecs raises another."""
    try:
        yield
    except (MumdError, BadRecord):
        raise
    except Exception:
        raise fault from None


def as_json(record: Any) -> bytes:
    """A record that is only a string is taken to be JSON already, and a field of bytes to be text."""
    if isinstance(record, dict):
        record = {name: _text(value) for name, value in record.items()}
    elif isinstance(record, str | bytes):
        return str(_text(record)).replace("\n", " ").encode()
    return msgspec.json.encode(record)


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def json_lines(stream: IO[bytes]) -> Iterator[bytes]:
    """A line for each record of an Avro container file."""
    with raising(BadInput("is an Avro file that is damaged or cut short")):
        for record in fastavro.reader(stream):
            yield as_json(record) + b"\n"
