"""Takes a batch's posts and notices into their authors' shards."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mumd.arrays import Ints, Mask
from mumd.errors import MumdError
from mumd.model.hashing import distinct, keys_of
from mumd.model.parts import Publication
from mumd.model.scores import Scores
from mumd.model.stories.scores import StoryScores
from mumd.records import AccountChange, Batch, Deletion, HandleChange
from mumd.state.checkpoint import buffers
from mumd.state.checkpoint.keys import WAITING
from mumd.state.checkpoint.positions import Overlap
from mumd.state.checkpoint.repeats import (
    DELETED,
    FORGOTTEN,
    NEW,
    NO_KNOWN_WORD,
    NO_WORDS,
    REASONS,
    REPEAT,
    OldWindow,
    Verdicts,
    authors_of,
)
from mumd.state.profiles import notices
from mumd.state.profiles.identity import combined, numbers_of, present
from mumd.state.profiles.keys import CLOSED
from mumd.state.profiles.pages import TOPIC_LIMIT, WEIGHT_STEPS, Records, taken, weights_of
from mumd.state.profiles.routing import Routing, rows_of
from mumd.state.profiles.tombstones import Status, anyone_is_erased, are_barred, hashed
from mumd.state.profiles.update import Authors
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.commit import drop_examples


class FencingToken(NamedTuple):
    """What a worker takes the state to be. A commit is refused if it is wrong."""

    uuid: str
    epoch: int
    learner: str | None  # this worker's id, if it believes that it is the learner


@dataclass
class Checkpoint:
    """All that one commit stores."""

    token: FencingToken
    # With the columns of `identity.identified`, `print`, `wordless`, `order`, and `row` in the batch.
    posts: pl.DataFrame | None = None
    were_waiting: bool = False
    scores: Scores | None = None  # None before the first model: the posts wait
    stories: StoryScores | Ints | None = None
    batch: Batch | None = None
    screened: pl.DataFrame | None = None  # the batch's other posts: `user`, `row` and `reason`
    publication: Publication | None = None

    def only(self, rows: Ints) -> "Checkpoint":
        posts = None if self.posts is None or not len(rows) else self.posts[rows]
        if not self.scores:
            return replace(self, posts=posts)
        scores = Scores(*(getattr(self.scores, column.name)[rows] for column in fields(Scores)))
        return replace(self, posts=posts, scores=scores, stories=self.story_scores[rows])

    @property
    def story_scores(self) -> StoryScores:
        """Posts that have waited have only their ids."""
        assert self.stories is not None
        return self.stories if isinstance(self.stories, StoryScores) else StoryScores.of_ids(self.stories)


@dataclass
class Tally:
    """Where a commit's records went."""

    read: int = 0
    scored: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.read + other.read, self.scored + other.scored, self.skipped + other.skipped)


