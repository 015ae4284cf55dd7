"""Finds stored profiles by id or handle, or walks through them all."""

import itertools
from collections.abc import Iterator, Sequence

from mumd.query.catalogue import Catalogue, ProfileTable, Unknown
from mumd.state.redis.client import STEP, Command, Store, as_dict, field_reads
from mumd.state.redis.meta import Meta

_TABLE_ROWS = 10_000
_FEWEST_REGULARS = 20  # below this, thin profiles are better than none

Page = tuple[list[str], list[bytes]]


class Lookup:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._ask_version: Command = ("HMGET", store.keys.meta, "uuid", "format", "catalogue")
        self._cached: tuple[object, Catalogue] | None = None

    def catalogue(self, version: object = None) -> Catalogue:
        """A catalogue read after some profiles knows all of their topics."""
        version = version or self.store.one(*self._ask_version)
        if not self._cached or self._cached[0] != version:
            Meta.read(self.store)  # refuses another format
            self._cached = (version, Catalogue.read(self.store))
        return self._cached[1]

    def find(self, names: Sequence[str]) -> tuple[list[int], ProfileTable, Catalogue]:
        """Which of the names are known, and their profiles. An exact id wins over a handle."""
        users = [name.encode(errors="replace") for name in names]
        values, version = self._fields(self.store.keys.profiles, users)
        if missing := [row for row, value in enumerate(values) if value is None]:
            bare = [users[row].removeprefix(b"@") for row in missing]
            owners = self._fields(self.store.keys.handles, [name.lower() for name in bare])[0]
            guesses = [
                guess for o, name in zip(owners, bare, strict=True) for guess in (name.lower(), o or name)
            ]
            found, version = self._fields(self.store.keys.profiles, guesses)
            for index, value in enumerate(found):
                if value:
                    users[missing[index // 2]], values[missing[index // 2]] = guesses[index], value
        return self._found(users, values, version)

    def one(self, name: str) -> tuple[ProfileTable, Catalogue]:
        known, table, catalogue = self.find([name])
        if not known:
            raise Unknown(f"There is no profile of {name}.")
        return table, catalogue

    def exactly(self, users: Sequence[str]) -> tuple[ProfileTable, Catalogue]:
        """The profiles of those ids that still have one."""
        ids = [user.encode() for user in users]
        return self._found(ids, *self._fields(self.store.keys.profiles, ids))[1:]

    def sample(self, count: int) -> tuple[ProfileTable, Catalogue]:
        """A fair sample of the users who have several posts."""
        pages = (
            self.store.one("ZRANGE", self.store.keys.regulars, at, at + STEP - 1)
            for at in range(0, count, STEP)
        )
        users = list(dict.fromkeys(user for page in pages for user in page))
        if len(users) < _FEWEST_REGULARS:
            users = sorted({*users, *next(self.store.scan(self.store.keys.profiles), [])[::2]})
        return self.exactly([user.decode() for user in users[:count]])

    def _found(
        self, users: list[bytes], values: list[bytes | None], version: object
    ) -> tuple[list[int], ProfileTable, Catalogue]:
        known = [row for row, value in enumerate(values) if value]
        catalogue = self.catalogue(version)
        table = catalogue.table([users[row].decode() for row in known], [value for value in values if value])
        return known, table, catalogue

    def _fields(self, key: str, fields: list[bytes]) -> tuple[list[bytes | None], object]:
        *pages, version = self.store.ask(*field_reads(key, fields), self._ask_version)
        return [value for page in pages for value in page], version

    def walk(self, catalogue: Catalogue) -> Iterator[ProfileTable]:
        """Every profile, over the topics that the catalogue has."""
        return itertools.starmap(catalogue.table, self.pages())

    def pages(self) -> Iterator[Page]:
        """Every user and their packed profile, some thousands at a time."""
        gathered: dict[bytes, bytes] = {}
        for page in itertools.chain(self.store.scan(self.store.keys.profiles), [None]):
            gathered.update(as_dict(page or []))
            if len(gathered) >= _TABLE_ROWS or (gathered and page is None):
                users = sorted(gathered)  # so that a small state always comes out in the same order
                yield [user.decode() for user in users], list(map(gathered.pop, users))
