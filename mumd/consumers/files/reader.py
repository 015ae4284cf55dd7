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
from mumd.consumers.errors import AMBIGUOUS, BadInput, BadRecord, NoPosts
from mumd.consumers.files.blocks import Block
from mumd.consumers.files.inputs import Input
from mumd.consumers.files.occurrences import Occurrences
from mumd.consumers.files.positions import FilePosition, PositionTracker, prefix_of
from mumd.consumers.inspection import InputCounts
from mumd.consumers.source import Positions
from mumd.records import AccountChange, Batch, Reject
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
        self._parts: list[Batch] = []  # of the batch that is being filled
        self._room = self._size.posts
        self._position = FilePosition()
        self._usable = False
        self._occurrences = Occurrences()
        self.counts = InputCounts()

    def batches(self, positions: Positions) -> Iterator[Batch]:
        """Nothing is yielded, and so nothing consumed, until the input has shown something usable."""
        buffered: list[Batch] = []
        for batch in self._all_batches(positions):
            buffered.append(batch)
            if self._usable:
                yield from buffered
                buffered = []
            elif sum(len(batch.rejects) for batch in buffered) >= limits.OPENING_REJECTS:
                break
        if not self._usable:
            rejects = [reject for batch in buffered for reject in batch.rejects]
            kind = BadInput if any(reject.reason == AMBIGUOUS for reject in rejects) else NoPosts
            raise kind(_why_unusable(rejects))
        yield from buffered

    def _all_batches(self, positions: Positions) -> Iterator[Batch]:
        blocks = self._resume(positions)
        try:
            for block in blocks:
                if len(block):
                    yield from self._cut(block)
                if not block.unfinished:
                    self._tracker.digest.advance(block, len(block.data))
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
        self._tracker = PositionTracker(prefix, positions(prefix), self._settings)
        blocks = itertools.chain(opening, blocks)
        while (rest := self._tracker.resume(blocks)) is None:
            blocks = self._open()
        start = self._tracker.start
        self._usable = start.offset > 0
        self.counts.counted_before = self._usable and not start.empty
        self._times = TimeReader(self._settings.date_order or start.date_order)
        if start.offset:
            rest = self._caught_up(opening[-1], rest)
        if self._input.pipe:
            self._input.pipe.stop_spooling()
        return rest

    def _caught_up(self, first: Block, rest: Iterator[Block]) -> Iterator[Block]:
        """If anything is left to read, learn again what the records before it showed."""
        start = self._tracker.start
        for block in rest:
            if len(block):
                break
            self._tracker.digest.advance(block, 0 if block.unfinished else len(block.data))
        else:
            return iter(())
        if not start.unidentified:
            if not first.oversized:
                self._reader.read(first)  # so that fields keep the roles that the first records gave them
            return itertools.chain([block], rest)
        blocks = self._open()
        for block in blocks:
            if len(done := block.before(start.offset)):
                self._checked(done)
            if len(block := block.after(start.offset)):
                break
        return itertools.chain([block], blocks)

    def _checked(self, block: Block) -> ParsedBlock:
        parsed = ParsedRecords(faults=[(0, _TOO_LARGE)]) if block.oversized else self._reader.read(block)
        checked = ParsedBlock(block, parsed, self._settings, self._times, self._columns, self._occurrences.of)
        if checked.unsure_date:
            index, date = checked.unsure_date
            raise BadInput(
                f"has the date {date[:40]} on line {block.line_of(index)}, whose day and month could be "
                "either way round; say which with --date-order dmy or --date-order mdy"
            )
        self._usable |= checked.usable
        self.counts.has_languages |= checked.has_languages
        return checked

    def _cut(self, block: Block) -> Iterator[Batch]:
        checked = self._checked(block)
        if block.unfinished and not checked.usable:
            yield from self._report_cut(block, checked)
            return
        totals = np.concatenate(([0], np.cumsum(checked.weights)))
        start = 0
        while start < len(block):
            stop = int(totals.searchsorted(totals[start] + self._room, "right")) - 1
            # A record that outweighs a whole batch, as a page of posts may, is a batch by itself.
            stop = max(stop, start + (not self._parts))
            if stop > start:
                end = int(block.ends[stop - 1])
                self._add(checked.batch(start, stop, self._input.name, block.line_of), block, end)
                self._room -= int(totals[stop] - totals[start])
            if stop < len(block) or self._room <= 0:
                yield from self._flush()
            start = stop

    def _report_cut(self, block: Block, checked: ParsedBlock) -> Iterator[Batch]:
        """The position stays before the record, so that it is read once its writer has finished it."""
        cut = xxhash.xxh3_64_hexdigest(block.data)
        if checked.faults and cut != self._tracker.start.cut:
            if self._usable and checked.faults[0][1].reason in _CUT_SIGNS:
                checked.faults[:] = [(0, _CUT_SHORT)]
            self._add(checked.batch(0, 1, self._input.name, block.line_of), block, 0, cut)
        yield from self._flush()

    def _add(self, part: Batch, block: Block, end: int, cut: str = "") -> None:
        part.progress = block.share_at(end)
        self._parts.append(part)
        self.counts.add(part)
        facts = {"date_order": self._times.date_order, "unidentified": self._occurrences.used}
        self._position = self._tracker.position(block, end, cut=cut, empty=self.counts.is_empty, **facts)

    def _flush(self) -> Iterator[Batch]:
        if parts := self._parts:
            batch = parts[0] if len(parts) == 1 else _joined(parts)
            batch.offsets = self._tracker.offsets(self._position)
            self._size.follow(batch)
            self._parts, self._room = [], self._size.posts
            yield batch


def _joined(parts: Sequence[Batch]) -> Batch:
    starts = itertools.accumulate((len(part.posts) for part in parts), initial=0)
    return Batch(
        posts=pl.concat([part.posts for part in parts], rechunk=True),
        rejects=[reject for part in parts for reject in part.rejects],
        skipped=sum((part.skipped for part in parts), Counter()),
        notices=sum((part.notices for part in parts), Counter()),
        changes=[
            change._replace(row=change.row + before) if isinstance(change, AccountChange) else change
            for part, before in zip(parts, starts, strict=False)
            for change in part.changes
        ],
        progress=parts[-1].progress,
    )


def _why_unusable(rejects: Sequence[Reject]) -> str:
    if not rejects:
        return "holds no posts"
    ((reason, count),) = Counter(reject.reason for reject in rejects).most_common(1)
    first = next(reject for reject in rejects if reject.reason == reason)
    others = f", like {count - 1:,} more," if count > 1 else ""
    extent = f" in its first {len(rejects):,} records" if len(rejects) >= limits.OPENING_REJECTS else ""
    return f"has no usable post{extent}: line {first.line}{others} {first.detail}"