class Intake:
    """One attempt, on the shards that were free. The notices come first, then the posts."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        changes: list[Transaction],
        overlaps: Sequence[Overlap | None],
        window: OldWindow,
    ) -> None:
        self._changes, self._overlaps, self._window = changes, overlaps, window
        self.tallies = [Tally() for _ in changes]
        if checkpoint.posts is not None and len(changes) < len(changes[0].store.shards):
            users, _, owners = authors_of(checkpoint.posts)
            checkpoint = checkpoint.only(np.flatnonzero(self._places(users)[owners] >= 0))
        self.checkpoint = checkpoint
        self.counted: list[Ints] = [np.empty(0, np.int64) for _ in changes]  # rows of the checkpoint's posts
        self.records: Records

    def _places(self, users: list[bytes]) -> Ints:
        """Each user's transaction, or -1."""
        store = self._changes[0].store
        places = np.full(len(store.shards), -1)
        places[[change.shard.number for change in self._changes]] = np.arange(len(self._changes))
        return places[store.shard_of(users)]

    def take(self, keeps_sample: bool, room: Sequence[int]) -> None:
        """`room` is how many more posts may wait for a retraining, on each shard."""
        checkpoint, posts = self.checkpoint, self.checkpoint.posts
        self._notices = checkpoint.batch.changes if checkpoint.batch else ()
        self._tell_every_shard()
        if (screened := checkpoint.screened) is not None:
            places = self._places(screened["user"].cast(pl.Binary).to_list())
            self._tally(places, screened["reason"].to_numpy(), ~self._overlapping(places, screened))
        users, firsts, owners = authors_of(posts) if posts is not None else ([], rows_of(()), rows_of(()))
        self._rows = self._with_noticed(users)
        if not users:
            return
        authors = Authors(
            Routing.writing(self._changes, users), float(self._changes[0].meta.fields["half_life"])
        )
        barred = self._bar(authors, firsts)
        self._apply_notices(authors, barred, owners)
        if posts is not None:
            self._take_posts(authors, posts, owners, barred[owners], keeps_sample, room)
        authors.write()
        notices.uncount(authors)

    def _tell_every_shard(self) -> None:
        """Any shard may hold a retweet of a deleted account, or a post whose notice names no author."""
        accounts = [notice for notice in self._notices if isinstance(notice, AccountChange)]
        self._closures = [
            notices.Closures(change, [one for one in accounts if not (overlap and overlap.rows[one.row])])
            for change, overlap in zip(self._changes, self._overlaps, strict=True)
        ]
        ids = [one.post for one in self._notices if isinstance(one, Deletion) and not one.user]
        self._anonymous = numbers_of(ids) if ids else np.empty(0, np.uint64)
        for change in self._changes if ids else ():
            notices.delete_anonymously(change, self._anonymous)
        if len(self._window.keys) and not self._changes[0].shard.number:
            drop_examples(self._changes[0], [one.post for one in self._notices if isinstance(one, Deletion)])

    def _with_noticed(self, users: list[bytes]) -> dict[str, int]:
        """Adds the users whom the notices name, and returns their rows."""
        if not (named := list({notice.user: None for notice in self._notices if notice.user})):
            return {}
        rows = dict(zip(users, range(len(users)), strict=True))
        pairs = zip(named, self._places([user.encode() for user in named]).tolist(), strict=True)
        noticed = {user: rows.setdefault(user.encode(), len(rows)) for user, place in pairs if place >= 0}
        users[:] = rows
        return noticed

    def _bar(self, authors: Authors, firsts: Ints) -> Mask:
        """Erase the accounts that were just deleted. Returns which users may leave no trace."""
        routing, posts = authors.routing, self.checkpoint.posts
        own = {user.encode(): self._closures[routing.places[row]] for user, row in self._rows.items()}
        closed = {user: closures.closed[user] for user, closures in own.items() if user in closures.closed}
        if erased := [self._rows[user.decode()] for user, closures in own.items() if user in closures.erased]:
            authors.erase(rows_of(erased))
        barred, strangers = np.zeros(len(routing.users), np.bool_), np.flatnonzero(authors.sums.posts == 0)
        if len(strangers) and (closed or routing.has_erased):
            posted = firsts[strangers[strangers < len(firsts)]]
            handles = [] if posts is None else posts["handle"][posted].cast(pl.Binary).to_list()
            barred[strangers] = are_barred(routing, self._changes[0].meta.salts, strangers, handles, closed)
        return barred

    def _effective_notices(
        self, routing: Routing, barred: Mask
    ) -> Iterator[tuple[int, Deletion | AccountChange | HandleChange]]:
        """Those about these users, with their rows, except what an erasure has undone or a shard has had."""
        reopened = set[str]()
        for notice in self._notices:
            if notice.user and (row := self._rows.get(notice.user)) is not None and not barred[row]:
                overlap, closures = self._overlaps[routing.places[row]], self._closures[routing.places[row]]
                if (reopening := closures.reopened.get(notice.user.encode())) is notice:
                    reopened.add(notice.user)
                is_old = isinstance(notice, AccountChange) and overlap and overlap.rows[notice.row]
                if not is_old and (not reopening or notice.user in reopened):
                    yield row, notice

    def _apply_notices(self, authors: Authors, barred: Mask, owners: Ints) -> None:
        posts, deleted_by, ids = self.checkpoint.posts, [], []
        for row, notice in self._effective_notices(authors.routing, barred):
            if isinstance(notice, Deletion):
                deleted_by.append(row)
                ids.append(notice.post)
            elif isinstance(notice, HandleChange):
                authors.use_handles([(row, notice.handle.encode(), int(notice.time or 0))])
                authors.pages.changed[row] = True
            elif notice.status != notices.DELETED_STATUS:
                authors.set_status(row, notice.status, Status(not notice.lifted, notice.time))
        deletions = [(rows_of(deleted_by), numbers_of(ids))] if ids else []
        if posts is not None and posts["edits"].null_count() < len(posts):
            rows = np.flatnonzero(present(posts["edits"]) & ~barred[owners])
            deletions.append(notices.file_edits(authors, owners[rows], posts[rows], self._anonymous))
        if any(len(rows) for rows, _ in deletions):
            # A mark for a post that was never seen is dated by the posts around it, for --history-days.
            now = np.nan if posts is None else np.fmax.reduce(posts["time"].to_numpy())
            rows, numbers = map(np.concatenate, zip(*deletions, strict=True))
            notices.delete(
                authors, rows, numbers, np.full(len(rows), int(time.time() if np.isnan(now) else now))
            )

    def _overlapping(self, places: Ints, posts: pl.DataFrame) -> Mask:
        found = np.zeros(len(posts), np.bool_)
        for place, overlap in enumerate(self._overlaps):
            if overlap:
                found |= (places == place) & overlap.rows[posts["row"].to_numpy()]
        return found

    def _take_posts(
        self,
        authors: Authors,
        posts: pl.DataFrame,
        owners: Ints,
        barred: Mask,
        keeps_sample: bool,
        room: Sequence[int],
    ) -> None:
        routing, scores, released = authors.routing, self.checkpoint.scores, self.checkpoint.were_waiting
        places, exact = routing.places[owners], posts["exact"].to_numpy()
        overlapping, wordless = self._overlapping(places, posts), posts["wordless"].to_numpy()
        barred = barred | self._before_reopening(routing, posts, owners, overlapping)
        waits = self._waits(posts, places, ~barred & ~wordless, room)
        has_topics = scores.scored if scores else np.zeros(len(posts), np.bool_)
        is_held = np.zeros(len(posts), np.bool_)  # before this commit
        if len(rows := np.flatnonzero(waits | released)):
            is_held[rows] = list(map(bool, routing.read([WAITING], owners[rows], exact[rows].tolist())[0]))
        is_ours = is_held if released else np.ones(len(posts), np.bool_)  # or else it was erased meanwhile
        verdicts = Verdicts(
            authors,
            owners,
            posts,
            is_ours & ~barred & (has_topics | waits),
            None if released else self._window,
        )
        reasons, numbers = verdicts.reasons, posts["number"].to_numpy()
        reasons[notices.deleted_anonymously(routing, owners, numbers, self._anonymous)] = DELETED
        if barred.any():
            reasons[barred] = np.where(
                self._window.holds(posts["id"].filter(barred)) & (not released), REPEAT, FORGOTTEN
            )
        reasons[(reasons == NEW) & is_held & (not released)] = REPEAT
        reasons[(reasons == NEW) & wordless] = NO_WORDS
        reasons[(reasons == NEW) & ~waits & (not scores)] = FORGOTTEN
        usable = is_ours & (reasons == NEW)
        reasons[usable & ~waits & ~has_topics] = NO_KNOWN_WORD
        waits, counted = waits & usable, usable & ~waits & has_topics
        self._hold(routing, posts, owners, waits, is_ours & ~waits & released)
        self._tally(places, reasons, is_ours & (~overlapping | waits | counted), is_read=not released)
        if scores:
            self._count(authors, verdicts, posts, owners, scores, counted)
            for place, change in enumerate(self._changes):
                self.counted[place] = np.flatnonzero(counted & (places == place))
                self.tallies[place].scored = len(self.counted[place])
                self._hold_for_learning(
                    change, posts, np.flatnonzero(usable & (places == place)), waits, keeps_sample
                )

    def _before_reopening(
        self, routing: Routing, posts: pl.DataFrame, owners: Ints, overlapping: Mask
    ) -> Mask:
        """The posts that an account's deletion has erased, though the account has come back since."""
        found = np.zeros(len(posts), np.bool_)
        for user, row in self._rows.items():
            if reopening := self._closures[routing.places[row]].reopened.get(user.encode()):
                found |= (owners == row) & (posts["row"].to_numpy() < reopening.row)
        if overlapping.any() and routing.has(CLOSED):
            stored = routing.read([CLOSED], routing.everyone, hashed(routing.users))[0]
            found |= overlapping & np.array(list(map(bool, stored)))[owners]
        return found

    def _waits(self, posts: pl.DataFrame, places: Ints, usable: Mask, room: Sequence[int]) -> Mask:
        """A retweet of an erased user cannot wait, since its text may not be held."""
        scores = self.checkpoint.scores
        waits = usable & scores.waits if scores else usable.copy()
        for place, change in enumerate(self._changes if waits.any() else ()):
            rows = np.flatnonzero(waits & (places == place))
            waits[rows] = _may_hold(change, posts, rows)
            if scores and not self.checkpoint.were_waiting:
                waits[rows[max(room[place], 0) :]] = False
        return waits

    def _hold(self, routing: Routing, posts: pl.DataFrame, owners: Ints, waits: Mask, leaving: Mask) -> None:
        held, left = np.flatnonzero(waits), np.flatnonzero(leaving)
        if len(held) or len(left):
            waiting = posts[held]
            if self.checkpoint.scores:
                waiting = waiting.with_columns(story=pl.Series(self.checkpoint.story_scores.ids[held]))
            rows = np.concatenate([held, left])
            values = buffers.pack(waiting) + [b""] * len(left)
            routing.write(WAITING, owners[rows], values, posts["exact"].to_numpy()[rows].tolist())

    def _hold_for_learning(
        self, change: Transaction, posts: pl.DataFrame, rows: Ints, waits: Mask, keeps_sample: bool
    ) -> None:
        may_hold = partial(_may_hold, change, posts)
        if keeps_sample and not waits[rows].all():
            buffers.hold_sample(change, posts, rows[~waits[rows]], may_hold)
        if self.checkpoint.token.learner is None and len(rows):
            buffers.forward(change, posts, rows, may_hold)

    def _count(
        self,
        authors: Authors,
        verdicts: Verdicts,
        posts: pl.DataFrame,
        owners: Ints,
        scores: Scores,
        counted: Mask,
    ) -> None:
        if scores.topics.max() >= TOPIC_LIMIT:
            raise MumdError(
                f"This state has used up its {TOPIC_LIMIT:,} topic ids: start another --namespace."
            )
        steps, self.records = np.rint(scores.weights[:, 1:] * WEIGHT_STEPS), verdicts.records
        self.records["topics"], self.records["weights"] = scores.topics, steps
        self.records["topics"][:, 1:][steps == 0] = TOPIC_LIMIT
        if counted.any():
            verdicts.add(counted)
        if posts["handle"].null_count() < len(posts):
            rows = np.flatnonzero(counted & present(posts["handle"]))
            times = np.nan_to_num(posts["time"].to_numpy()[rows]).astype(np.int64)
            # The last use of each handle by each user is enough.
            order = np.argsort(times, kind="stable")[::-1]
            pairs = combined(keys_of(posts["handle"])[rows[order]], owners[rows[order]])
            lasts = order[distinct(pairs)[0]][::-1]
            handles = posts["handle"][rows[lasts]].cast(pl.Binary).to_list()
            authors.use_handles(
                zip(owners[rows[lasts]].tolist(), handles, times[lasts].tolist(), strict=True)
            )

    def _tally(self, places: Ints, reasons: Ints, reported: Mask, is_read: bool = True) -> None:
        cells = (places * len(REASONS) + reasons)[reported & (places >= 0)]
        table = np.bincount(cells, minlength=len(self.tallies) * len(REASONS)).reshape(-1, len(REASONS))
        for tally, counts in zip(self.tallies, table.tolist(), strict=True):
            tally.read += sum(counts) * is_read
            tally.skipped += Counter(dict(zip(REASONS[1:], counts[1:], strict=True)))

    def table(self, rows: Ints) -> pl.DataFrame:
        """Counted posts, as sinks get them."""
        assert self.checkpoint.posts is not None
        posts, (topics, weights) = self.checkpoint.posts, weights_of(taken(self.records, rows))
        columns: dict[str, Any] = {name: posts[name][rows] for name in ("order", "id", "user", "time")}
        for place, suffix in enumerate(("", "_2", "_3")):
            columns |= {f"topic{suffix}": topics[:, place], f"weight{suffix}": weights[:, place]}
        epochs = np.full(len(rows), self.checkpoint.token.epoch)
        return pl.DataFrame(
            columns | {"story": self.checkpoint.story_scores.ids[rows].astype(np.int64), "epoch": epochs}
        )


def _may_hold(change: Transaction, posts: pl.DataFrame, rows: Ints) -> Mask:
    if len(rows) and anyone_is_erased(change):
        return ~buffers.repeat_the_erased(change, posts[rows])
    return np.ones(len(rows), np.bool_)
