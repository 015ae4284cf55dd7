"""Tells a table's quoting from quotation marks in its posts, at which csv and polars swallow rows."""

import re

import numpy as np

from mumd.consumers.files.blocks import ByteOffsets, positions_of

STRAY = b"\x1a"  # stands in for a quotation mark that is text, while the table is parsed
_LONGEST_CELL = 2**20  # a quote that stays open for longer never opened a cell


class Quoting:
    def __init__(self, separator: str, width: int, padded: bool) -> None:
        self._separator, self._width = separator.encode(), width
        self._bounds = np.isin(np.arange(256), list(self._separator + b'\r\n"'))
        # polars wants a cell's quote before its padding. The two swap places, so that no offset moves.
        mark = re.escape(self._separator)
        self._padding = (
            re.compile(b"(?<=" + mark + rb') "(?=(?:"")*+[^"\r\n' + mark + b"])") if padded else None
        )
        edge = rb"[" + re.escape(self._separator) + rb"\r\n]"
        close = rb'"(?=' + edge + rb"|\Z)"
        self._cells = re.compile(
            rb'"(?:(?<![^' + edge[1:] + rb'")(?:'
            rb'(?P<sound>(?:[^"]++|"")*+' + close + rb")"
            rb'|(?P<open>(?:[^"]++|"")*+\Z)'
            rb'|(?P<loose>(?:[^"\\]++|\\[\s\S])*+' + close + rb"|[^\n]{0,4096}?(?<!\\)" + close + rb")"
            rb"))?"
        )

    def masked(self, data: bytes, last: bool, whole: bool = False) -> tuple[bytes, ByteOffsets]:
        """`data` with STRAY for each mark that is text, and where the others are.

        If it is known to be `whole` rows, a quote that never closes is text.
        """
        data = self._padding.sub(b'" ', data) if self._padding else data
        quotes = positions_of(data, b'"')
        if self._is_regular(data, quotes, last):
            return data, quotes
        data = self._masked(data, last, whole)
        return data, positions_of(data, b'"')

    def _is_regular(self, data: bytes, quotes: ByteOffsets, last: bool) -> bool:
        if len(quotes) % 2 and (last or len(data) - quotes[-1] > _LONGEST_CELL):
            return False
        codes = np.frombuffer(data, np.uint8)
        before = codes[(quotes[::2] - 1).clip(0)]
        after = codes[(quotes[1::2] + 1).clip(max=len(data) - 1)]
        return bool(self._bounds[before].all() and self._bounds[after].all())

    def _masked(self, data: bytes, last: bool, whole: bool) -> bytes:
        masked, at = bytearray(data), 0
        while match := self._cells.search(data, at):
            start, at = match.span()
            if match["loose"]:
                masked[start + 1 : at - 1] = data[start + 1 : at - 1].replace(b'"', STRAY)
            elif not self._is_cell(match, last, whole):
                masked[start], at = ord(STRAY), start + 1
        return bytes(masked)

    def _is_cell(self, match: re.Match[bytes], last: bool, whole: bool) -> bool:
        later_lines = match[0].partition(b"\n")[2]
        holds_rows = later_lines.count(self._separator) >= max(self._width - 1, 1)
        if match["open"] is not None:
            return not whole and len(match[0]) <= _LONGEST_CELL and not (last and holds_rows)
        # Commas are common in posts. Tabs are not, and TSV is what people write without quoting.
        return bool(match["sound"]) and not (holds_rows and self._separator == b"\t")
