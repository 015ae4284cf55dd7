"""Reads one input from where it was left, and cuts it into batches."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import xxhash

from mumd.consumers import limits
from mumd.consumers.batch_size import BatchSize
from mumd.consumers.decoding.parsed_block import ParsedBlock
from mumd.consumers.decoding.parsed_records import ParsedRecords
from mumd.consumers.decoding.syntax import recognise
from mumd.consumers.decoding.times import TimeReader
from mumd.consumers.errors import BadInput, BadRecord, NoPosts
from mumd.consumers.files.blocks import Block
from mumd.consumers.files.inputs import Input
from mumd.consumers.files.positions import Mark, Trail, prefix_of
from mumd.consumers.source import Batch, Positions
from mumd.records import Reject
from mumd.settings.inputs import InputSettings

_TOO_LARGE = BadRecord("too_large", f"is over {limits.RECORD_BYTES // limits.MIB} MiB long")
_CUT_SIGNS = ("invalid_json", "bad_encoding", "bad_row")
_CUT_SHORT = BadRecord("cut_short", "is cut short by the end of the file")


class InputReader:
    def __init__(
        self, source: Input, settings: InputSettings, batch_size: int, columns: Sequence[str]
    ) -> None:
        self._input, self._settings, self._columns = source, settings, columns
        self._size = BatchSize(batch_size)
        self.formats: dict[str, None] = {}
        self._pieces: list[Batch] = []  # of the batch that is being filled
        self._room = self._size.posts
        self._mark = Mark()
        self._usable = False

    def batches(self, positions: Positions) -> Iterator[Batch]:
        """Nothing is yielded, and so nothing consumed, until the input has shown something usable."""
        held: list[Batch] = []
        for batch in self._all_batches(positions):
            held.append(batch)
            if self._usable:
                yield from held
                held = []
            elif sum(len(batch.rejects) for batch in held) >= limits.OPENING_REJECTS:
                break
        if not self._usable:
            raise NoPosts(_why_unusable([reject for batch in held for reject in batch.rejects]))
        yield from held

    def _all_batches(self, positions: Positions) -> Iterator[Batch]:
        blocks = self._resume(positions)
        try:
            for block in blocks:
                if len(block):
                    yield from self._cut(block)
                if not block.unfinished:
                    self._trail.digest.advance(block, len(block.data))
                if block.paused:
                    yield from self._flush()
        except BadInput:
            yield from self._flush()
            raise
        yield from self._flush()

    def _open(self) -> Iterator[Block]:
        chunks, splitter, self._reader = recognise(self._input.chunks(), self._settings)
        self.formats = self._reader.formats
        return splitter.blocks(chunks)

    def _resume(self, positions: Positions) -> Iterator[Block]:
        blocks, opening = self._open(), []
        for block in blocks:
            opening.append(block)
            if len(block) or block.offset > limits.RECORD_BYTES:
                break
        prefix = prefix_of(opening[-1])
        self._trail = Trail(prefix, positions(prefix), self._settings)
        blocks = itertools.chain(opening, blocks)
        while (rest := self._trail.resume(blocks)) is None:
            blocks = self._open()
        if self._input.pipe:
            self._input.pipe.stop_spooling()
        self._usable = self._trail.start.offset > 0
        self._times = TimeReader(self._settings.date_order or self._trail.start.date_order)
        return rest

    def _parcel(self, block: Block) -> ParsedBlock:
        findings = ParsedRecords(faults=[(0, _TOO_LARGE)]) if block.oversized else self._reader.read(block)
        parcel = ParsedBlock(block, findings, self._settings, self._times, self._columns)
        if parcel.unsure_date:
            index, date = parcel.unsure_date
            raise BadInput(
                f"has the date {date[:40]} on line {block.line_of(index)}, whose day and month could be "
                "either way round; say which with --date-order dmy or --date-order mdy"
            )
        self._usable |= parcel.usable
        return parcel

    def _cut(self, block: Block) -> Iterator[Batch]:
        parcel = self._parcel(block)
        if block.unfinished and not parcel.usable:
            yield from self._report_cut(block, parcel)
            return
        totals = np.concatenate(([0], np.cumsum(parcel.weights)))
        start = 0
        while start < len(block):
            stop = int(totals.searchsorted(totals[start] + self._room, "right")) - 1
            # A record that outweighs a whole batch, as a page of posts may, is a batch by itself.
            stop = max(stop, start + (not self._pieces))
            if stop > start:
                end = int(block.ends[stop - 1])
                self._add(parcel.batch(start, stop, self._input.name, block.line_of), block, end)
                self._room -= int(totals[stop] - totals[start])
            if stop < len(block) or self._room <= 0:
                yield from self._flush()
            start = stop

    def _report_cut(self, block: Block, parcel: ParsedBlock) -> Iterator[Batch]:
        """The mark stays before the record, so that it is read once its writer has finished it."""
        cut = xxhash.xxh3_64_hexdigest(block.data)
        if parcel.faults and cut != self._trail.start.cut:
            if self._usable and parcel.faults[0][1].reason in _CUT_SIGNS:
                parcel.faults[:] = [(0, _CUT_SHORT)]
            self._add(parcel.batch(0, 1, self._input.name, block.line_of), block, 0, cut)
        yield from self._flush()

    def _add(self, piece: Batch, block: Block, end: int, cut: str = "") -> None:
        piece.progress = block.share_at(end)
        self._pieces.append(piece)
        self._mark = self._trail.mark(block, end, self._times.date_order, cut)

    def _flush(self) -> Iterator[Batch]:
        if pieces := self._pieces:
            batch = pieces[0] if len(pieces) == 1 else _joined(pieces)
            batch.offsets = self._trail.offsets(self._mark)
            self._size.follow(batch)
            self._pieces, self._room = [], self._size.posts
            yield batch


def _joined(pieces: Sequence[Batch]) -> Batch:
    return Batch(
        posts=pl.concat([piece.posts for piece in pieces], rechunk=True),
        rejects=[reject for piece in pieces for reject in piece.rejects],
        skipped=sum((piece.skipped for piece in pieces), Counter()),
        notices=sum((piece.notices for piece in pieces), Counter()),
        deleted_posts=[post for piece in pieces for post in piece.deleted_posts],
        deleted_users=[user for piece in pieces for user in piece.deleted_users],
        progress=pieces[-1].progress,
    )


def _why_unusable(rejects: Sequence[Reject]) -> str:
    if not rejects:
        return "holds no posts"
    ((reason, count),) = Counter(reject.reason for reject in rejects).most_common(1)
    first = next(reject for reject in rejects if reject.reason == reason)
    others = f", like {count - 1:,} more," if count > 1 else ""
    extent = f" in its first {len(rejects):,} records" if len(rejects) >= limits.OPENING_REJECTS else ""
    return f"has no usable post{extent}: line {first.line}{others} {first.detail}"
