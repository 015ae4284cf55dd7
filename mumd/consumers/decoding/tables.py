"""Reads the rows of CSV and its kin."""

import numpy as np
import polars as pl

from mumd.consumers.decoding.header import find_header
from mumd.consumers.decoding.parsed_records import ParsedRecords, indexed
from mumd.consumers.errors import NOT_UTF8, BadInput, BadRecord
from mumd.consumers.files.blocks import NO_OFFSETS, Block, ByteOffsets, positions_of
from mumd.consumers.files.quotes import STRAY, Quoting
from mumd.settings.inputs import InputSettings

_TOO_WIDE = BadRecord(
    "bad_row", "has more cells than the header; a text with the separator in it needs quotes"
)
_UNFINISHED = BadRecord("bad_row", "stops in the middle of a row")


class TableReader:
    def __init__(self, head: bytes, settings: InputSettings) -> None:
        header, self._layout = find_header(head, settings)
        self._header = header
        self._quoting = Quoting(header.separator, len(header.names), header.padded)
        self._lossy = self._layout.dialect.lossy
        self._trusted = bool(settings.encoding)  # that its encoding is right
        self.preamble = header.end
        self.formats = {self._layout.describe("tsv" if header.separator == "\t" else "csv"): None}

    def find_rows(self, data: bytes, breaks: ByteOffsets, last: bool) -> tuple[ByteOffsets, ByteOffsets, int]:
        if not len(breaks):
            return NO_OFFSETS, NO_OFFSETS, 0
        _, quotes = self._quoting.masked(data, last)
        ends = breaks[quotes.searchsorted(breaks) % 2 == 0] + 1
        return np.concatenate(([0], ends))[:-1], ends, int(ends.max(initial=0))

    def read(self, block: Block) -> ParsedRecords:
        data = block.joined()
        masked, quotes = self._quoting.masked(data, last=True, whole=not block.unfinished)
        if block.unfinished and not self._is_whole_row(masked, quotes):
            return ParsedRecords(faults=[(0, _UNFINISHED)])
        cells, too_wide = self._cells(masked, restore=masked is not data)
        if len(cells) != len(block):
            raise BadInput(f"has quotes that do not pair up, after line {block.line_of(0)}")
        parsed = ParsedRecords()
        faults = dict.fromkeys(too_wide.arg_true(), _TOO_WIDE) | dict.fromkeys(
            self._undecodable(block, cells), BadRecord(*NOT_UTF8)
        )
        parsed.faults += faults.items()
        sound = ~self._is_filler(cells)
        if faults:
            sound = sound.scatter(sorted(faults), False)
        rows = indexed(self._layout.select(cells), np.arange(len(block)))
        parsed.tables.append(rows if sound.all() else rows.filter(sound))
        return parsed

    def _is_whole_row(self, row: bytes, quotes: ByteOffsets) -> bool:
        separators = positions_of(row, self._header.separator.encode())
        cells = 1 + int(np.count_nonzero(quotes.searchsorted(separators) % 2 == 0))
        return len(quotes) % 2 == 0 and cells >= len(self._header.names)

    def _cells(self, data: bytes, restore: bool) -> tuple[pl.DataFrame, pl.Series]:
        """The layout's columns, and which rows run past the header."""
        separator, padded, names, *_ = self._header
        if b"\r" in data:
            data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
        places = [str(place) for place in range(len(names) + 1)]
        wanted = {name: str(names.index(name)) for name in self._layout.columns}
        try:
            table = pl.read_csv(
                separator.join(places).encode() + b"\n" + data,
                separator=separator,
                columns=[*wanted.values(), places[-1]],
                infer_schema=False,
                truncate_ragged_lines=True,
                encoding="utf8-lossy",
            )
        except pl.exceptions.PolarsError:
            return pl.DataFrame(), pl.Series()
        if restore:
            table = table.select(pl.all().str.replace_all(rf"\\?{STRAY.decode()}", '"'))
        if padded:
            table = table.select(pl.all().str.strip_prefix(" ").replace(['""', ""], None))
        cells = pl.DataFrame({name: table[place] for name, place in wanted.items()})
        return cells, (table[places[-1]].str.strip_chars() != "").fill_null(False)

    def _is_filler(self, cells: pl.DataFrame) -> pl.Series:
        """Empty rows, and the header again where files were joined."""
        columns = [pl.nth(place).fill_null("") for place in range(cells.width)]
        empty = pl.all_horizontal(column.str.strip_chars() == "" for column in columns)
        header = pl.all_horizontal(
            column.str.strip_prefix("\ufeff") == name
            for column, name in zip(columns, cells.columns, strict=True)
        )
        return cells.select(empty | header).to_series()

    def _undecodable(self, block: Block, cells: pl.DataFrame) -> list[int]:
        if self._lossy:
            return []
        replaced = cells.select(pl.any_horizontal(pl.all().str.contains("\ufffd", literal=True))).to_series()
        bad = [index for index in replaced.arg_true() if not _is_utf8(block.record(index))]
        if bad and not self._trusted:
            # A few damaged rows are bad records. If most rows with accents are bad, so is the encoding.
            if 2 * len(bad) > sum(not record.isascii() for record in block.records()):
                raise BadInput(
                    f"is not UTF-8 at line {block.line_of(bad[0])}; name its encoding, "
                    "as --encoding cp1252 for Excel's Western CSV"
                )
            self._trusted = True
        return bad


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
