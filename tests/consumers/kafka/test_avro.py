import io
import json
import random

import fastavro
import pytest

from mumd.consumers import avro
from mumd.consumers.errors import BadInput

SCHEMA = {"type": "record", "name": "Post", "fields": [{"name": "text", "type": "bytes"}]}


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz", "lz4"])
def test_a_file_is_read_in_every_codec_and_damage_is_named(codec):
    packed, chance = io.BytesIO(), random.Random(0)
    fastavro.writer(packed, SCHEMA, [{"text": f"café\n{n}".encode()} for n in range(50)], codec=codec)
    data = packed.getvalue()
    lines = list(avro.json_lines(io.BytesIO(data)))
    assert [json.loads(line) for line in lines] == [{"text": f"café\n{n}"} for n in range(50)]
    for damaged in (data[:-20], data[:-60] + chance.randbytes(60), data[:30]):
        with pytest.raises(BadInput, match="damaged or cut short"):
            list(avro.json_lines(io.BytesIO(damaged)))
