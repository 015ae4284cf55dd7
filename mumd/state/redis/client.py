"""A namespace and its shards: routes commands to them, and follows slots that move."""

import copy
import itertools
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Self

import numpy as np
from redis import exceptions
from redis.crc import key_slot

from mumd.arrays import Ints
from mumd.errors import MumdError
from mumd.settings.state import CLUSTER_SHARDS, StateSettings
from mumd.state.redis.connection import Command as Command
from mumd.state.redis.connection import Connection as Connection
from mumd.state.redis.connection import Redirected, Value, checked, exchange, is_redirected, translating
from mumd.state.redis.deployment import Deployment, EmbeddedDeployment, deployment_at
from mumd.state.redis.embedded import LOG_FOLDER, EmbeddedServer
from mumd.state.redis.keys import Key, Layout, shard_prefixes

STEP = 2000  # items in one call: a few milliseconds of the server's time
DIRECTORY_SECONDS = 1.0  # how long a reader trusts the list of shards; a restore keeps the old ones as long
SLOT_MOVE_SECONDS = 20.0  # how long a command waits for its slot to arrive


def as_dict(reply: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(reply[::2], reply[1::2], strict=True))


def in_turn(fields: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    """Field, value, field, value: the arguments of HSET."""
    both: list[Any] = [None] * (2 * len(fields))
    both[::2], both[1::2] = fields, values
    return both


def field_reads(key: str, fields: Sequence[Value]) -> list[Command]:
    """HMGET in steps, between which the server answers others."""
    return [("HMGET", key, *fields[at : at + STEP]) for at in range(0, len(fields), STEP)]


def server_info(server: "Store | Connection") -> dict[str, str]:
    lines = server.ask(("INFO",))[0].decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


class Shard:
    """The keys under one prefix. They share a slot, so one transaction can change them all."""

    def __init__(self, store: "Store", number: int, prefix: str) -> None:
        self.store, self.number, self.name = store, number, store.name
        self.keys, self.slot = Layout(store.namespace, prefix), key_slot(prefix.encode())

    def connection(self) -> AbstractContextManager[Connection]:
        return self.store.deployment.connection(self.slot)

    def ask(self, *commands: Command) -> list[Any]:
        """Send commands in one round trip, and return their raw replies. A MULTI must be sent alone."""
        with self.connection() as connection:
            return self.resolved(commands, exchange({connection: commands})[0])

    def one(self, *command: Value) -> Any:
        return self.ask(command)[0]

    def resolved(self, commands: Sequence[Command], replies: list[Any]) -> list[Any]:
        """The replies, once the commands that a cluster redirected have been sent to the right node."""
        deadline = None
        while is_redirected(replies) and time.monotonic() < (deadline or np.inf):
            if not self.store.deployment.is_cluster:
                raise MumdError(f"{self.name} is a node of a cluster: let our user run CLUSTER SLOTS.")
            if deadline:
                time.sleep(0.02)
            deadline = deadline or time.monotonic() + SLOT_MOVE_SECONDS
            self.store.deployment.invalidate()
            with self.connection() as connection:
                if any(command[0] == "MULTI" for command in commands):  # none of it was run
                    replies = exchange({connection: commands})[0]
                else:
                    pairs = zip(commands, replies, strict=True)
                    replies = [self._follow(connection, command, reply) for command, reply in pairs]
        return checked(replies, self.name)

    def _follow(self, owner: Connection, command: Command, reply: Any) -> Any:
        if type(reply) is exceptions.AskError and reply.node_addr in self.store.deployment.primaries():
            with self.store.deployment.connection(reply.node_addr) as importer:
                return exchange({importer: [("ASKING",), command]})[0][1]
        return exchange({owner: [command]})[0][0] if is_redirected([reply]) else reply

    def scan(self, key: str, command: str = "HSCAN", count: int = STEP) -> Iterator[list[bytes]]:
        """The pages of a hash or set. Redis repeats an entry only if the key shrinks meanwhile.

        A cursor means nothing to another server, so the scan starts again when the key has moved, and
        leaves out what it has already given.
        """
        width, given, deadline = 1 if command == "SSCAN" else 2, [np.empty(0, np.int64)], None
        while True:
            cursor, earlier = None, np.sort(np.concatenate(given))
            try:
                with self.connection() as connection:
                    while cursor != b"0":
                        cursor, page = connection.ask((command, key, cursor or 0, "COUNT", count))[0]
                        given.append(np.fromiter(map(hash, page[::width]), np.int64))
                        if len(earlier):
                            is_new = earlier.take(earlier.searchsorted(given[-1]), mode="clip") != given[-1]
                            page = list(itertools.compress(page, is_new.repeat(width)))
                        if page:
                            yield page
                return
            except Redirected:
                deadline = time.monotonic() + SLOT_MOVE_SECONDS if cursor or not deadline else deadline
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


class Store:
    """`keys`, `ask`, `one` and `scan` are those of the home shard, which also holds the model and views."""

    def __init__(self, settings: StateSettings, create: bool = False, persistent: bool = True) -> None:
        self.namespace, self.folder, self.wanted_shards = settings.namespace, settings.state, settings.shards
        self.server: EmbeddedServer | None = None
        self._shards: list[Shard] = []
        self.is_writer, self._trusted_until = create, 0.0
        self._fixed_prefixes: list[str] = []
        self.deployment: Deployment
        if settings.redis:
            self.deployment = deployment_at(settings.redis.get_secret_value())
        elif create or (settings.state / LOG_FOLDER).is_dir():
            self.server = EmbeddedServer(settings.state, persistent)
            self.deployment = EmbeddedDeployment(self.server, f"the embedded server in {settings.state}")
            try:
                self.server.start()
            except MumdError:
                self.close()
                raise
        else:
            raise MumdError(
                f"There is no state in {settings.state}: replay a file, or give --state or --redis."
            )
        self.name = self.deployment.name
        self.directory = Shard(self, 0, f"{self.namespace}:shards")  # one key, listing the shards' prefixes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.deployment.close()
        if self.server:
            self.server.close()
            self.server = None

    @property
    def shards(self) -> list[Shard]:
        """Until the namespace exists, those that it would be made with."""
        if (now := time.monotonic()) > self._trusted_until:
            from mumd.state.snapshots.migration import bring_up_to_date  # it is built on this class

            if not self._fixed_prefixes:
                bring_up_to_date(self)
            prefixes = self._fixed_prefixes or self.stored_prefixes()
            self._use(prefixes or self._prefixes() or self.new_prefixes(self.wanted_shards))
            if prefixes:  # a worker must not see them change within a commit, and notices a restore itself
                self._trusted_until = now + (np.inf if self.is_writer else DIRECTORY_SECONDS)
        return self._shards

    def stored_prefixes(self) -> list[str]:
        if listed := self.directory.one("GET", self.directory.keys.prefix):
            return list(listed.decode().split())
        plain = Layout(self.namespace)
        return (
            [plain.prefix]
            if not self.deployment.is_cluster and self.directory.one("EXISTS", plain.meta)
            else []
        )

    def new_prefixes(self, count: int | None) -> list[str]:
        if self.deployment.is_cluster or (count or 1) > 1:
            return shard_prefixes(self.namespace, count or CLUSTER_SHARDS)
        return [Layout(self.namespace).prefix]

    def forget_shards(self) -> None:
        """Look them up again, since the namespace may have been replaced."""
        self._trusted_until = 0.0

    def under(self, prefixes: Sequence[str]) -> "Store":
        """A view of other keys through the same connections. It is not to be closed."""
        view = copy.copy(self)
        view._fixed_prefixes = list(prefixes)
        view.server, view._shards, view._trusted_until = None, [], 0.0
        return view

    def _prefixes(self) -> list[str]:
        return [shard.keys.prefix for shard in self._shards]

    def _use(self, prefixes: list[str]) -> None:
        if prefixes != self._prefixes():
            self._shards = [Shard(self, number, prefix) for number, prefix in enumerate(prefixes)]

    @property
    def home(self) -> Shard:
        return self.shards[0]

    @property
    def keys(self) -> Layout:
        return self.home.keys

    def ask(self, *commands: Command) -> list[Any]:
        return self.home.ask(*commands)

    def one(self, *command: Value) -> Any:
        return self.home.ask(command)[0]

    def scan(self, key: str, command: str = "HSCAN", count: int = STEP) -> Iterator[list[bytes]]:
        return self.home.scan(key, command, count)

    def shard_of(self, owners: Sequence[bytes]) -> Ints:
        """The shard's number for each user id, or other field."""
        if (count := len(self.shards)) == 1:
            return np.zeros(len(owners), np.int64)
        return np.fromiter(map(zlib.crc32, owners), np.int64, len(owners)) % count

    def ask_each(self, requests: Mapping[Shard, Sequence[Command]]) -> dict[Shard, list[Any]]:
        """One round trip to each primary, all at once."""
        by_node: defaultdict[object, list[Shard]] = defaultdict(list)
        with translating(self.name):
            for shard in requests:
                by_node[self.deployment.pool_of(shard.slot)].append(shard)
        with ExitStack() as stack:
            joined = {
                stack.enter_context(shards[0].connection()): [c for shard in shards for c in requests[shard]]
                for shards in by_node.values()
            }
            replies = itertools.chain.from_iterable(exchange(joined))
            shards = itertools.chain.from_iterable(by_node.values())
            cut = {shard: list(itertools.islice(replies, len(requests[shard]))) for shard in shards}
            return {shard: shard.resolved(commands, cut[shard]) for shard, commands in requests.items()}

    def ask_all(self, commands: Callable[[Layout], Sequence[Command]]) -> list[list[Any]]:
        return list(self.ask_each({shard: commands(shard.keys) for shard in self.shards}).values())

    def read_fields(self, key: Key, fields: Sequence[bytes]) -> list[bytes | None]:
        """Each field of a hash, from the shard that owns it."""
        shards, numbers = self.shards, self.shard_of(fields)
        order, ends = np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum().tolist()
        ordered = [fields[row] for row in order.tolist()]
        requests = {
            shard: field_reads(shard.keys[key], ordered[start:end])
            for shard, start, end in zip(shards, [0, *ends], ends, strict=False)
            if start < end
        }
        values = [value for pages in self.ask_each(requests).values() for page in pages for value in page]
        return [values[row] for row in np.argsort(order).tolist()]
