"""Labels the topics from a sample of all the posts that are credited to them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.labels.choice import Label, choose_labels
from mumd.model.labels.counts import TermCounts
from mumd.model.labels.parameters import LabelParameters as _P
from mumd.model.labels.periods import PERIOD_PARTS, add_cells
from mumd.model.labels.tables import TABLE_PARTS, LabelTables
from mumd.model.labels.window import WeightedPosts, Window
from mumd.model.parts import Part
from mumd.model.sampling.recent_counts import RecentCounts
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.views import Topic

LABEL_PARTS = *TABLE_PARTS, PERIOD_PARTS[0]
_CONTRAST_POSTS = 500  # of other topics, against which a new topic's first label is chosen


def label_clusters(posts: Posts, clusters: Ints, lexicon: Lexicon) -> dict[int, Label]:
    """Labels for any clusters of posts that are all at hand."""
    counts = Window(
        WeightedPosts(posts, clusters, np.ones(len(posts))), np.bincount(clusters) * 1.0, lexicon
    ).topics
    return choose_labels(counts.best(_P.lifetime_terms), lexicon.words)


class Labeller:
    """Counts are added a full window at a time, so they do not depend on when the model is published."""

    def __init__(self, lexicon: Lexicon, parts: Mapping[str, Part] | None = None) -> None:
        self._lexicon, self._parts = lexicon, {n: p for n, p in (parts or {}).items() if n in LABEL_PARTS}
        self._texts = RecentCounts(1 << 17)
        self._window: list[WeightedPosts] = []
        self._sampled = 0  # posts in the window
        self._with_window: LabelTables | None = None
        self._unsaved_tables = self._unsaved_periods = False
        self._changed: list[Ints] = []  # topics whose counts have changed since they were labelled
        self._dormant: set[int] = set()

    @classmethod
    def load(cls, parts: Mapping[str, Part], lexicon: Lexicon) -> "Labeller":
        return cls(lexicon, parts)

    # The parts are decoded on first use, which spares the workers and readers that only score.
    @cached_property
    def _tables(self) -> LabelTables:
        return LabelTables.load(self._parts, self._lexicon)

    @cached_property
    def _periods(self) -> TermCounts:
        return TermCounts.load(self._parts.get(PERIOD_PARTS[0]), self._lexicon.number)

    @cached_property
    def _sizes(self) -> Floats:
        """By topic id: its credited posts."""
        return self._tables.lifetime.sizes(0)

    def learn(self, posts: Posts, topics: Ints) -> None:
        """`topics` has each post's strongest topic, and is negative for a post that was not credited."""
        arrived = np.bincount(topics + 1, minlength=len(self._sizes) + 1)[1:].astype(float)
        before = np.pad(self._sizes, (0, len(arrived) - len(self._sizes)))
        self._sizes = before + arrived
        rates = np.clip(_P.full_posts / (before + arrived / 2 + 1), _P.lowest_rate, 1)
        draws = (posts.fingerprints >> np.uint64(40)) / 2.0**24  # the same for all copies of a text
        rows = np.flatnonzero(draws < np.append(rates, 0)[topics])
        rows = rows[self._texts.are_new(posts.fingerprints[rows])]
        if not len(rows):
            return
        self._window.append(WeightedPosts(posts[rows], topics[rows], 1 / rates[topics[rows]]))
        self._sampled += len(rows)
        self._with_window = None
        self._unsaved_tables = True
        if self._sampled >= _P.window_posts:
            self._close_window()

    def _close_window(self) -> None:
        tables = self._current()
        self._changed.append(np.unique(self._window[0].topics))
        if len(tables.latest_periods) > _P.open_period_rows:
            self._periods = add_cells(self._periods, tables.latest_periods)
            tables = replace(tables, latest_periods=TermCounts.empty())
            self._unsaved_periods = True
        self._tables, self._window, self._sampled, self._with_window = tables, [], 0, None

    def _current(self) -> LabelTables:
        """The counts so far, with those of the open window."""
        if self._window and not self._with_window:
            self._window = [WeightedPosts.join(self._window)]
            self._with_window = self._tables.plus(self._window[0], self._sizes, self._lexicon)
        return self._with_window or self._tables

    def describe(self, registry: list[Topic], everything: bool = True) -> list[Topic]:
        """The entries with their labels. Without `everything`, only new topics get one."""
        self._merge(registry)
        self._shrink({topic.id for topic in registry if topic.state == "dormant"})
        lifetime, recent = {}, {}
        if everything:
            tables = self._current()
            changed = np.concatenate([np.zeros(0, int), *self._changed, *(p.topics for p in self._window)])
            lifetime, recent = (
                choose_labels(table[np.isin(table.groups, changed)], self._lexicon.words, pairs)
                for table, pairs in ((tables.lifetime, tables.pairs), (tables.recent, None))
            )
            self._changed = []
        elif self._window and (new := [topic.id for topic in registry if not topic.words]):
            sample = WeightedPosts.join(self._window)
            is_new = np.isin(sample.topics, new)
            sample = sample[np.append(np.flatnonzero(is_new), np.flatnonzero(~is_new)[-_CONTRAST_POSTS:])]
            labels = label_clusters(sample.posts, sample.topics, self._lexicon) if is_new.any() else {}
            lifetime = {topic: labels[topic] for topic in new if topic in labels}
        sizes = dict(enumerate(np.rint(self._sizes).astype(int).tolist()))
        topics = {
            t.id: _relabelled(t, lifetime.get(t.id), recent.get(t.id), sizes.get(t.id, 0)) for t in registry
        }
        # Until it has posts, the half of a split is known by its parent's latest.
        for topic in topics.values():
            if not topic.words and topic.parent is not None:
                parent = topics[topic.parent]
                topics[topic.id] = msgspec.structs.replace(topic, label=parent.recent_label or parent.label)
        return list(topics.values())

    def _merge(self, registry: list[Topic]) -> None:
        """Gives a merged topic's counts to its survivor."""
        survivors = np.arange(max([len(self._sizes), *(topic.id + 1 for topic in registry)]))
        for topic in registry:
            survivors[topic.id] = topic.id if topic.merged_into is None else topic.merged_into
        while (survivors[survivors] != survivors).any():
            survivors = survivors[survivors]
        sizes = np.bincount(survivors[: len(self._sizes)], self._sizes, len(self._sizes)).astype(float)
        if np.array_equal(sizes, self._sizes):
            return
        # Two topics that had a term at the same time have each counted all of its posts in `overall`.
        self._tables = self._tables.mapped(lambda t: t.regrouped(survivors[t.groups]).summed(np.maximum))
        self._window = [replace(part, topics=survivors[part.topics]) for part in self._window]
        self._changed.append(survivors[survivors != np.arange(len(survivors))])
        self._sizes, self._with_window = sizes, None
        self._unsaved_tables = True

    def _shrink(self, dormant: set[int]) -> None:
        """Dormant topics add up over the years, so each keeps few terms."""

        def shrunk(table: TermCounts) -> TermCounts:
            order, ranks = table.ranking()
            return table[order[(ranks <= _P.dormant_terms) | ~np.isin(table.groups[order], list(dormant))]]

        if dormant - self._dormant:
            self._tables, self._with_window = self._tables.mapped(shrunk), None
        self._dormant = dormant

    def save(self, everything: bool = True) -> dict[str, Part]:
        """The parts that have changed since the last call. No profile depends on them, so they can wait."""
        parts: dict[str, Part] = {}
        if everything and self._unsaved_tables:
            parts, self._unsaved_tables = self._current().save(self._lexicon), False
        if everything and self._unsaved_periods:
            parts[PERIOD_PARTS[0]], self._unsaved_periods = self._periods.save(self._lexicon.words), False
        return parts

    def moved_to(self, lexicon: Lexicon) -> "Labeller":
        """A labeller with the same counts over another lexicon. It takes all of them for unsaved."""
        self._unsaved_tables = self._unsaved_periods = True
        moved = Labeller(lexicon, self.save())
        moved._unsaved_tables = moved._unsaved_periods = True
        moved._texts, moved._changed = self._texts, [*self._changed, *(p.topics for p in self._window)]
        return moved


def _relabelled(topic: Topic, lifetime: Label | None, recent: Label | None, posts: int) -> Topic:
    if not lifetime or (topic.words and lifetime.samples < _P.least_samples):
        return topic
    recent = recent or lifetime
    return msgspec.structs.replace(
        topic,
        label=lifetime.text or topic.label,
        words=lifetime.words,
        recent_label=recent.text,
        recent_words=recent.words,
        posts=posts,
        subject=lifetime.subject or bool(topic.seeds),
    )
