"""What an input held, in words: for `mumd inspect`, and for when nothing was read."""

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


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())


class InputCounts:
    def __init__(self) -> None:
        self._posts = self._without_id = self._without_time = self._changes = 0
        self.counted_before = self.has_languages = False
        self._skipped: Counter[str] = Counter()
        self._notices: Counter[str] = Counter()
        self._rejected: Counter[str] = Counter()
        self._examples: dict[str, Reject] = {}

    def add(self, batch: Batch) -> None:
        self._posts += len(batch.posts)
        self._without_id += batch.posts["id"].null_count()
        self._without_time += batch.posts["time"].null_count()
        self._changes += len(batch.changes)
        self._skipped += batch.skipped
        self._notices += batch.notices
        for reject in batch.rejects:
            self._rejected[reject.reason] += 1
            self._examples.setdefault(reject.reason, reject)

    @property
    def is_empty(self) -> bool:
        """It gave no post, now or in an earlier run, and is not a file of deletions and the like."""
        only_changes = self._changes > self._rejected.total() and not self._skipped
        return not (self._posts or self.counted_before or only_changes)

    @property
    def is_filtered(self) -> bool:
        """Its posts were read and left out, other than for want of a language."""
        return bool(self._skipped) and (self.has_languages or not self._skipped["other_language"])

    def why_empty(self) -> str:
        if self.is_filtered:
            return f"has only posts that were left out ({_listed(self._skipped)})"
        if self._skipped:
            return (
                f"marks none of its {self._skipped.total():,} posts with a language, and mumd does not "
                "detect one; leave out --lang, or name the column with --field lang=NAME"
            )
        if self._rejected:
            first = self._examples[self._rejected.most_common(1)[0][0]]
            return f"has no usable post ({_listed(self._rejected)}): line {first.line} {first.detail}"
        if self._notices:
            return f"holds no posts, only notices ({_listed(self._notices)})"
        return "was read before with the same flags, and none of its posts got through; mumd inspect says why"

    @property
    def is_suspect(self) -> bool:
        """It is empty, and not because the filters did their job."""
        return (
            self.is_empty and not self.is_filtered and bool(self._skipped or self._rejected or self._notices)
        )

    def remarks(self, formats: Mapping[str, Iterable[str]]) -> Iterator[str]:
        if not formats:
            return
        for name, found in formats.items():
            yield f"{name}: {', '.join(found)}"
        gaps = {"without an id": self._without_id, "without a readable time": self._without_time}
        yield ", ".join([f"posts: {self._posts:,}", *(f"{n:,} {gap}" for gap, n in gaps.items() if n)])
        for title, counts in (("left out", self._skipped), ("notices", self._notices)):
            if counts:
                yield f"{title}: " + _listed(counts)
        for reason, count in self._rejected.most_common():
            first = self._examples[reason]
            yield f"bad records: {reason} {count:,}; line {first.line} of {first.source} {first.detail}"
