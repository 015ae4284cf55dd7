"""Knows a file by its content: how much of it was consumed, and the hash of that much.

Positions are stored under `file:<hash of the first record>:<n>`. Files that open alike share the prefix,
and each resumes from the furthest position whose hash matches its own content.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec
import xxhash

from mumd.consumers.errors import BadInput
from mumd.consumers.files.blocks import Block
from mumd.records import OffsetUpdate
from mumd.settings.base import flag_of
from mumd.settings.inputs import InputSettings

# The settings that decide which of a file's posts are counted, and for whom.
_DECISIVE = ("field", "user", "retweets", "place", "lang", "since", "until", "min_chars")


class FilePosition(msgspec.Struct, frozen=True, omit_defaults=True):
    offset: int = 0  # in the decompressed content
    digest: str = ""  # of the content before the offset
    choices: str = ""  # the flags it was read with
    date_order: str | None = None  # as its dates have shown it
    cut: str = ""  # the hash of a last record that was cut short: reported, but not consumed
    empty: bool = False  # nothing before the offset was counted
    unidentified: bool = False  # some rows before the offset had no id, so later ones are compared with them


def flags_of(settings: InputSettings) -> str:
    given = settings.model_dump(mode="json", include=set(_DECISIVE), exclude_defaults=True)
    listed = {name: sorted(value) if isinstance(value, list) else [value] for name, value in given.items()}
    return " ".join(f"{flag_of(name)} {value}" for name, values in listed.items() for value in values)


def prefix_of(first: Block) -> str:
    record = first.record(0).strip() if len(first) else b""
    return f"file:{xxhash.xxh3_64_hexdigest(record)}:"


class RunningHash:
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


class PositionTracker:
    """Finds an input's stored position, and makes the offset updates that advance it."""

    def __init__(self, prefix: str, stored: dict[str, str], settings: InputSettings) -> None:
        self._stored = dict(stored)
        self._flags = flags_of(settings)
        self._key = self._spare_key = f"{prefix}{len(stored)}"
        self._value: str | None = None
        self._candidates = sorted(
            ((msgspec.json.decode(value, type=FilePosition), key) for key, value in stored.items()),
            # Of two positions at one offset, the one under the older key is the newer: it may know of a cut.
            key=lambda pair: (pair[0].offset, -int(pair[1].removeprefix(prefix))),
        )
        self.start = FilePosition()
        self.digest = RunningHash()

    def resume(self, blocks: Iterator[Block]) -> Iterator[Block] | None:
        """The blocks that follow the furthest position whose hash matches.

        None if it took reading past that position to find it: then call again, with the blocks afresh.
        """
        self.digest, block = RunningHash(), next(blocks)
        best = None
        for position, key in self._candidates:
            while (
                block.offset + len(block.data) < position.offset
                and (following := next(blocks, None)) is not None
            ):
                self.digest.advance(block, len(block.data))
                block = following
            if (
                self.digest.advance(block, min(position.offset - block.offset, len(block.data)))
                == position.digest
            ):
                best = position, key
        if self._candidates and best != self._candidates[-1]:
            self._candidates = [best] if best else []
            return None
        if best and best[0].empty and best[0].choices != self._flags:
            # The old flags let nothing through, so the file is read again, and the old position dropped.
            self._key, self._value, self._candidates = best[1], self._stored.pop(best[1]), []
            return None
        if best:
            self._start_from(*best)
        return (block.after(self.start.offset) for block in itertools.chain([block], blocks))

    def _start_from(self, position: FilePosition, key: str) -> None:
        if position.choices != self._flags:
            raise BadInput(
                f"was read before with {position.choices or 'no filters'}, so reading it with "
                f"{self._flags or 'none'} would lose posts or count them twice; "
                "give the same flags, or use another --namespace"
            )
        self.start, self._key, self._value = position, key, self._stored[key]

    def position(self, block: Block, end: int, **facts: Any) -> FilePosition:
        digest = self.digest.advance(block, end)
        return FilePosition(self.digest.offset, digest, self._flags, **facts)

    def offsets(self, position: FilePosition) -> list[OffsetUpdate]:
        offsets = [OffsetUpdate(self._key, self._value, msgspec.json.encode(position).decode())]
        if self._value is not None and self._value == self._stored.get(self._key):
            # The old position stays, so that a copy of the file as it was then is still known.
            offsets.append(OffsetUpdate(self._spare_key, None, self._value))
        self._value = offsets[0].after
        return offsets
