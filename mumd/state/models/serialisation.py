"""A part of the model as bytes: NumPy's own archive of arrays, with the JSON as one more array."""

import io
import json

import numpy as np

from mumd.model.parts import Part

_FACTS = "__facts__"


def pack_part(part: Part) -> bytes:
    buffer = io.BytesIO()
    facts = np.frombuffer(json.dumps(part.facts).encode(), np.uint8)
    np.savez(buffer, allow_pickle=False, **part.arrays, **{_FACTS: facts})
    return buffer.getvalue()


def unpack_part(packed: bytes) -> Part:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        arrays = dict(archive)
    return Part(arrays, json.loads(arrays.pop(_FACTS).tobytes()))
