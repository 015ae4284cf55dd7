"""A whole archive in memory: every tweet's words as numbers, and no text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from mumd.arrays import Ints, Mask
from mumd.consumers.files.source import FileSource
from mumd.errors import TooLittleText
from mumd.model.clock import possible_times
from mumd.model.embedding.corpus import Corpus
from mumd.model.hashing import distinct
from mumd.model.labels.labeller import label_clusters
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.text.tokeniser import tokenise
from mumd.records import AccountChange, Deletion
from mumd.settings.inputs import InputSettings
from mumd.state.profiles.identity import identified

Progress = Callable[[str], None]  # is told each step as it begins

_CHUNK = 50_000  # tweets at a time, to bound memory
_KEPT_COLUMNS = ("id", "user", "handle", "time", "edits", "key", "check", "exact")
_NAMING_TWEETS = 400_000  # more would not change a list of ten words


@dataclass(frozen=True)
class Tweets:
    lexicon: Lexicon
    posts: Posts
    ids: pl.Series  # tweets
    characters: Ints  # tweets
    owners: Ints  # tweets: the author's row in `users`
    users: pl.DataFrame  # user and handle, in the order of their first tweets
    skipped: Counter[str]  # by reason

    def __len__(self) -> int:
        return len(self.posts)

    @cached_property
    def names(self) -> pl.Series:
        return display_names(self.users)

    def facts(self, **unused: int) -> dict[str, object]:
        """The counts that every study reports. `unused` has those that it left out itself, by reason."""
        skipped = self.skipped + Counter(unused)
        read, users = len(self) + self.skipped.total(), len(self.users)
        return {
            "read": read,
            "tweets": read - skipped.total(),
            "skipped": dict(skipped.most_common()),
            "users": users,
        }

    def by_tweet(self, users: Ints, labels: Ints) -> Ints:
        """Each tweet's author's label, given those of some users; -1 for the others."""
        by_user = np.full(len(self.users), -1)
        by_user[users] = labels
        return by_user[self.owners]

    def chunks(self, rows: Ints | None = None) -> Iterator[tuple[Ints, Posts]]:
        rows = np.arange(len(self)) if rows is None else rows
        for start in range(0, len(rows), _CHUNK):
            yield rows[start : start + _CHUNK], self.posts[rows[start : start + _CHUNK]]

    def bags(self, posts: Posts) -> sparse.csr_array:
        """posts × words: how often each has each."""
        bags = Corpus(posts.bounds, posts.words, self.lexicon.words).matrix().copy()
        bags.sum_duplicates()
        return bags

    def word_counts(self, rows: Ints, labels: Ints, count: int) -> sparse.csr_array:
        """count × words, over the tweets in `rows`. `labels` has one for every tweet of the archive."""
        total = sparse.csr_array((count, len(self.lexicon)), dtype=np.float32)
        for chunk, posts in self.chunks(rows):
            places = labels[chunk], np.arange(len(chunk))
            members = sparse.csr_array((np.ones(len(chunk), np.float32), places), (count, len(chunk)))
            total += members @ self.bags(posts)
        return total

    def telling_words(self, rows: Ints, labels: Ints) -> dict[int, list[str]]:
        """The words that set each label's tweets apart, among `rows`, which are in no order."""
        rows = rows[:_NAMING_TWEETS]
        found = label_clusters(self.posts[rows], labels[rows], self.lexicon) if len(rows) else {}
        return {cluster: label.words for cluster, label in found.items()}


def read_tweets(paths: Sequence[Path], settings: InputSettings, progress: Progress) -> Tweets:
    """Leaves out what replay leaves out, and also whatever a later record deletes."""
    lexicon, skipped = Lexicon(), Counter[str]()
    parts, tables, changes = [], [], list[object]()
    progress("Reading the tweets")
    for batch in FileSource(paths, settings, _CHUNK).batches(lambda _: {}):
        skipped += batch.skipped + Counter(reject.reason for reject in batch.rejects)
        changes += batch.changes
        if len(table := batch.posts):
            times = possible_times(table["time"].to_physical().to_numpy().astype(np.float64) / 1000)
            table = identified(table.with_columns(time=times))
            parts.append(
                lexicon.read(tokenise(table["text"]), table["author"].to_numpy(writable=True), times)
            )
            tables.append(table.select(*_KEPT_COLUMNS, characters=pl.col("text").str.len_chars()))
    if not parts:
        raise TooLittleText(_nothing_left(skipped))
    table = pl.concat(tables).with_columns(words=np.concatenate([np.diff(part.bounds) for part in parts]))
    reasons = table.select(_reason_to_skip(changes)).to_series()
    skipped += Counter(reasons.drop_nulls().to_list())
    kept = reasons.is_null()
    if not kept.any():
        raise TooLittleText(_nothing_left(skipped))
    return _gathered(lexicon, _joined(parts, kept.to_numpy()), table.filter(kept), skipped)


def _reason_to_skip(changes: list[object]) -> pl.Expr:
    statuses: dict[str, set[str]] = defaultdict(set)
    accounts = [change for change in changes if isinstance(change, AccountChange)]
    for change in sorted(accounts, key=lambda change: change.time or 0):
        if change.lifted:
            statuses[change.user] -= statuses[change.user] if change.status == "any" else {change.status}
        else:
            statuses[change.user].add(change.status)
    deleted = {change for change in changes if isinstance(change, Deletion)}

    def is_deleted(row: dict[str, str]) -> bool:
        ids = [row["id"], *(row["edits"] or "").split()]
        return any((id, None) in deleted or (id, row["user"]) in deleted for id in ids)

    reasons = {
        "repeat": ~pl.col("exact").is_first_distinct() | ~pl.struct("key", "check").is_first_distinct(),
        "forgotten": pl.col("user").is_in([user for user, has in statuses.items() if "deleted" in has]),
        "hidden": pl.col("user").is_in([user for user, has in statuses.items() if has]),
        "deleted": pl.struct("id", "edits", "user").map_elements(is_deleted, pl.Boolean)
        if deleted
        else False,
        "no_words": pl.col("words") == 0,
    }
    return pl.coalesce(pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items())


def _joined(parts: list[Posts], kept: Mask) -> Posts:
    """Filters the parts in place, one at a time, so that the archive is never held three times."""
    for index, mask in enumerate(np.split(kept, np.cumsum([len(part) for part in parts])[:-1])):
        parts[index] = parts[index][np.flatnonzero(mask)]
    return Posts.join(parts)


def _gathered(lexicon: Lexicon, posts: Posts, table: pl.DataFrame, skipped: Counter[str]) -> Tweets:
    users = table.group_by("user", maintain_order=True).agg(
        pl.col("handle").sort_by(pl.col("time").fill_nan(0), maintain_order=True).drop_nulls().last()
    )
    owners = distinct(posts.authors)[1]
    return Tweets(lexicon, posts, table["id"], table["characters"].to_numpy(), owners, users, skipped)


def display_names(users: pl.DataFrame) -> pl.Series:
    return users["handle"].fill_null(users["user"]).alias("user")


def listed(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} ({reason.replace('_', ' ')})" for reason, count in skipped.items())


def _nothing_left(skipped: Counter[str]) -> str:
    return (
        f"No tweet is left to study; left out: {listed(skipped)}."
        if skipped
        else "The input holds no tweets."
    )
