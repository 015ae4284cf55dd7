"""A worker's presence, and the lease that makes one worker the learner.

The lease passes on when it runs out, as for a frozen worker, or at once when its holder's connection
closes, as after a kill. Only the commit's check of the meta hash keeps a former learner out.
"""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

import msgspec

from mumd.errors import MumdError
from mumd.state.functions.library import copy_catalogue
from mumd.state.redis.client import Store, as_dict
from mumd.state.redis.transaction import transaction
from mumd.state.redis.worker import Worker

LEASE_SECONDS = 8
_BEAT_SECONDS = 2.0


def live_workers(reply: list[bytes]) -> dict[bytes, Worker]:
    """From the fields of the workers hash."""
    workers = {name: msgspec.json.decode(value, type=Worker) for name, value in as_dict(reply).items()}
    return {name: worker for name, worker in workers.items() if time.time() - worker.time < LEASE_SECONDS}


class Presence:
    """`figures` gives the posts read so far and the lag, for `mumd status`."""

    def __init__(self, store: Store, figures: Callable[[], tuple[int, int | None]]) -> None:
        self.id = secrets.token_hex(6)
        self._store, self._figures = store, figures
        self._leaving = threading.Event()
        self._resources = ExitStack()
        self._heartbeat = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._resources.close()
        self._heartbeat.join(timeout=1)

    def _channel(self, worker: str) -> str:
        return f"{self._store.keys.workers}:{worker}"

    def claim_lease(self) -> bool:
        if not self._is_vacant():
            return False
        self._subscribe()
        with transaction(self._store) as change:
            won = self._is_vacant() and bool(change.meta)
            if won:
                change.write("SET", change.keys.lease, self.id, "EX", LEASE_SECONDS)
                change.set("learner", self.id)
        return won

    def _subscribe(self) -> None:
        """A node counts only its own subscribers, and the lease's slot may move to any primary."""
        self._resources.close()
        for primary in self._store.deployment.primaries():
            connection = self._resources.enter_context(self._store.deployment.connection(primary))
            self._resources.callback(connection.disconnect)
            connection.ask(("SUBSCRIBE", self._channel(self.id)))

    def _is_vacant(self) -> bool:
        holder = self._store.one("GET", self._store.keys.lease)
        return not holder or not self._store.one("PUBSUB", "NUMSUB", self._channel(holder.decode()))[1]

    def _beat(self) -> None:
        """On a thread of its own, since training can keep the loop busy for longer than the lease."""
        keys, then, read_then = self._store.keys, time.monotonic(), self._figures()[0]
        while not self._leaving.wait(_BEAT_SECONDS):
            now, (read, lag) = time.monotonic(), self._figures()
            with suppress(MumdError):  # the loop meets the same fault, and deals with it
                learner, others = self._store.ask(("HGET", keys.meta, "learner"), ("HGETALL", keys.workers))
                me = Worker(
                    self.id, learner == self.id.encode(), (read - read_then) / (now - then), lag, time.time()
                )
                self._store.ask(
                    *([("SET", keys.lease, self.id, "EX", LEASE_SECONDS)] if me.learner else []),
                    *(("HDEL", keys.workers, gone) for gone in set(others[::2]) - set(live_workers(others))),
                    ("HSET", keys.workers, self.id, msgspec.json.encode(me)),
                    ("EXPIRE", keys.workers, LEASE_SECONDS),
                )
                if me.learner:
                    copy_catalogue(self._store)
            then, read_then = now, read
        with suppress(MumdError):
            self._store.one("HDEL", keys.workers, self.id)
