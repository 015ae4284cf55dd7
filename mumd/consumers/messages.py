"""Reads JSON messages, as Kafka and the collectors deliver them."""

from collections.abc import Sequence

import numpy as np

from mumd.consumers.decoding.filters import filters_of
from mumd.consumers.decoding.json_records import JsonReader
from mumd.consumers.decoding.parsed_block import ParsedBlock
from mumd.consumers.decoding.times import TimeReader
from mumd.consumers.files.blocks import Block
from mumd.consumers.source import Batch
from mumd.settings.inputs import InputSettings


def read_messages(
    values: Sequence[bytes], settings: InputSettings, source: str, lines: Sequence[int]
) -> Batch:
    """Messages may be of mixed formats. One that cannot be read is a reject under its entry in `lines`."""
    return _checked(values, settings).batch(0, len(values), source, lines.__getitem__) if values else Batch()


def unfiltered(values: Sequence[bytes], settings: InputSettings) -> Sequence[bytes]:
    """Without the messages whose posts the filters leave out. Notices and bad records stay."""
    if not (values and filters_of(settings)):
        return values
    left_out = _checked(values, settings).left_out()
    return [value for index, value in enumerate(values) if index not in left_out]


def _checked(values: Sequence[bytes], settings: InputSettings) -> ParsedBlock:
    sizes = np.fromiter(map(len, values), np.intp, len(values))
    ends = np.cumsum(sizes + 1) - 1
    block = Block(memoryview(b"\n".join(values)), ends - sizes, ends)
    return ParsedBlock(block, JsonReader(settings).read(block), settings, TimeReader(settings.date_order))
