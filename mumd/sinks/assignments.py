"""The --assignments file. Its length is part of each commit, so a crash neither drops nor repeats a row."""

import hashlib
import os
from pathlib import Path

import polars as pl

from mumd.arrays import Mask
from mumd.errors import MumdError
from mumd.model.scores import NO_STORY
from mumd.records import OffsetUpdate
from mumd.state.checkpoint.writer import Scoring, read_positions
from mumd.state.redis.client import Store
from mumd.tables import write_csv

_HEADER = b"id,topic,story,user,weight\n"


class Assignments:
    def __init__(self, path: Path, store: Store) -> None:
        if path.exists() and not path.is_file():
            raise MumdError(f"Bad setting --assignments: {path} is not a regular file.")
        self._key = "assignments:" + hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
        self._stored = read_positions(store, self._key).get(self._key)
        self._file = path.open("ab", buffering=0)
        resumes = self._stored is not None and int(self._stored) <= self._size()
        self._file.truncate(int(self._stored or 0) if resumes else 0)
        if not resumes:
            self._file.write(_HEADER)

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def record(self, posts: pl.DataFrame, scoring: Scoring, credited: Mask) -> OffsetUpdate:
        story = pl.Series(scoring.stories).replace(NO_STORY, None)
        columns = {"id": posts["id"], "topic": scoring.topics[:, 0], "story": story, "user": posts["user"]}
        table = pl.DataFrame(columns | {"weight": scoring.weights[:, 0].round(3)})
        write_csv(table.filter(credited), self._file, header=False)
        move = OffsetUpdate(self._key, self._stored, str(self._size()))
        self._stored = move.after
        return move

    def close(self) -> None:
        self._file.close()
