"""Writes typed tables as JSON Lines, so that they are hashed, recognised and read like any other input."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl
import polars.selectors as cs

from mumd.consumers.errors import BadInput
from mumd.consumers.files.chunks import Chunk, check_expansion

ROWS_A_CHUNK = 5_000
_ROWS_A_READ = 100_000


def frame_chunks(frames: Iterable[pl.DataFrame], height: int) -> Iterator[Chunk]:
    done = 0
    for frame in frames:
        for rows in frame.iter_slices(ROWS_A_CHUNK):
            lines = io.BytesIO()
            rows.with_columns(
                cs.binary().cast(pl.String, strict=False),
                cs.datetime().dt.epoch("ms"),
            ).drop(cs.object()).write_ndjson(lines)
            done += len(rows)
            yield Chunk(lines.getvalue(), done / height)
    yield Chunk(b"", 1.0)


def parquet_chunks(stream: IO[bytes], size: int) -> Iterator[Chunk]:
    try:
        table = pl.scan_parquet(stream)
        height, total = table.select(pl.len()).collect().item(), 0
        reads = (table.slice(start, _ROWS_A_READ).collect() for start in range(0, height, _ROWS_A_READ))
        for chunk in frame_chunks(reads, height):
            total += len(chunk.data)
            check_expansion(total, size)
            yield chunk
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise BadInput(f"is damaged Parquet ({str(error).splitlines()[0]})") from None
