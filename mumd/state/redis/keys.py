"""The names of a namespace's keys, and which shard holds what. docs/layout.md describes them for readers."""

import enum
import functools
import importlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

FORMAT = 2
DAY = 86_400

Kind = Literal["hash", "set", "zset", "list", "stream"]
_FORMAT_1_NAMES: dict[Kind, str] = {
    "hash": "meta profiles handles positions waiting sample model topics names views examples",
    "set": "tombstones unswept",
    "zset": "regulars",
    "list": "seen rejects",
    "stream": "events",
}
FORMAT_1_TYPES = {name: kind for kind, names in _FORMAT_1_NAMES.items() for name in names.split()}


class Placement(enum.Enum):
    HOME = enum.auto()  # on the first shard alone
    BY_OWNER = enum.auto()  # each entry is on the shard of its owner
    EVERY = enum.auto()  # each shard has a copy
    ANY = enum.auto()  # each shard has a part, and readers add the parts up
    DERIVED = enum.auto()  # an index of each shard, made anew by its package's `resharding.rebuild(store)`


def first_present(values: Sequence[bytes | None]) -> bytes | None:
    return next((value for value in values if value is not None), None)


@dataclass(frozen=True)
class Key:
    """A persistent key. A package of `state` declares its own in a module named `keys`.

    `owner` and `merge` are used when a backup is restored into another number of shards.
    """

    name: str
    kind: Kind
    placement: Placement = Placement.HOME
    owner: Callable[[bytes, bytes], bytes] = lambda field, value: field  # a member is its own field
    merge: Callable[[list[bytes | None]], bytes | None] = first_present  # one field's value on each shard


META = Key("meta", "hash", Placement.EVERY)
MODEL = Key("model", "hash")
TOPICS = Key("topics", "hash", Placement.EVERY)
NAMES = Key("names", "hash")
VIEWS = Key("views", "hash")
EVENTS = Key("events", "stream")


def modules_named(name: str) -> list[ModuleType]:
    """The module of that name in each package of `state` that has one."""
    packages = sorted(path.parent.name for path in Path(__file__).parent.parent.glob(f"*/{name}.py"))
    return [importlib.import_module(f"mumd.state.{package}.{name}") for package in packages]


@functools.cache
def declared_keys() -> dict[str, Key]:
    values = (value for module in modules_named("keys") for value in vars(module).values())
    return {key.name: key for key in values if isinstance(key, Key)}


def shard_prefixes(namespace: str, count: int) -> list[str]:
    """Hash tags whose slots are evenly spaced, so that a balanced cluster gets balanced shards.

    The home shard also serves the model. It lies in the middle, where three primaries have the fewest.
    """
    tags: dict[int, str] = {}
    for tag in (f"{count}.{number}" for number in itertools.count()):
        place, seventh = divmod(key_slot(tag.encode()) * 7 * count // REDIS_CLUSTER_HASH_SLOTS, 7)
        if seventh == 3:
            tags.setdefault((place - count // 2) % count, tag)
        if len(tags) == count:
            break
    return [f"{namespace}:{{{tags[shard]}}}:" for shard in range(count)]


class Layout:
    """The keys of one shard."""

    def __init__(self, namespace: str, prefix: str | None = None) -> None:
        self.namespace = namespace
        self.prefix = prefix = prefix or f"{namespace}:"
        self.meta = self[META]
        self.model = self[MODEL]
        self.topics = self[TOPICS]
        self.names = self[NAMES]
        self.views = self[VIEWS]
        self.events = self[EVENTS]
        # These expire. They only coordinate the workers that are running.
        self.lock = prefix + "lock"
        self.wanted = prefix + "wanted"  # set while a writer waits for the lock
        self.lease = prefix + "lease"
        self.forwarded = prefix + "forwarded"  # other workers' posts, for the learner
        self.workers = prefix + "workers"

    def __getitem__(self, key: Key) -> str:
        return self.prefix + key.name

    @functools.cached_property
    def types(self) -> dict[str, str]:
        """The Redis type of each persistent key."""
        return {self[key]: key.kind for key in declared_keys().values()}
