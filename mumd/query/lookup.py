"""Finds stored profiles, and turns them into tables of shares."""

import itertools
from collections.abc import Iterator, Sequence

from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.errors import Unknown
from mumd.query.labels import PeriodLabels
from mumd.query.periods import Span
from mumd.state.models.views import read_catalogue_version
from mumd.state.profiles import lookup as stored
from mumd.state.redis.client import Store

Page = stored.Page


class Lookup:
    def __init__(self, store: Store) -> None:
        self.store, self.labels = store, PeriodLabels(store)
        self._cached: tuple[object, Catalogue] | None = None

    def catalogue(self) -> Catalogue:
        """A catalogue read after some profiles knows all of their topics."""
        version = read_catalogue_version(self.store)
        if not self._cached or self._cached[0] != version:
            self._cached = (version, Catalogue.read(self.store))
        return self._cached[1]

    def find(self, names: Sequence[str]) -> tuple[list[int], ProfileTable, Catalogue]:
        """Which of the names are known, and their profiles."""
        known, users, values = stored.find(self.store, names)
        return known, *self._table(users, values)

    def one(self, name: str) -> tuple[ProfileTable, Catalogue]:
        known, table, catalogue = self.find([name])
        if not known:
            raise Unknown(f"There is no profile of {name}.")
        return table, catalogue

    def exactly(self, users: Sequence[str]) -> tuple[ProfileTable, Catalogue]:
        """The profiles of those ids that still have one."""
        return self._table(*stored.exactly(self.store, users))

    def sample(self, count: int) -> tuple[ProfileTable, Catalogue]:
        """A fair sample of the users who have several posts."""
        return self._table(*stored.sample(self.store, count))

    def history(self, users: Sequence[str], span: Span) -> stored.History:
        """The records of their posts."""
        return stored.history(self.store, users, span.since, span.until)

    def _table(self, users: list[str], values: list[bytes]) -> tuple[ProfileTable, Catalogue]:
        catalogue = self.catalogue()
        return catalogue.table(users, values), catalogue

    def walk(self, catalogue: Catalogue) -> Iterator[ProfileTable]:
        """Every profile, over the topics that the catalogue has."""
        return itertools.starmap(catalogue.table, self.pages())

    def pages(self) -> Iterator[Page]:
        return stored.pages(self.store)
