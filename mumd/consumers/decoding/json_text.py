"""Decodes one JSON record, mending what careless writers leave in sound posts."""

import json
import re
from typing import Any

import msgspec

from mumd.consumers.errors import NOT_UTF8, TOO_DEEP, BadRecord

_SURROGATE = re.compile("[\ud800-\udfff]")


def load(record: bytes) -> Any:
    try:
        return msgspec.json.decode(record)
    except RecursionError:
        raise BadRecord(*TOO_DEEP) from None
    except ValueError:
        return msgspec.json.decode(repaired(record))


def repaired(record: bytes) -> bytes:
    """As strict JSON: without half an emoji, Python's NaN, a raw tab, a BOM or a comma."""
    try:
        value = json.loads(
            record.rstrip(b", \r\n").decode("utf-8-sig", "surrogatepass"),
            strict=False,
            parse_constant=lambda _: None,
        )
        strict = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except RecursionError:
        raise BadRecord(*TOO_DEEP) from None
    except UnicodeDecodeError:
        raise BadRecord(*NOT_UTF8) from None
    except ValueError as error:
        raise BadRecord(
            "invalid_json", f"is not JSON ({getattr(error, 'msg', 'a number is too large')})"
        ) from None
    return _SURROGATE.sub("\ufffd", strict).encode()
