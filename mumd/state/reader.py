"""The Python reader. The CLI and the HTTP API ask it their questions too."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec

from mumd.model.views import Event, Timeline, Trend
from mumd.settings.state import StateSettings
from mumd.state import summaries
from mumd.state.lookup import Lookup
from mumd.state.replies import GroupSummary, Profile, Status, StorySummary, TopicSummary
from mumd.state.store import Store


class Profiles:
    """Reads profiles, and what mumd has found, while it runs or afterwards. Threads may share one.

    >>> with Profiles(redis="redis://localhost:6379") as profiles:
    ...     profile = profiles.get("@someone")

    Without arguments it follows the MUMD_* variables, and then opens the folder mumd-state.
    """

    def __init__(
        self, redis: str | None = None, *, state: str | Path | None = None, namespace: str | None = None
    ) -> None:
        settings = StateSettings.load({"redis": redis, "state": state, "namespace": namespace})
        self._lookup = Lookup(Store(settings))

    @classmethod
    def of(cls, store: Store) -> Self:
        """A reader on a connection that is already open."""
        profiles = cls.__new__(cls)
        profiles._lookup = Lookup(store)
        return profiles

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lookup.store.close()

    def get(self, user: str) -> Profile | None:
        """A user's profile, by id or by handle, in any letter case and with or without the @."""
        return self.get_many([user])[0]

    def get_many(self, users: Iterable[str]) -> list[Profile | None]:
        """The profile of each user, in order, with None for an unknown one."""
        names = list(users)
        known, table, catalogue = self._lookup.find(names)
        found = dict(zip(known, catalogue.profiles(table), strict=True))
        return list(map(found.get, range(len(names))))

    def __iter__(self) -> Iterator[Profile]:
        catalogue = self._lookup.catalogue()
        for table in self._lookup.walk(catalogue):
            yield from catalogue.profiles(table)

    def status(self) -> Status:
        return summaries.status(self._lookup)

    def topics(self, merged: bool = False) -> list[TopicSummary]:
        """Active and dormant topics, largest first; with `merged`, also those that joined another."""
        return summaries.topics(self._lookup, merged)

    def stories(self) -> list[StorySummary]:
        """Running stories and notable ended ones, largest first."""
        return summaries.stories(self._lookup)

    def groups(self) -> list[GroupSummary]:
        return summaries.groups(self._lookup)

    def trending(self) -> list[Trend]:
        """Topics and stories, by their rise against their own past."""
        trends = summaries.read_view(self._lookup.store, "trending", list[Trend], [])
        labels = self._lookup.catalogue().labels
        return [msgspec.structs.replace(t, label=labels[t.id]) if t.kind == "topic" else t for t in trends]

    def timeline(self) -> Timeline:
        return summaries.read_view(self._lookup.store, "timeline", Timeline, Timeline())

    def events(self, count: int = 100) -> list[Event]:
        """The latest births, merges, alarms and swaps, oldest first."""
        return summaries.events(self._lookup.store, count)
