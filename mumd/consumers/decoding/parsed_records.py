"""What a run of records holds, each thing with the index of its record."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter

import polars as pl

from mumd.consumers.errors import BadRecord
from mumd.consumers.formats.base import Notice, Post, Skip

ROW_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(Post.__struct_fields__, pl.String),
        "retweet": pl.Boolean,
        "native": pl.Boolean,
        # Only tables have these.
        "numbered": pl.Boolean,  # the id may be no more than the row's number
        "private": pl.Boolean,
        "occurrence": pl.Int64,
    }
)


def indexed(rows: pl.DataFrame, indices: Iterable[int]) -> pl.DataFrame:
    return rows.hstack([pl.Series("record", indices, pl.Int64)])


@dataclass
class ParsedRecords:
    tables: list[pl.DataFrame] = field(default_factory=list)  # ROW_SCHEMA and `record`
    faults: list[tuple[int, BadRecord]] = field(default_factory=list)
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    notices: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    changes: list[tuple[int, Notice]] = field(default_factory=list)
    _posts: list[Post] = field(default_factory=list)
    _post_records: list[int] = field(default_factory=list)

    def add(self, index: int, item: Post | Notice | Skip) -> None:
        if isinstance(item, Post):
            self._posts.append(item)
            self._post_records.append(index)
        elif isinstance(item, Skip):
            self.skipped[item.reason].append(index)
        else:
            self.notices[item.kind].append(index)
            if item.change:
                self.changes.append((index, item))

    def reject(self, index: int, fault: BadRecord) -> None:
        # A fresh copy, since a traceback would keep the record's frames alive.
        self.faults.append((index, BadRecord(fault.reason, fault.detail)))

    def rows(self) -> pl.DataFrame:
        """Every post, in the order of the records."""
        if len(self.tables) == 1 and not self._posts:
            return self.tables[0]
        columns = [
            pl.Series(name, list(map(attrgetter(name), self._posts)), kind)
            if name in Post.__struct_fields__
            else pl.Series(name, dtype=kind).clear(len(self._posts))
            for name, kind in ROW_SCHEMA.items()
        ]
        singles = indexed(pl.DataFrame(columns), self._post_records)
        if not self.tables:
            return singles
        return pl.concat([singles, *self.tables]).sort("record", maintain_order=True)
