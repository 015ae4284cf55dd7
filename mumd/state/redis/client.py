"""The connection to one namespace, and the translation of Redis's faults into mumd's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import hiredis
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from mumd.errors import MumdError, Unavailable
from mumd.settings.state import StateSettings
from mumd.state.redis.embedded import LOG_FOLDER, EmbeddedServer
from mumd.state.redis.keys import Layout

Command = Sequence[str | bytes | int | float]

STEP = 2000  # items in one call: a few milliseconds of the server's time
_CONNECTION: dict[str, Any] = {
    "protocol": 2,
    "socket_timeout": 10,
    "socket_connect_timeout": 5,
    "retry": Retry(NoBackoff(), 0),  # sending a write again could apply it twice
    "max_connections": 1000,
}


def as_dict(reply: Sequence[bytes]) -> dict[bytes, bytes]:
    return dict(zip(reply[::2], reply[1::2], strict=True))


def in_turn(fields: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    """Field, value, field, value: the arguments of HSET."""
    both: list[Any] = [None] * (2 * len(fields))
    both[::2], both[1::2] = fields, values
    return both


def field_reads(key: str, fields: Sequence[str | bytes | int | float]) -> list[Command]:
    """HMGET in steps, between which the server answers others."""
    return [("HMGET", key, *fields[at : at + STEP]) for at in range(0, len(fields), STEP)]


class Store:
    def __init__(self, settings: StateSettings, create: bool = False) -> None:
        self.keys, self.folder = Layout(settings.namespace), settings.state
        self.server: EmbeddedServer | None = None
        if settings.redis:
            try:
                self._pool = redis.ConnectionPool.from_url(settings.redis.get_secret_value(), **_CONNECTION)
            except ValueError:
                raise MumdError("Bad setting --redis: it is not a valid URL.") from None
            address = self._pool.connection_kwargs
            place = address.get("path") or f"{address.get('host', 'localhost')}:{address.get('port', 6379)}"
            self.name = f"Redis at {place}"
            return
        if not create and not (settings.state / LOG_FOLDER).is_dir():
            raise MumdError(
                f"There is no state in {settings.state}: replay a file, or give --state or --redis."
            )
        self.name = f"the embedded server in {settings.state}"
        self.server = EmbeddedServer(settings.state)
        self._pool = redis.ConnectionPool(
            connection_class=redis.UnixDomainSocketConnection, path=str(self.server.socket), **_CONNECTION
        )
        self.server.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.disconnect()
        if self.server:
            self.server.close()
            self.server = None

    @contextmanager
    def line(self) -> Iterator["Connection"]:
        """A connection of one's own. After any fault it is closed, which also ends a WATCH."""
        with self.translating():
            connection = self._pool.get_connection()
        try:
            yield Connection(self, connection)
        except BaseException:
            connection.disconnect()
            raise
        finally:
            self._pool.release(connection)

    def ask(self, *commands: Command) -> list[Any]:
        """Send commands in one round trip, and return their raw replies."""
        with self.line() as line:
            return line.ask(*commands)

    def one(self, *command: str | bytes | int | float) -> Any:
        return self.ask(command)[0]

    def scan(self, key: str, command: str = "HSCAN", count: int = STEP) -> Iterator[list[bytes]]:
        """The pages of a hash or set. Redis repeats an entry only if the key shrinks meanwhile."""
        cursor = None
        while cursor != b"0":
            cursor, page = self.one(command, key, cursor or 0, "COUNT", count)
            if page:
                yield page

    @contextmanager
    def translating(self) -> Iterator[None]:
        name = self.name[0].upper() + self.name[1:]
        try:
            yield
        except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
            raise MumdError(f"{name} refused our user or password: {_sentence(error)}") from None
        except exceptions.OutOfMemoryError:
            raise Unavailable(f"{name} is out of memory: raise its maxmemory, then carry on.") from None
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            raise Unavailable(f"Cannot reach {self.name}: {_sentence(error)}") from None
        except exceptions.RedisError as error:
            passing = isinstance(error, exceptions.ReadOnlyError) or str(error).startswith(_PASSING)
            raise (Unavailable if passing else MumdError)(f"{name} refused: {_sentence(error)}") from None


_PASSING = ("MISCONF", "BUSY", "MASTERDOWN", "NOREPLICAS", "Transaction discarded")


def _sentence(error: Exception) -> str:
    # Redis echoes the arguments of a command that it does not know.
    return str(error).split(", with args")[0].rstrip(". ") + "."


def _packed(command: Command) -> bytes:
    """redis-py's own packing first passes each argument through Python."""
    packed: bytes = hiredis.pack_command(tuple(command))  # type: ignore[arg-type]  # the stub allows only one
    return packed


class Connection:
    def __init__(self, store: Store, connection: redis.connection.AbstractConnection) -> None:
        self._store, self._connection = store, connection

    def ask(self, *commands: Command) -> list[Any]:
        connection = self._connection
        with self._store.translating():
            # One send, since each one gives up the GIL and must queue for it again.
            connection.send_packed_command([b"".join(map(_packed, commands))])
            return [connection.read_response() for _ in commands]

    def hang_up(self) -> None:
        self._connection.disconnect()
