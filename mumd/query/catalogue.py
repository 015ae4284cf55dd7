"""Turns stored sums into shares: it follows merges, and knows the labels and the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.model.views import Group, Topic, survivor_of
from mumd.query.errors import Unknown
from mumd.query.replies import moment
from mumd.state.models.views import read_registry
from mumd.state.profiles.codec import Sums
from mumd.state.redis.client import Store

NO_GROUP = -1


@dataclass(frozen=True)
class ProfileTable:
    """Profiles as columns. `lifetime` and `recent` are users × topics, and their rows add up to 1."""

    users: list[str]
    handles: list[str | None]
    posts: Ints
    latest: Floats
    topics: Ints  # the id of each column
    lifetime: Floats
    recent: Floats  # a row is all zeros if no post had a date
    groups: Ints

    @property
    def names(self) -> list[str]:
        return [handle or user for user, handle in zip(self.users, self.handles, strict=True)]

    def only(self, rows: Ints) -> "ProfileTable":
        users, handles = ([column[row] for row in rows.tolist()] for column in (self.users, self.handles))
        return ProfileTable(
            users,
            handles,
            self.posts[rows],
            self.latest[rows],
            self.topics,
            self.lifetime[rows],
            self.recent[rows],
            self.groups[rows],
        )

    def person(self, row: int) -> tuple[str, str | None, int, int | None, datetime | None]:
        """The fields of a `Person`."""
        group = None if self.groups[row] == NO_GROUP else int(self.groups[row])
        return self.users[row], self.handles[row], int(self.posts[row]), group, moment(self.latest[row])

    @property
    def moved(self) -> Floats:
        """The Hellinger distance between lifetime and recent shares; NaN without dates."""
        overlap = np.einsum("ij,ij->i", np.sqrt(self.lifetime), np.sqrt(self.recent))
        return np.where(overlap > 0, np.sqrt(np.maximum(1 - overlap, 0)), np.nan)


class Catalogue:
    def __init__(
        self,
        registry: Sequence[Topic],
        names: dict[int, str],
        groups: list[Group],
        clock: float = np.nan,
        half_life: float = np.nan,
    ) -> None:
        self.registry = {topic.id: topic for topic in sorted(registry, key=lambda topic: topic.id)}
        self.labels = {topic.id: names.get(topic.id, topic.label) for topic in self.registry.values()}
        self.recent_labels = {
            t.id: names.get(t.id) or t.recent_label or t.label for t in self.registry.values()
        }
        self.names, self.groups, self.clock, self.half_life = names, groups, clock, half_life
        self.topics = np.array(
            [id for id, topic in self.registry.items() if topic.merged_into is None], np.int64
        )
        self.is_subject = np.array([self.registry[id].subject for id in self.topics.tolist()], np.bool_)
        self.themes = np.array([self.registry[id].theme for id in self.topics.tolist()], object)
        self.columns = np.zeros(max(self.registry, default=-1) + 1, np.int64)  # by topic id
        self.columns[list(self.registry)] = np.searchsorted(
            self.topics, list(map(self.survivor, self.registry))
        )
        self.centres = np.zeros((len(groups), len(self.topics)))  # square roots of shares
        for centre, group in zip(self.centres, groups, strict=True):
            np.add.at(centre, self.columns[list(group.centre)], np.square(list(group.centre.values())))
        self.centres **= 0.5

    @classmethod
    def read(cls, store: Store) -> "Catalogue":
        stored = read_registry(store)
        times = (stored.meta.number(name) or np.nan for name in ("clock", "half_life"))
        return cls(stored.topics, stored.names, stored.groups, *times)

    def survivor(self, topic: int) -> int:
        return survivor_of(topic, self.registry)

    def column_of(self, topic: int) -> int:
        if topic not in self.registry:
            raise Unknown(f"There is no topic {topic}.")
        return int(self.columns[topic])

    def shares_of(self, group: int) -> Floats:
        """The topic shares of a group's centre."""
        for candidate, centre in zip(self.groups, self.centres, strict=True):
            if candidate.id == group:
                shares: Floats = np.square(centre) / np.square(centre).sum()
                return shares
        raise Unknown(f"There is no group {group}.")

    def shares(self, rows: Ints, topics: Ints, *amounts: Floats) -> tuple[Ints, Ints, Sequence[Floats]]:
        """Each entry's row and column, and its share of its row by each of these amounts."""
        known = topics < len(self.columns)  # a topic may be born during a long scan
        rows, kept = rows[known], [each[known] for each in amounts]
        shares = [each / np.maximum(np.bincount(rows, each), np.finfo(float).tiny)[rows] for each in kept]
        return rows, self.columns[topics[known]], shares

    def dense(self, count: int, rows: Ints, topics: Ints, *amounts: Floats) -> list[Floats]:
        """The same shares as arrays of count × topics."""
        rows, columns, shares = self.shares(rows, topics, *amounts)
        width = len(self.topics)
        cells = rows.astype(np.int64) * width + columns
        return [
            np.bincount(cells, each, count * width).astype(float, copy=False).reshape(count, width)
            for each in shares
        ]

    def table(self, users: list[str], values: Sequence[bytes]) -> ProfileTable:
        sums = Sums.unpack(values)
        lifetime, recent = self.dense(len(users), sums.rows, sums.topics, sums.lifetime, sums.recent)
        groups = self.groups_of(lifetime)
        return ProfileTable(
            users, sums.handles, sums.posts, sums.latest, self.topics, lifetime, recent, groups
        )

    def groups_of(self, shares: Floats) -> Ints:
        return self.nearest_groups(np.sqrt(shares) @ self.centres.T)[0]

    def nearest_groups(self, overlaps: Floats) -> tuple[Ints, Floats]:
        """Each user's group, and squared distance from it, given square roots of shares times the centres."""
        if not self.groups:
            return np.full(len(overlaps), NO_GROUP), np.zeros(len(overlaps))
        distances = 1 + np.square(self.centres).sum(1) - 2 * overlaps
        return np.array([group.id for group in self.groups])[distances.argmin(1)], distances.min(1)
