"""Finds the primary of a slot: on the embedded server, a single one, behind Sentinel, or in a cluster."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from mumd.errors import MumdError, Unavailable
from mumd.state.redis.connection import Connection, translating
from mumd.state.redis.embedded import EmbeddedServer

_TIMEOUTS: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 5}
# A URL cannot change these. Replies are parsed as RESP2 bytes, and a write sent again could apply twice.
_FIXED: dict[str, Any] = {"protocol": 2, "decode_responses": False, "retry": Retry(NoBackoff(), 0)}
_SENTINEL_PORT, _SENTINEL_TIMEOUT = 26379, 2

Address = tuple[str, int]


class Deployment:
    """One primary that holds every slot."""

    def __init__(self, name: str, pool: redis.ConnectionPool) -> None:
        self.name, self._pool = name, pool
        self.was_reached = False
        pool.make_connection()  # refuses an option that redis-py does not know

    @property
    def is_cluster(self) -> bool:
        return False

    def pool_of(self, where: int | Address) -> redis.ConnectionPool:
        """The connections to the primary of a slot, or to the node that a redirection named."""
        return self._pool

    def primaries(self) -> list[int | Address]:
        return [0]

    def replica_count(self, primary: int | Address) -> int:
        """How many replicas are known to stand ready to take its place."""
        return 0

    def invalidate(self) -> None:
        """Note that a primary may have changed."""

    def close(self) -> None:
        self._pool.disconnect()

    @contextmanager
    def connection(self, where: int | Address) -> Iterator[Connection]:
        """After any fault the connection is closed, which also ends a WATCH."""
        with translating(self.name):
            try:
                connection = (pool := self.pool_of(where)).get_connection()
            except (redis.ConnectionError, redis.TimeoutError):
                self.invalidate()  # nothing was sent, so it is safe to try the new primary
                connection = (pool := self.pool_of(where)).get_connection()
        self.was_reached = True
        try:
            yield Connection(connection, self.name)
        except BaseException as error:
            connection.disconnect()
            if isinstance(error, Unavailable):
                self.invalidate()
            raise
        finally:
            pool.release(connection)


class EmbeddedDeployment(Deployment):
    def __init__(self, server: EmbeddedServer, name: str) -> None:
        options = _options({"path": str(server.socket)})
        super().__init__(name, redis.ConnectionPool(redis.UnixDomainSocketConnection, **options))
        self._server, self._may_be_down = server, False

    def pool_of(self, where: int | Address) -> redis.ConnectionPool:
        if self._may_be_down:
            self._server.start()
            self._may_be_down = False
        return self._pool

    def invalidate(self) -> None:
        self._may_be_down = True


class SentinelDeployment(Deployment):
    """redis+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/NAME/DB, where the credentials are the primary's."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("+sentinel://")
        authority, _, rest = rest.partition("/")
        credentials, at, hosts = authority.rpartition("@")
        path, _, query = rest.partition("?")
        service, _, db = path.partition("/")
        places = [urlsplit(f"//{host}") for host in hosts.split(",")]
        if not service or not all(place.hostname for place in places):
            raise MumdError("Bad setting --redis: write redis+sentinel://HOST:PORT,HOST:PORT/NAME.")
        options = _options(parse_url(f"redis://{credentials}{at}/{db}?{query}")) | {"ssl": scheme == "rediss"}
        own = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        own |= {name: value for name, value in options.items() if name.startswith("ssl")}
        self._sentinel = redis.Sentinel(
            [(place.hostname or "", place.port or _SENTINEL_PORT) for place in places],
            sentinel_kwargs=own | dict.fromkeys(_TIMEOUTS, _SENTINEL_TIMEOUT) | _FIXED,
        )
        pool = redis.SentinelConnectionPool(service, self._sentinel, **options)
        super().__init__(f"Redis {service} of the Sentinels at {hosts}", pool)
        self._service = service

    def replica_count(self, primary: int | Address) -> int:
        return len(self._sentinel.discover_replicas(self._service))

    def invalidate(self) -> None:
        self._pool.disconnect(inuse_connections=False)  # each new connection asks the Sentinels

    def close(self) -> None:
        super().close()
        self._sentinel.close()


class UrlDeployment(Deployment):
    """A single server or any node of a cluster. The first connection shows which."""

    def __init__(self, url: str) -> None:
        self._options = options = _options(parse_url(url))
        place = options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
        super().__init__(f"Redis at {place}", redis.ConnectionPool(**options))
        self._cluster: redis.RedisCluster | None = None
        self._is_probed = self._is_stale = False
        self._lock = threading.Lock()

    @property
    def is_cluster(self) -> bool:
        with translating(self.name):
            return self._current_cluster() is not None

    def _current_cluster(self) -> redis.RedisCluster | None:
        with self._lock:
            if not self._is_probed:
                self._cluster, self._is_probed = self._probe(), True
            elif self._cluster and self._is_stale:
                self._cluster.nodes_manager.initialize()
            self._is_stale = False
            return self._cluster

    def _probe(self) -> redis.RedisCluster | None:
        client = redis.Redis(connection_pool=self._pool)
        try:
            client.execute_command("CLUSTER", "SLOTS")
        except (redis.ResponseError, redis.BusyLoadingError) as error:
            self.was_reached = True
            if error.status_code in ("BUSY", "LOADING", "MASTERDOWN"):
                raise
            if str(error).startswith("unknown command") and b"sentinel" in client.execute_command("HELLO", 2):
                raise MumdError(
                    f"{self.name} is a Sentinel: write redis+sentinel://HOST:PORT/NAME."
                ) from None
            return None
        if "path" in self._options:
            raise MumdError(f"{self.name} is a node of a cluster: give its host and port instead.")
        options: dict[str, Any] = {"host": "localhost"} | self._options
        if options.pop("db", 0):
            raise MumdError(f"{self.name} is a node of a cluster, which has only database 0.")
        return redis.RedisCluster(**options, require_full_coverage=False, dynamic_startup_nodes=False)

    def pool_of(self, where: int | Address) -> redis.ConnectionPool:
        if not (cluster := self._current_cluster()):
            return self._pool
        try:
            if isinstance(where, int):
                node = cluster.nodes_manager.get_node_from_slot(where)
            elif not (node := cluster.get_node(*where)):
                raise redis.exceptions.SlotNotCoveredError(f"The node {where[0]}:{where[1]} has no slot yet")
        except redis.exceptions.SlotNotCoveredError:
            self.invalidate()
            raise
        return cluster.get_redis_connection(node).connection_pool

    def primaries(self) -> list[int | Address]:
        with translating(self.name):
            cluster = self._current_cluster()
        return [(node.host, node.port) for node in cluster.get_primaries()] if cluster else [0]

    def replica_count(self, primary: int | Address) -> int:
        owners = self._cluster.nodes_manager.slots_cache.values() if self._cluster else ()
        return next((len(nodes) - 1 for nodes in owners if (nodes[0].host, nodes[0].port) == primary), 0)

    def invalidate(self) -> None:
        self._is_stale = True

    def close(self) -> None:
        super().close()
        if self._cluster:
            self._cluster.close()


def deployment_at(url: str) -> Deployment:
    try:
        return (SentinelDeployment if "+sentinel" in url.partition(":")[0] else UrlDeployment)(url)
    except (ValueError, TypeError, redis.RedisError):
        raise MumdError("Bad setting --redis: it is not a valid URL, or has an unknown option.") from None


def _options(given: dict[str, Any]) -> dict[str, Any]:
    return {"max_connections": 10_000} | _TIMEOUTS | given | _FIXED
