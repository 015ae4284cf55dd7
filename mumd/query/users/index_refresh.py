"""Keeps the index of users close to the stored profiles, without holding up ingest or other questions."""

import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from mumd.errors import MumdError, Unavailable
from mumd.query.lookup import Lookup, Page
from mumd.query.users.index import UserIndex
from mumd.state.profiles.lookup import totals

_ALWAYS_FRESH = 3000  # up to so many users, a stale index is rebuilt at once, in milliseconds
_REST = 3  # a refresh sleeps this many times as long as it works, so it uses a quarter of a core
_IDLE_SECONDS = 300  # an index that nobody asks is refreshed only this often
_CHECK_SECONDS = 1.0


class _Version(NamedTuple):
    uuid: str
    sequence: int
    users: int


@dataclass(frozen=True)
class _Built:
    version: _Version
    index: UserIndex
    time: float


class FreshIndex:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._built: _Built | None = None
        self._asked = -float(_IDLE_SECONDS)
        self._building = threading.Lock()
        self._awaited, self._closed = threading.Event(), threading.Event()
        arguments = (weakref.ref(self), self._closed)  # the thread must not keep a dropped reader alive
        threading.Thread(target=_keep_fresh, args=arguments, name="index", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._awaited.set()
        with self._building:
            self._built = None

    def current(self) -> UserIndex:
        """The caller waits only if there is no index worth using, or if a new one is quickly made."""
        self._asked = time.monotonic()
        version = self._version()
        if built := self._usable(version):
            return built.index
        self._awaited.set()
        with self._building:
            self._awaited.clear()
            return (self._usable(version) or self._build(rest=0)).index

    def refresh(self) -> None:
        built, now = self._built, time.monotonic()
        if not built or now - self._asked > _IDLE_SECONDS > now - built.time:
            return
        with self._building:
            if not self._closed.is_set() and built.version != self._version():
                self._build(_REST)

    def _version(self) -> _Version:
        stored = totals(self._lookup.store)
        return _Version(stored.uuid, stored.sequence, stored.users)

    def _usable(self, version: _Version) -> _Built | None:
        built = self._built
        if not built or built.version == version:
            return built
        is_close = built.version.uuid == version.uuid and version.users < 2 * len(built.index)
        return built if is_close and version.users > _ALWAYS_FRESH else None

    def _build(self, rest: float) -> _Built:
        version, catalogue = self._version(), self._lookup.catalogue()
        index = UserIndex.of(catalogue, self._paced(self._lookup.pages(), rest))
        index.memberships(catalogue)
        self._built = _Built(version, index, time.monotonic())
        return self._built

    def _paced(self, pages: Iterator[Page], rest: float) -> Iterator[Page]:
        started = time.monotonic()
        for page in pages:
            yield page
            self._awaited.wait(rest * (time.monotonic() - started))
            if self._closed.is_set():
                raise Unavailable("The reader was closed.")
            started = time.monotonic()


def _keep_fresh(reference: weakref.ref[FreshIndex], closed: threading.Event) -> None:
    while not closed.wait(_CHECK_SECONDS) and (index := reference()):
        with suppress(MumdError):  # the next question meets the same fault, and reports it
            index.refresh()
        del index
