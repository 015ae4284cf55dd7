"""Reads the rows of CSV and its kin."""

import re

import numpy as np
import polars as pl

from mumd.consumers.columns.roles import ColumnRoles
from mumd.consumers.columns.sample import SAMPLE_ROWS
from mumd.consumers.decoding.header import find_header
from mumd.consumers.decoding.parsed_records import ParsedRecords, indexed
from mumd.consumers.errors import AMBIGUOUS, NOT_UTF8, BadInput, BadRecord, NoPosts
from mumd.consumers.files.blocks import NO_OFFSETS, Block, ByteOffsets, positions_of
from mumd.consumers.files.quotes import STRAY, Quoting
from mumd.settings.inputs import InputSettings

_TOO_WIDE = BadRecord(
    "bad_row", "has more cells than the header; a text with the separator in it needs quotes"
)
_UNFINISHED = BadRecord("bad_row", "stops in the middle of a row")
_MAY_BE_CUT = BadRecord(
    "unfinished_row",
    "ends the file inside its author's name, which may be cut; if it is whole, add a line break",
)
_SAMPLE_BYTES = 2**21


class TableReader:
    def __init__(self, head: bytes, settings: InputSettings) -> None:
        self._header = header = find_header(head, settings)
        self._quoting = Quoting(header.separator, len(header.names), header.padded)
        self._trusted = bool(settings.encoding)  # that its encoding is right
        self.preamble = header.end
        try:
            syntax = "tsv" if header.separator == "\t" else "csv"
            self._roles = ColumnRoles(self._sample(head[header.end :]), settings, syntax)
        except BadRecord as fault:
            kind = BadInput if fault.reason == AMBIGUOUS else NoPosts
            raise kind(f"has no usable post: line {header.line} {fault.detail}") from None
        self._columns = [name for name in self._roles.columns if name in header.names]
        self.formats = {self._roles.description: None}

    def _sample(self, data: bytes) -> dict[str, pl.Series]:
        data = data[:_SAMPLE_BYTES] + b"\n" * (len(data) < _SAMPLE_BYTES)
        ends = self.find_rows(data, positions_of(data, b"\n"), last=False)[1]
        rows = data[: ends[:SAMPLE_ROWS].max(initial=0)]
        names = list(dict.fromkeys(self._header.names))
        cells, too_wide = self._cells(rows, self._quoting.masked(rows, True, True)[0], names)
        if cells.is_empty():
            return {name: pl.Series([None], dtype=pl.String) for name in names}
        return dict(zip(names, cells.filter(~(too_wide | self._is_filler(cells))), strict=True))

    def find_rows(self, data: bytes, breaks: ByteOffsets, last: bool) -> tuple[ByteOffsets, ByteOffsets, int]:
        if not len(breaks):
            return NO_OFFSETS, NO_OFFSETS, 0
        _, quotes = self._quoting.masked(data, last)
        ends = breaks[quotes.searchsorted(breaks) % 2 == 0] + 1
        return np.concatenate(([0], ends))[:-1], ends, int(ends.max(initial=0))

    def read(self, block: Block) -> ParsedRecords:
        data = block.joined()
        masked, quotes = self._quoting.masked(data, last=True, whole=not block.unfinished)
        if block.unfinished and (fault := self._why_unfinished(masked, quotes)):
            return ParsedRecords(faults=[(0, fault)])
        if masked is not data and STRAY in masked:
            masked = self._with_whole_texts(block, masked, quotes)
        cells, too_wide = self._cells(data, masked, self._columns)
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
        rows = indexed(
            self._roles.select(dict(zip(self._names(cells), cells, strict=True))), np.arange(len(block))
        )
        parsed.tables.append(rows if sound.all() else rows.filter(sound))
        return parsed

    def _separators(self, masked: bytes, quotes: ByteOffsets) -> ByteOffsets:
        separators = positions_of(masked, self._header.separator.encode())
        unquoted: ByteOffsets = separators[quotes.searchsorted(separators) % 2 == 0]
        return unquoted

    def _why_unfinished(self, row: bytes, quotes: ByteOffsets) -> BadRecord | None:
        cells, names = 1 + len(self._separators(row, quotes)), self._header.names
        if len(quotes) % 2 or cells < len(names):
            return _UNFINISHED
        last_is_author = cells == len(names) and names[-1] in self._roles.columns_of("user", "handle")
        return _MAY_BE_CUT if last_is_author and not row.endswith((b'"', b"\r")) else None

    def _with_whole_texts(self, block: Block, masked: bytes, quotes: ByteOffsets) -> bytes:
        """Some tools quote a text without doubling its quotes. It is then what the other cells leave."""
        names, mark = self._header.names, re.escape(self._header.separator.encode())
        if (text := self._roles.roles["text"].name) not in names:
            return masked
        cell, before = b'(?:"[^"]*"|[^"%s]*)' % mark, names.index(text)
        counts = (cell, mark, before, mark, cell, len(names) - before - 1)
        row = re.compile(rb'(?:%s%s){%d}"(.*)"(?:%s%s){%d}\s*' % counts)
        starts, ends = block.starts - block.starts[0], block.ends - block.starts[0]
        separators, mended = self._separators(masked, quotes), bytearray(masked)
        for index in np.flatnonzero(
            separators.searchsorted(ends) - separators.searchsorted(starts) >= len(names)
        ).tolist():
            if STRAY in masked[starts[index] : ends[index]] and (match := row.fullmatch(block.record(index))):
                inner = match[1].replace(b'"', STRAY)
                mended[starts[index] : ends[index]] = (
                    match[0][: match.start(1)] + inner + match[0][match.end(1) :]
                )
        return bytes(mended)

    def _cells(self, original: bytes, data: bytes, columns: list[str]) -> tuple[pl.DataFrame, pl.Series]:
        """These columns of the masked `data`, named by their places, and which rows run past the header."""
        separator, padded, names, *_ = self._header
        restore = data is not original
        if b"\r" in data:
            data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
        places = [str(place) for place in range(len(names) + 1)]
        wanted = [str(names.index(name)) for name in columns]
        try:
            table = pl.read_csv(
                separator.join(places).encode() + b"\n" + data,
                separator=separator,
                columns=[*wanted, places[-1]],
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
        return table.select(wanted), (table[places[-1]].str.strip_chars() != "").fill_null(False)

    def _names(self, cells: pl.DataFrame) -> list[str]:
        return [self._header.names[int(place)] for place in cells.columns]

    def _is_filler(self, cells: pl.DataFrame) -> pl.Series:
        """Empty rows, and the header again where files were joined."""
        names = self._names(cells)
        first = cells.to_series(0).fill_null("").str.strip_chars(" \t\ufeff")
        if not (suspect := first.is_in(["", names[0]])).any():
            return suspect
        columns = [pl.nth(place).fill_null("") for place in range(cells.width)]
        empty = pl.all_horizontal(column.str.strip_chars() == "" for column in columns)
        header = pl.all_horizontal(
            column.str.strip_prefix("\ufeff") == name for column, name in zip(columns, names, strict=True)
        )
        return cells.select(empty | header).to_series()

    def _undecodable(self, block: Block, cells: pl.DataFrame) -> list[int]:
        if self._roles.format.lossy:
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
