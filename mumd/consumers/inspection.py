"""What `mumd inspect` prints."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from mumd.records import Batch, Reject

# What JSON leaves as it is, but a terminal would obey: DEL, C1 controls, and marks that reorder a line.
_OBEYED = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def json_lines(posts: pl.DataFrame) -> bytes:
    lines = io.BytesIO()
    time = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    posts.select("id", "user", time, "text", "handle").write_ndjson(lines)
    shown = lines.getvalue().replace(b',"handle":null}\n', b"}\n")
    return _OBEYED.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), shown)


def listed_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


class InspectionCounts:
    def __init__(self) -> None:
        self._posts = self._without_id = self._without_time = 0
        self._skipped: Counter[str] = Counter()
        self._notices: Counter[str] = Counter()
        self._rejected: Counter[str] = Counter()
        self._examples: dict[str, Reject] = {}

    def add(self, batch: Batch) -> None:
        self._posts += len(batch.posts)
        self._without_id += batch.posts["id"].null_count()
        self._without_time += batch.posts["time"].null_count()
        self._skipped += batch.skipped
        self._notices += batch.notices
        for reject in batch.rejects:
            self._rejected[reject.reason] += 1
            self._examples.setdefault(reject.reason, reject)

    def remarks(self, formats: Mapping[str, Iterable[str]]) -> Iterator[str]:
        if not formats:
            return
        for name, found in formats.items():
            yield f"{name}: {', '.join(found)}"
        gaps = {"without an id": self._without_id, "without a readable time": self._without_time}
        yield ", ".join([f"posts: {self._posts:,}", *(f"{n:,} {gap}" for gap, n in gaps.items() if n)])
        for title, counts in (("left out", self._skipped), ("notices", self._notices)):
            if counts:
                yield f"{title}: " + listed_counts(counts)
        for reason, count in self._rejected.most_common():
            first = self._examples[reason]
            yield f"bad records: {reason} {count:,}; line {first.line} of {first.source} {first.detail}"
