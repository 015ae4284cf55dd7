"""Frames, Parquet and workbooks, as chunks.

Their content as text is what positions are hashes of, whatever the compression or the library's version.
"""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import polars as pl
import polars.selectors as cs
from python_calamine import CalamineError, CalamineWorkbook

from mumd.consumers import limits
from mumd.consumers.errors import BadInput, NoPosts
from mumd.consumers.files.chunks import CHUNK_BYTES, Chunk, check_expansion

_ROWS_A_CHUNK, _ROWS_A_READ = 20_000, 100_000
_VALUE_BYTES = 16  # that polars takes for a value, however short
_CELL_BYTES = 32  # that calamine takes for each cell of a sheet's range, filled or not


def _text_bytes(column: pl.Series) -> int:
    """About its size as JSON, where names and a dictionary's values are written out in every row."""
    names, column = len(column.name) * len(column), column.alias("")
    if isinstance(column.dtype, pl.Struct):
        return names + sum(map(_text_bytes, column.struct.unnest()))
    if isinstance(column.dtype, pl.List | pl.Array):
        return names + _text_bytes(column.explode())
    is_coded = isinstance(column.dtype, pl.Categorical | pl.Enum)
    return names + int(column.cat.len_bytes().cast(pl.Int64).sum() if is_coded else column.estimated_size())


def frame_chunks(frames: Iterable[pl.DataFrame], height: int) -> Iterator[Chunk]:
    done = 0
    for frame in frames:
        fitting = CHUNK_BYTES * len(frame) // max(sum(map(_text_bytes, frame)), 1)
        for rows in frame.iter_slices(min(_ROWS_A_CHUNK, fitting + 1)):
            rows = rows.with_columns(cs.binary().cast(pl.String, strict=False), cs.datetime().dt.epoch("ms"))
            rows, lines = rows.drop(cs.object()), io.BytesIO()
            rows.write_ndjson(lines)
            done += len(rows)
            yield Chunk(lines.getvalue(), done / height, frame=rows)
    yield Chunk(b"", 1.0)


def parquet_chunks(stream: IO[bytes], size: int) -> Iterator[Chunk]:
    from pyarrow import ArrowException, parquet  # slow to import, and polars does not show the sizes

    def reads(height: int) -> Iterator[pl.DataFrame]:
        stream.seek(0)
        table, total = pl.scan_parquet(stream), 0
        for start in range(0, height, _ROWS_A_READ):
            frame = table.slice(start, _ROWS_A_READ).collect()
            # A value that a dictionary repeats is in the metadata once, and so far in memory once.
            check_expansion(total := total + sum(map(_text_bytes, frame)), size)
            yield frame

    try:
        metadata = parquet.read_metadata(stream)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        parts = (group.column(place) for group in groups for place in range(group.num_columns))
        check_expansion(
            sum(one.total_uncompressed_size + _VALUE_BYTES * one.num_values for one in parts), size
        )
        yield from frame_chunks(reads(metadata.num_rows), metadata.num_rows)
    except (ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise BadInput(f"is damaged Parquet ({str(error).splitlines()[0]})") from None


def open_workbook(stream: IO[bytes], size: int) -> CalamineWorkbook:
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            check_expansion(sum(info.file_size for info in archive.infolist()), size)
            for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
                with archive.open(name) as sheet:
                    _check_range(sheet.read(4 * limits.MIB), size)
    stream.seek(0)
    try:
        return CalamineWorkbook.from_filelike(stream)
    except CalamineError:
        raise NoPosts("is a document, or a workbook that is damaged or has a password") from None


def _check_range(opening: bytes, size: int) -> None:
    if corner := re.search(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"', opening):
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
        if width * int(corner[2]) * _CELL_BYTES > limits.EXPANSION_GRACE_BYTES + limits.EXPANSION * size:
            raise BadInput("has a sheet that is nearly all empty cells; save its table as CSV in UTF-8")


def sheet_chunks(workbook: CalamineWorkbook, name: str) -> Iterator[Chunk]:
    """As CSV, so that the header is found as in any other table."""
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        raise BadInput(f"is damaged ({error})") from None
    rows, done = sheet.iter_rows() if sheet.height else iter(()), 0
    while some := [list(map(_as_shown, row)) for row in itertools.islice(rows, _ROWS_A_CHUNK)]:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(some)
        yield Chunk(text.getvalue().encode(), min((done := done + len(some)) / sheet.height, 1.0))
    yield Chunk(b"", 1.0)


def _as_shown(cell: Any) -> Any:
    """Every number is a float. One too long for that keeps its exponent, which shows that it was rounded."""
    return int(cell) if isinstance(cell, float) and abs(cell) < 1e15 and cell.is_integer() else cell
