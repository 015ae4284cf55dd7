"""Tells from an input's opening whether it is JSON Lines, other JSON, or a table."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator

from mumd.consumers import limits
from mumd.consumers.decoding.header import OPENING_LINES
from mumd.consumers.decoding.json_records import JsonReader
from mumd.consumers.decoding.json_text import load
from mumd.consumers.decoding.tables import TableReader
from mumd.consumers.errors import BadRecord, NoPosts
from mumd.consumers.files.blocks import Splitter, find_lines
from mumd.consumers.files.chunks import Chunk
from mumd.consumers.files.documents import find_events, find_objects, list_inside
from mumd.consumers.limits import MIB
from mumd.settings.inputs import InputSettings

_DOCUMENT = re.compile(rb"\s*(?:\[\s*(?:[\[\]{]|\Z)|\{\s*\n)")
_RUN_TOGETHER = re.compile(rb'\}\s*,?\s*(?:\{\s*"|\Z)')
_OBJECT_LINE = re.compile(rb'^[ \t]*\{\s*".*\}[ \t\r]*$', re.MULTILINE)
_SCRIPT = re.compile(rb"\s*(?:(?:var|let|const) )?[\w.$]+\s*=\s*[\[{]")  # JSON, as a script's variable
_PRIVATE = re.compile(rb"\s*window\.YTD\.(?!(?:community_)?tweets?\.)")
_EVENTS = re.compile(rb"(?:\s*(?::|id:|retry:)[^\n]*\n)*\s*(?:event: ?\S+\s+data:|data: ?\{)")
_TABLES = ("csv", "tsv")


def recognise(
    chunks: Iterator[Chunk], settings: InputSettings
) -> tuple[Iterator[Chunk], Splitter, JsonReader | TableReader]:
    opening = _opening(chunks)
    rest, chunks, head = chunks, itertools.chain([opening], chunks), opening.data
    if not head.strip():
        raise NoPosts("is empty")
    if settings.format not in _TABLES:
        if _EVENTS.match(head):
            return chunks, Splitter(find_events), JsonReader(settings)
        if _PRIVATE.match(head):
            raise NoPosts(
                "is a part of a personal archive that holds no public posts; give the whole archive"
            )
        if _SCRIPT.match(head):
            return chunks, Splitter(find_objects), JsonReader(settings)
        if head.lstrip().startswith((b"{", b"[")):
            return _json(opening, rest, settings)
    try:
        table = TableReader(head, settings)
    except NoPosts:
        # JSON Lines may open with a log line, half a record, or a line too long to judge by.
        if _OBJECT_LINE.search(head) or (len(head) > MIB and b"\n" not in head[:MIB]):
            return chunks, Splitter(find_lines), JsonReader(settings)
        raise
    return chunks, Splitter(table.find_rows, table.preamble), table


def _json(
    opening: Chunk, rest: Iterator[Chunk], settings: InputSettings
) -> tuple[Iterator[Chunk], Splitter, JsonReader]:
    splitter, wrapper = Splitter(find_objects if _is_document(opening.data) else find_lines), None
    # A wrapper that is too large for a record is taken apart, and its members are the records.
    while opening.frame is None and len(opening.data) > MIB and (inside := list_inside(opening.data)):
        if len(opening.data) > limits.RECORD_BYTES:
            depth, start = inside
            splitter = Splitter(functools.partial(find_objects, outer=depth), start)
            with contextlib.suppress(BadRecord):
                wrapper = load(opening.data[:start] + b"]}")
            break
        if not (more := list(itertools.islice(rest, len(opening.data) // MIB // 4 + 1))):
            break
        opening = more[-1]._replace(data=b"".join([opening.data, *(chunk.data for chunk in more)]))
    return itertools.chain([opening], rest), splitter, JsonReader(settings, wrapper)


def _opening(chunks: Iterator[Chunk]) -> Chunk:
    """Enough to decide by: a slow pipe's first chunk may be less than a line."""
    opening = next(chunks)
    while not _is_enough(opening) and (more := next(chunks, None)):
        opening = more._replace(data=opening.data + more.data, frame=None)
    return opening


def _is_enough(opening: Chunk) -> bool:
    head = opening.data.lstrip()
    if len(opening.data) > MIB or (head and not opening.paused):
        return True
    return head.count(b"\n") >= (1 if head.startswith(b"{") else 2)  # a record, and a table's header


def _is_document(head: bytes) -> bool:
    """Where each line can stand alone it is read alone, so that a bad one spoils no other."""
    first, *others = head.lstrip().split(b"\n", OPENING_LINES)[:OPENING_LINES]
    if first.startswith(b"{") and _is_json(first):
        return False
    if _DOCUMENT.match(head):
        return True
    # Every line of an indented object but its first starts with a blank or a closing brace.
    if any(line.startswith(b"{") and _is_json(line) for line in others):
        return False
    return bool(_RUN_TOGETHER.search(first)) or any(line[:1].isspace() for line in others if line.strip())


def _is_json(line: bytes) -> bool:
    with contextlib.suppress(BadRecord):
        load(line)
        return True
    return False
