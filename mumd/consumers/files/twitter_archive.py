"""Joins the files of a personal archive into records that each stand alone."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from mumd.consumers.decoding.json_text import load
from mumd.consumers.errors import BadInput, BadRecord
from mumd.consumers.files.blocks import Block, Splitter
from mumd.consumers.files.chunks import Chunk
from mumd.consumers.files.documents import find_objects
from mumd.consumers.formats.archive import ACCOUNT_FILE, NOTE_FILES, ArchivedTweet, LongTexts

Opener = Callable[[], Iterator[Chunk]]


def archive_chunks(posts: Opener, siblings: Mapping[str, Opener], user: str | None) -> Iterator[Chunk]:
    """`siblings` are the files of the same folder, by name."""
    try:
        notes = LongTexts(
            entry for name in siblings if NOTE_FILES.fullmatch(name) for entry in _entries(siblings[name])
        )
        accounts = (
            [entry["account"] for entry in _entries(siblings[ACCOUNT_FILE])]
            if ACCOUNT_FILE in siblings
            else []
        )
        author = (
            {"user": str(accounts[0]["accountId"]), "handle": accounts[0].get("username")} if accounts else {}
        )
    except (BadRecord, KeyError, TypeError, ValueError):
        raise BadInput(f"lies beside a damaged {ACCOUNT_FILE} or note-tweet.js") from None
    if not (author or user):
        raise BadInput(f"has no {ACCOUNT_FILE} beside it to name its author; give one with --user")
    for block in _blocks(posts):
        yield Chunk(b"".join(_line(record, notes, author) for record in block.records()), block.shares[1])


def _blocks(opener: Opener) -> Iterator[Block]:
    """`window.YTD.tweets.part0 = [` has no brace, so it passes as what lies between records."""
    return Splitter(find_objects).blocks(opener())


def _entries(opener: Opener) -> Iterator[Any]:
    return (load(record) for block in _blocks(opener) for record in block.records())


def _line(record: bytes, notes: LongTexts, author: dict[str, Any]) -> bytes:
    with contextlib.suppress(BadRecord, ValueError):
        entry = load(record)
        # Archives before 2020 do not wrap their posts.
        post = msgspec.convert(entry.get("tweet", entry), ArchivedTweet).post()
        post = msgspec.structs.replace(post, text=notes.whole_text(post), **author)
        # Stored positions are hashes of these lines, so they keep to a post's first eight fields.
        record = msgspec.json.encode({"archived": msgspec.structs.astuple(post)[:8]})
    return record.replace(b"\n", b" ") + b"\n"
