"""The --assignments file. Commits store its length, so a crash neither drops nor repeats a row."""

import hashlib
import os
from pathlib import Path

import polars as pl

from mumd.errors import MumdError
from mumd.state.models.views import read_catalogue_version, read_registry
from mumd.state.redis.client import Store
from mumd.tables import write_csv

_HEADER = b"id,topic,story,user,weight,time,topic_2,weight_2,topic_3,weight_3,theme\n"


class Assignments:
    def __init__(self, path: Path, store: Store) -> None:
        if path.exists() and not path.is_file():
            raise MumdError(f"Bad setting --assignments: {path} is not a regular file.")
        self.name = "assignments:" + hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]
        self._store, self._file = store, path.open("a+b", buffering=0)
        self._version: object = None
        self._themes: dict[int, str] = {}

    @property
    def position(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def rewind(self, position: int) -> None:
        """A file that is shorter is not the one that was being written, and is begun again."""
        self._file.truncate(position if position <= self.position else 0)
        if not self.position:
            self._file.write(_HEADER)
        # A file that an older mumd began keeps its columns.
        self._file.seek(0)
        self._columns = self._file.readline().decode(errors="replace").strip().split(",")
        if self._columns != _HEADER.decode().strip().split(",")[: len(self._columns)]:
            self.rewind(0)

    def send(self, posts: pl.DataFrame) -> None:
        if (version := read_catalogue_version(self._store)) != self._version:
            self._version, self._themes = version, {t.id: t.theme for t in read_registry(self._store).topics}
        table = posts.with_columns(
            pl.col("story", "topic_2", "topic_3").replace(-1, None),
            pl.col("weight_2", "weight_3").replace(0, None),
            time=(pl.col("time").fill_nan(None) * 1000).cast(pl.Int64).cast(pl.Datetime("ms")),
            theme=pl.col("topic").replace_strict(self._themes, default=None, return_dtype=pl.String),
        )
        write_csv(table.select(self._columns), self._file, header=False)

    def erase(self, users: list[str]) -> None:
        """Never called: the file is the user's, and `forget` says that it was not changed."""

    def close(self) -> None:
        self._file.close()
