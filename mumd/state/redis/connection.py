"""One connection that sends raw commands, and the translation of Redis's errors into mumd's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import hiredis
import redis
from redis import exceptions

from mumd.errors import MumdError, Unavailable

Value = str | bytes | int | float
Command = Sequence[Value]

# A cluster's answers to a command that it did not run, because the slot has moved or is moving.
REDIRECTIONS = (exceptions.AskError, exceptions.TryAgainError)


class Redirected(Unavailable):
    """A shard's slot is moving to another node."""


class OutOfMemory(Unavailable):
    """The server has reached its maxmemory."""


class CannotPersist(Unavailable):
    """The server refuses writes, because it cannot write its own files."""


class ReadOnly(Unavailable):
    """The server is a replica: by mistake, or until a failover ends."""


class Forbidden(MumdError):
    """The server lacks a command, or does not let our user run it."""


_KINDS: dict[str, type[MumdError]] = {"MISCONF": CannotPersist, "READONLY": ReadOnly}
_KINDS |= dict.fromkeys(("BUSY", "CLUSTERDOWN", "EXECABORT", "MASTERDOWN", "NOREPLICAS"), Unavailable)


@contextmanager
def translating(server: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.RedisError, exceptions.RedisClusterException) as error:
        raise _translated(error, server) from None


def _translated(error: Exception, server: str) -> MumdError:
    name = server[0].upper() + server[1:]
    # Redis echoes a command's arguments, and redis-py prints all the settings of each Sentinel that failed.
    cause = re.sub(r", with args.*|<redis\..*?>\)> - \S* ", "", str(error), flags=re.S).rstrip(". ") + "."
    if isinstance(error, exceptions.AuthenticationError):
        return MumdError(f"{name} refused our user or password: {cause}")
    if isinstance(error, exceptions.NoPermissionError):
        return Forbidden(f"{name} refused our user or password: {cause}")
    if isinstance(error, exceptions.OutOfMemoryError):
        return OutOfMemory(f"{name} is out of memory: raise its maxmemory, then carry on.")
    if isinstance(error, REDIRECTIONS):
        return Redirected(f"{name} has not finished moving a slot ({error.status_code} {cause[:-1]}).")
    if isinstance(error, exceptions.RedisClusterException):
        return Unavailable(f"Cannot reach the cluster of {server}: {cause}")
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return Unavailable(f"Cannot reach {server}: {cause}")
    kind = _KINDS.get(
        getattr(error, "status_code", ""), Forbidden if cause.startswith("unknown ") else MumdError
    )
    return kind(f"{name} refused: {cause}")


class Connection:
    def __init__(self, connection: redis.connection.AbstractConnection, server: str) -> None:
        self._connection, self._server = connection, server

    def send(self, commands: Sequence[Command]) -> None:
        # hiredis packs in C, and one send gives up the GIL only once.
        packed = b"".join(hiredis.pack_command(tuple(command)) for command in commands)  # type: ignore[arg-type]
        with translating(self._server):
            self._connection.send_packed_command([packed])

    def receive(self, count: int) -> list[Any]:
        """An error reply is returned in its place, so that the connection stays in step."""
        replies = []
        with translating(self._server):
            for _ in range(count):
                try:
                    replies.append(self._connection.read_response())
                except exceptions.ResponseError as error:
                    replies.append(error)
        return replies

    def ask(self, *commands: Command) -> list[Any]:
        return checked(exchange({self: commands})[0], self._server)

    def disconnect(self) -> None:
        self._connection.disconnect()


def exchange(requests: Mapping[Connection, Sequence[Command]]) -> list[list[Any]]:
    """One round trip on each connection, all at once."""
    for connection, commands in requests.items():
        connection.send(commands)
    return [connection.receive(len(commands)) for connection, commands in requests.items()]


def checked(replies: list[Any], server: str) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise _translated(reply, server)
    return replies


def is_redirected(replies: Sequence[Any]) -> bool:
    return any(isinstance(reply, REDIRECTIONS) for reply in replies)
