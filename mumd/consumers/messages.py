"""Reads JSON messages, as Kafka and the collectors deliver them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import structlog

from mumd.consumers.decoding.filters import filters_of
from mumd.consumers.decoding.json_records import JsonReader
from mumd.consumers.decoding.parsed_block import COLUMNS, ParsedBlock
from mumd.consumers.decoding.times import TimeReader
from mumd.consumers.files.blocks import Block
from mumd.records import OPTIONAL_SCHEMA, POST_SCHEMA, Batch
from mumd.settings.inputs import InputSettings


class MessageReader:
    """Messages may be of mixed formats. Keep one reader for a stream, so that its fields keep their roles."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings, self._reader = settings, JsonReader(settings)

    def read(self, values: Sequence[bytes], source: str, lines: Sequence[int]) -> Batch:
        """Posts have their message's index as `record`. A reject is under its message's entry in `lines`."""
        if not values:
            return Batch(pl.DataFrame(schema={**POST_SCHEMA, **OPTIONAL_SCHEMA, "record": pl.Int64}))
        return self._parsed(values).batch(0, len(values), source, lines.__getitem__)

    def unfiltered(self, values: Sequence[bytes]) -> Sequence[bytes]:
        """Without the messages whose posts the filters leave out. Notices and bad records stay."""
        if not (values and filters_of(self._settings)):
            return values
        left_out = self._parsed(values).left_out()
        return [value for index, value in enumerate(values) if index not in left_out]

    def _parsed(self, values: Sequence[bytes]) -> ParsedBlock:
        sizes = np.fromiter(map(len, values), np.intp, len(values))
        ends = np.cumsum(sizes + 1) - 1
        block, known = Block(memoryview(b"\n".join(values)), ends - sizes, ends), len(self._reader.formats)
        parsed = self._reader.read(block)
        for found in list(self._reader.formats)[known:]:
            if "=" in found:
                structlog.get_logger().info("fields_chosen", format=found)
        return ParsedBlock(
            block, parsed, self._settings, TimeReader(self._settings.date_order), (*COLUMNS, "record")
        )
