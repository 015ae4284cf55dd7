"""Knows a file by its content: how much of it was consumed, and the hash of that much.

Marks are stored under `file:<hash of the first record>:<n>`. Files that open alike share the prefix,
and each takes up the furthest mark that its own content bears out.
"""

import itertools
from collections.abc import Iterator

import msgspec
import xxhash

from mumd.consumers.errors import BadInput
from mumd.consumers.files.blocks import Block
from mumd.records import OffsetUpdate
from mumd.settings.base import flag_of
from mumd.settings.inputs import InputSettings

# The settings that decide which of a file's posts are counted, and for whom.
_CHOICES = ("field", "user", "retweets", "place", "lang", "since", "until", "min_chars")


class Mark(msgspec.Struct, frozen=True, omit_defaults=True):
    offset: int = 0  # in the decompressed content
    digest: str = ""  # of the content before the offset
    choices: str = ""  # the flags it was read with
    date_order: str | None = None  # as its dates have shown it
    cut: str = ""  # the hash of a last record that was cut short: reported, but not consumed


def choices_of(settings: InputSettings) -> str:
    given = settings.model_dump(mode="json", include=set(_CHOICES), exclude_defaults=True)
    listed = {name: sorted(value) if isinstance(value, list) else [value] for name, value in given.items()}
    return " ".join(f"{flag_of(name)} {value}" for name, values in listed.items() for value in values)


def prefix_of(first: Block) -> str:
    record = first.record(0).strip() if len(first) else b""
    return f"file:{xxhash.xxh3_64_hexdigest(record)}:"


class Digest:
    """The hash of the content from its start up to an offset that only moves forward."""

    def __init__(self) -> None:
        self._hash = xxhash.xxh3_128()
        self.offset = 0

    def advance(self, block: Block, end: int) -> str:
        """Take in the block's bytes up to `end`, counted from its start."""
        if block.offset + end > self.offset:
            self._hash.update(block.data[self.offset - block.offset : end])
            self.offset = block.offset + end
        return self._hash.hexdigest()


class Trail:
    """The marks of files that open as this one does, and the moves that this one adds."""

    def __init__(self, prefix: str, stored: dict[str, str], settings: InputSettings) -> None:
        self._stored = stored
        self._choices = choices_of(settings)
        self._key = self._spare_key = f"{prefix}{len(stored)}"
        self._value: str | None = None
        self._candidates = sorted(
            ((msgspec.json.decode(value, type=Mark), key) for key, value in stored.items()),
            # Of two marks at one offset, the one under the older key is the newer: it may know of a cut.
            key=lambda pair: (pair[0].offset, -int(pair[1].removeprefix(prefix))),
        )
        self.start = Mark()
        self.digest = Digest()

    def resume(self, blocks: Iterator[Block]) -> Iterator[Block] | None:
        """The blocks that follow the furthest true mark.

        None if it took reading past that mark to find it: then call again, with the blocks afresh.
        """
        self.digest, block = Digest(), next(blocks)
        best = None
        for mark, key in self._candidates:
            while (
                block.offset + len(block.data) < mark.offset and (following := next(blocks, None)) is not None
            ):
                self.digest.advance(block, len(block.data))
                block = following
            if self.digest.advance(block, min(mark.offset - block.offset, len(block.data))) == mark.digest:
                best = mark, key
        if self._candidates and best != self._candidates[-1]:
            self._candidates = [best] if best else []
            return None
        if best:
            self._take_up(*best)
        return (block.after(self.start.offset) for block in itertools.chain([block], blocks))

    def _take_up(self, mark: Mark, key: str) -> None:
        if mark.choices != self._choices:
            raise BadInput(
                f"was read before with {mark.choices or 'no filters'}, so reading it with "
                f"{self._choices or 'none'} would lose posts or count them twice; "
                "give the same flags, or use another --namespace"
            )
        self.start, self._key, self._value = mark, key, self._stored[key]

    def mark(self, block: Block, end: int, date_order: str | None, cut: str = "") -> Mark:
        digest = self.digest.advance(block, end)
        return Mark(self.digest.offset, digest, self._choices, date_order, cut)

    def offsets(self, mark: Mark) -> list[OffsetUpdate]:
        offsets = [OffsetUpdate(self._key, self._value, msgspec.json.encode(mark).decode())]
        if self._value is not None and self._value == self._stored.get(self._key):
            # The old mark stays, so that a copy of the file as it was then is still known.
            offsets.append(OffsetUpdate(self._spare_key, None, self._value))
        self._value = offsets[0].after
        return offsets
