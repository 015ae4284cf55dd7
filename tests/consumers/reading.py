"""Reads files as the loop does, against a dict that refuses a move as Redis would."""

import json
from collections import Counter
from pathlib import Path

from mumd.consumers.files.source import FileSource
from mumd.consumers.messages import MessageReader
from mumd.records import POST_SCHEMA
from mumd.settings.inputs import InputSettings


class CheckpointWriter:
    def __init__(self):
        self.stored = {}

    def positions(self, prefix):
        return {key: value for key, value in self.stored.items() if key.startswith(prefix)}

    def commit(self, batch):
        for move in batch.offsets:
            assert self.stored.get(move.key) == move.before
        self.stored.update((move.key, move.after) for move in batch.offsets)
        return batch

    def drain(self, source):
        return Outcome([self.commit(batch) for batch in source.batches(self.positions)])

    def read(self, *paths, batch_size=10_000, **settings):
        return self.drain(FileSource([Path(path) for path in paths], InputSettings(**settings), batch_size))


class Outcome:
    def __init__(self, batches):
        self.batches = batches
        self.posts = [post for batch in batches for post in batch.posts.select(list(POST_SCHEMA)).to_dicts()]
        self.rows = [post for batch in batches for post in batch.posts.to_dicts()]
        self.changes = [change for batch in batches for change in batch.changes]
        self.rejects = [(reject.reason, reject.line) for batch in batches for reject in batch.rejects]
        self.skipped = sum((batch.skipped for batch in batches), Counter())
        self.notices = sum((batch.notices for batch in batches), Counter())

    def column(self, name):
        return [post[name] for post in self.rows]

    @property
    def texts(self):
        return self.column("text")


def write(content, name="posts"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def read(content, **options):
    return CheckpointWriter().read(write(lines(content) if isinstance(content, list) else content), **options)


def messages(*fetches, **settings):
    """Each list of records comes as one fetch from a stream."""
    reader = MessageReader(InputSettings(**settings))
    encoded = (
        [one if isinstance(one, bytes) else json.dumps(one).encode() for one in some] for some in fetches
    )
    return Outcome([reader.read(values, "topic", range(len(values))) for values in encoded])


def notes(start, stop):
    """Posts without ids, which only positions keep from being counted twice."""
    return [{"user": f"user{number % 7}", "text": f"note {number}"} for number in range(start, stop)]


def texts(start, stop):
    return [note["text"] for note in notes(start, stop)]
